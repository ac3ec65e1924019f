#pragma once

// Every policy on one workload: the results that `rank` and `demo` present.

#include "cli/invocation.hpp"

namespace dovetail::experiments {

struct entrant {
  schedule planned;
  run_record run;
  duration planning{};

  [[nodiscard]] const timeline& predicted() const { return run.gpu ? run.gpu->predicted : run.commands; }
};

struct contest {
  machine target;  ///< That the plans were made on.
  std::vector<entrant> entrants;
  /// A policy, and why it has no place: it declined the workload, or it is at fault.
  std::vector<std::pair<std::string, std::string>> refusals;
  std::vector<std::string> faults;
};

/// A policy that crashes, throws or breaks a rule is among the refusals and the faults, and the rest go on.
/// The process must have no other thread. Throws `input_error` if no policy can run the workload.
[[nodiscard]] contest predict_all(const invocation& call, const problem& posed);

/// The same, and then the entrants run on the GPU in turns.
[[nodiscard]] contest measure_all(const invocation& call, const problem& posed);

}  // namespace dovetail::experiments
