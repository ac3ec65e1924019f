#pragma once

#include <memory>
#include <optional>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

/// Whether the task is a tile of a real kernel on the CPU.
[[nodiscard]] bool runs_cpu_twin(const task& piece);

struct real_kernel_reading {
  double cpu_slowness = 1;  ///< How many times as long the twin takes now as the machine says.
  /// As `link_reading::call`, while the twin runs. Busy workers slow the host's calls.
  std::optional<duration> call;
  std::optional<duration> strided_end;  ///< When the probe's last strided copy ended, if it has any.
};

/// A short run of a real kernel that a schedule uses, on a problem of its own. It has as many CPU threads as
/// the schedule, and tiles on the GPU beside them. A shared host's cores and memory change their speed within
/// seconds, so it is read afresh before each repeat.
class real_kernel_probe {
public:
  /// It takes the kernel that the schedule runs most on the CPU, or else one with strided copies. If there is
  /// neither, it reads nothing.
  real_kernel_probe(testbed& gpu, const machine& target, const schedule& planned);

  [[nodiscard]] real_kernel_reading read() const;

  /// The factor for `with_slower_rows` that makes the probe's strided copies end when they did. `current` has
  /// the link of that moment.
  [[nodiscard]] double row_slowness(const real_kernel_reading& reading, const machine& current) const;

private:
  host_costs host_;
  schedule probe_;
  std::unique_ptr<program> runs_;
  std::optional<duration> expected_on_cpu_;
  bool has_copies_ = false;
};

// These make the real kernels take so many times as long on the CPU.
[[nodiscard]] schedule with_slower_cpu(schedule planned, double factor);
[[nodiscard]] machine with_slower_cpu(machine target, double factor);

/// Makes each row of a strided readback cost so many times as much.
[[nodiscard]] machine with_slower_rows(machine target, double factor);

}  // namespace dovetail::experiments
