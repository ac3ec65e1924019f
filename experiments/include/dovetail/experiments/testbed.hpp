#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/backend/gpu_properties.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::experiments {

/// How much of a program's output is checked.
enum class verification : std::uint8_t {
  timed_runs,  ///< The tokens and digests of every timed run.
  every_byte,  ///< Those, and all output of one more run.
};

/// How a workload that is larger than its machine's memory was kept within that.
struct memory_use {
  byte_count allocated;    ///< For its buffers and tasks, as the driver counts it.
  std::size_t pauses = 0;  ///< How often a run waited for the GPU to drain, to gather free memory.
};

/// For each direction, the `queue_order` of its engine. It is empty if it is not known.
struct queue_orders {
  std::vector<std::uint32_t> h2d;
  std::vector<std::uint32_t> d2h;
};

/// A schedule that is ready to run, any number of times.
class program {
public:
  program() = default;
  program(const program&) = delete;
  program& operator=(const program&) = delete;
  virtual ~program() = default;

  /// Runs it once, untraced. A GPU command's start and end are then when the host issued it and when it saw
  /// it end.
  virtual timeline time() = 0;

  /// Runs it `repeats` times under CUPTI, and returns timelines with the GPU's own times. Throws
  /// `detail::tracing_error` if tracing is not available.
  virtual std::vector<timeline> trace(std::size_t repeats) = 0;

  /// Returns the first wrong output, if there was one.
  virtual std::optional<std::string> verify(verification depth) = 0;

  /// Unset if all of the workload is on the device at once.
  [[nodiscard]] virtual std::optional<memory_use> memory() const { return std::nullopt; }

  /// Returns what a fixed probe found just before the last run.
  [[nodiscard]] virtual queue_orders last_queue_orders() const { return {}; }
};

/// What a testbed knows of its card and its host.
struct gpu_identity {
  std::string name;
  std::string driver;
  byte_count memory;  ///< That workloads may use, on each device.
  bool copies_both_ways = true;
  std::uint32_t multiprocessors = 0;
  std::uint32_t cpu_threads = 1;  ///< That tasks may use.
  std::size_t devices = 1;        ///< All above is of the first.
  bool is_in_parts = false;       ///< They are parts of one card.
  bool has_peer_access = false;   ///< They can copy to each other directly.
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

  /// How often kernels that only add 1 to a thousand words follow each other in a CUDA graph. No stand-in is
  /// that short, since it must leave evidence of its work. Unset if the testbed has only stand-ins.
  [[nodiscard]] virtual std::optional<duration> time_shortest_kernels() { return std::nullopt; }

  /// Allocates and fills the buffers of a schedule. `target` is the machine that its policy sees. The testbed
  /// must outlive the program.
  [[nodiscard]] virtual std::unique_ptr<program> load(schedule planned, machine target) = 0;
};

/// Opens a GPU for each device of a machine. The seed decides the input data. Throws `no_gpu_error`, or
/// `input_error` if a card cannot be cut into that many parts.
[[nodiscard]] std::unique_ptr<testbed> open_gpus(std::uint64_t seed, const gpu_list& wanted);

/// The same for the first visible GPU alone.
[[nodiscard]] inline std::unique_ptr<testbed> open_gpu(std::uint64_t seed) { return open_gpus(seed, {}); }

/// The first so many cards, or the parts of the first if the machine is one card.
[[nodiscard]] gpu_list usual_gpus_for(const machine& target);

/// Opens a testbed, as `[] { return open_gpu(0); }` does. A function that takes one calls it only after it
/// has checked its input, so bad input is reported as such on a computer without a GPU too.
using gpu_opener = std::function<std::unique_ptr<testbed>()>;

}  // namespace dovetail::experiments
