#pragma once

#include <memory>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::experiments {

/// A fixed, short run of the CPU twin that a schedule uses most, on as many threads. Cores that are shared
/// with other machines change their speed within seconds, so that is read afresh before each repeat.
class cpu_probe {
public:
  /// If the schedule runs no real kernel on the CPU, every reading is 1.
  cpu_probe(testbed& gpu, const machine& target, const schedule& planned);

  /// How many times as long the twin takes now as the machine says.
  [[nodiscard]] double read() const;

private:
  std::unique_ptr<program> runs_;
  duration expected_{};
};

// These make the real kernels take so many times as long on the CPU.
[[nodiscard]] schedule with_slower_cpu(schedule planned, double factor);
[[nodiscard]] machine with_slower_cpu(machine target, double factor);

}  // namespace dovetail::experiments
