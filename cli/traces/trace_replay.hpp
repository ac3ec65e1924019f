#pragma once

#include <optional>
#include <string>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::cli {

/// The model's run of a traced program as it was, in the traced order.
struct replay {
  detail::traced_program program;
  timeline traced;
  schedule planned;
  timeline run;
};

[[nodiscard]] replay replay_of(detail::traced_program program, detail::workload_options options = {});

/// Such a run, beside the trace.
struct replay_check {
  duration traced{};
  duration simulated{};
  double span_error_percent = 0;
  /// Of commands' times from their calls to their ends; none without host calls.
  std::optional<double> median_error_percent;
  std::optional<duration> median_error;
  duration missing{};  ///< The cost of the finding `missing_work`.

  /// Why the model cannot stand in for this trace, if it cannot.
  [[nodiscard]] std::optional<std::string> misfit(
      std::string_view cause = "so something that it does not show held the GPU up") const;
};

[[nodiscard]] replay_check check_replay(const detail::device_work& work, const timeline& run);

}  // namespace dovetail::cli
