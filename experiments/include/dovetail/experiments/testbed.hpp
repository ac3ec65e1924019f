#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::experiments {

enum class scrutiny : std::uint8_t {
  timed_runs,  ///< The tokens and digests of every timed run.
  every_byte,  ///< Those, and all output of one more run.
};

/// A schedule that is ready to run, any number of times.
class program {
public:
  program() = default;
  program(const program&) = delete;
  program& operator=(const program&) = delete;
  virtual ~program() = default;

  /// Runs it untraced. A GPU command's start and end are then when the host issued it and when it saw it end.
  virtual timeline time() = 0;

  /// Runs it with the GPU's own times. Throws `detail::tracing_error` where tracing is not to be had.
  virtual std::vector<timeline> trace(std::size_t repeats) = 0;

  /// Gives the first fault found.
  virtual std::optional<std::string> verify(scrutiny depth) = 0;
};

struct gpu_identity {
  std::string name;
  std::string driver;
  byte_count memory;
  bool copies_both_ways = true;
  std::uint32_t multiprocessors = 0;
  std::uint32_t cpu_threads = 1;
};

/// Where programs run. Measurement and calibration see only this, so they can be tested against a known
/// machine.
class testbed {
public:
  testbed() = default;
  testbed(const testbed&) = delete;
  testbed& operator=(const testbed&) = delete;
  virtual ~testbed() = default;

  [[nodiscard]] virtual gpu_identity identity() const = 0;

  /// The machine is what the policy gets to see. The testbed must outlive the program.
  [[nodiscard]] virtual std::unique_ptr<program> load(schedule planned, machine target) = 0;
};

/// The seed decides the input data. Throws `no_gpu_error`.
[[nodiscard]] std::unique_ptr<testbed> open_gpu(std::uint64_t seed);

}  // namespace dovetail::experiments
