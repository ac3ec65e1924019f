#pragma once

#include <span>
#include <string>

#include "dovetail/model/units.hpp"

namespace dovetail::cli {

struct plotted_run {
  duration measured{};
  duration predicted{};
  char mark = '*';
};

/// Predicted against measured for a terminal, on two logarithmic axes with the same range. Needs a run.
[[nodiscard]] std::string scatter_plot(std::span<const plotted_run> runs, std::size_t width);

}  // namespace dovetail::cli
