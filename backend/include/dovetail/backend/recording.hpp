#pragma once

#include <string>

#include "dovetail/model/run_record.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail {

/// What a program ran on the GPU.
struct recording {
  workload work;   ///< Copies have their sizes, and kernels the times that they took.
  run_record run;  ///< Its times come from events around each command.

  /// As files for `rank`, `simulate`, `compare` and `explain`. Throws `input_error`.
  void save(const std::string& workload_path, const std::string& run_path) const;
};

}  // namespace dovetail
