#pragma once

#include "experiments/whatif/whatif.hpp"

namespace dovetail::experiments {

/// How many times as long each side takes without the profiler as the guesses say.
struct untraced_pace {
  double host = 1;
  double device = 1;
};

/// The programs without their profiler. `earlier_speed` is as for `program_of`.
[[nodiscard]] std::vector<detail::traced_program> without_profiler(detail::traced_job job,
                                                                   detail::guess_set view,
                                                                   untraced_pace pace = {},
                                                                   double earlier_speed = 1);

/// The pace at which the unchanged program takes the time that it was measured to take. Throws `input_error`
/// if there is none that can be believed.
[[nodiscard]] untraced_pace fit_untraced(detail::traced_job job, detail::guess_set view, duration untraced);

}  // namespace dovetail::experiments
