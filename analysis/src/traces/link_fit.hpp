#pragma once

#include <vector>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "traces/by_engine.hpp"

namespace dovetail::detail {

/// A traced copy's time, by what ran the other way. Copies that ran the same way together share it.
struct copy_time {
  duration alone{};
  duration duplex{};
};

struct fitted_link {
  by_engine<link_direction> directions;
  std::optional<rate_guess> pinned_rate_guess;
  bool knows_duplex_rates = false;
  std::vector<copy_time> times;  ///< By launch.
};

[[nodiscard]] fitted_link fit_link(const device_work& work, guess_set view);

/// What pinned copies usually reach on the link that a card of this name is made for, if that is known.
[[nodiscard]] std::optional<bandwidth> usual_pinned_rate(std::string_view card);

/// How long a pageable copy would take from pinned memory. It is never longer.
[[nodiscard]] duration time_if_pinned(const link_direction& link, byte_count bytes, duration pageable);

}  // namespace dovetail::detail
