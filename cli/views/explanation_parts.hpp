#pragma once

// An explanation for a person and for a program.

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "dovetail/analysis/internal/explanation.hpp"

namespace dovetail::cli {

using time_by_cause = std::array<duration, detail::wait_cause_names.size()>;

/// What a critical path consists of.
struct path_totals {
  explicit path_totals(const timeline& run, const detail::explanation& found);

  std::size_t commands = 0;
  std::array<duration, command_kind_names.size()> running{};
  time_by_cause waiting{};
  time_by_cause running_for{};  ///< The commands' time, by why the path waited for them.
};

/// `all` adds a table of the path and one of the gaps.
[[nodiscard]] std::string explanation_text(const timeline& run, const detail::explanation& found, bool all);

/// Without `all`, it lists only the longest segments of the path.
void add_explanation_json(nlohmann::ordered_json& object, const timeline& run,
                          const detail::explanation& found, bool all);

/// 0 if the whole is 0.
[[nodiscard]] inline double ratio(duration part, duration whole) {
  return whole == duration{} ? 0 : to_us(part) / to_us(whole);
}

}  // namespace dovetail::cli
