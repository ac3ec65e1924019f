#pragma once

#include <memory>
#include <optional>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

struct cpu_reading {
  double slowness = 1;  ///< How many times as long the twin takes now as the machine says.
  std::optional<duration>
      call;  ///< As `link_reading::call`, while it runs. Busy workers slow the host's calls.
};

/// A fixed, short run of the CPU twin that a schedule uses most, on as many threads. Cores that are shared
/// with other machines change their speed within seconds, so that is read afresh before each repeat.
class cpu_probe {
public:
  /// If the schedule runs no real kernel on the CPU, it reads nothing.
  cpu_probe(testbed& gpu, const machine& target, const schedule& planned);

  [[nodiscard]] cpu_reading read() const;

private:
  host_costs host_;
  std::unique_ptr<program> runs_;
  duration expected_{};
  bool has_copies_ = false;
};

// These make the real kernels take so many times as long on the CPU.
[[nodiscard]] schedule with_slower_cpu(schedule planned, double factor);
[[nodiscard]] machine with_slower_cpu(machine target, double factor);

}  // namespace dovetail::experiments
