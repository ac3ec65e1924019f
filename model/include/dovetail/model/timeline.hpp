#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/buffer.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail {

/// When and where one command ran.
struct timeline_entry {
  command_ref ref;
  command_kind kind = command_kind::kernel;
  engine_id engine = 0;  ///< Among the timeline's, which has those of every device.
  stream_id stream = 0;
  byte_count bytes;
  duration issued{};  ///< When the host began the call.
  duration start{};
  duration end{};
  std::optional<thread_id> thread;  ///< That issued it, in a workload with threads.
  device_id device = 0;             ///< That of its task.
  std::optional<device_id> peer;    ///< The device that an `h2d` came from, if not the host.

  [[nodiscard]] duration length() const { return end - start; }
  [[nodiscard]] bool shares_stream_with(const timeline_entry& other) const {
    return stream == other.stream && device == other.device;
  }
  friend bool operator==(const timeline_entry&, const timeline_entry&) = default;
};

/// Positions in a timeline's entries: `to` could not start until `from` had ended.
struct dependency {
  std::size_t from = 0;
  std::size_t to = 0;

  friend bool operator==(dependency, dependency) = default;
};

/// One period for which a buffer held device memory: from the start of its fetch or first write to the end of
/// its last use or write-back.
struct buffer_stay {
  buffer_id buffer = 0;
  byte_count bytes;
  duration from{};
  duration to{};
  bool is_evicted = false;            ///< Its room was needed afterwards,
  buffer_id evicted_for = no_buffer;  ///< first for this buffer, or else for a task's own memory.
  device_id device = 0;

  friend bool operator==(const buffer_stay&, const buffer_stay&) = default;
};

/// What ran where and when, predicted or measured. Time 0 is when the host could first issue.
struct timeline {
  std::vector<std::string> tasks;       ///< Names, by `command_ref::task`.
  std::vector<std::string> engines;     ///< Names, by `engine_id`.
  std::vector<timeline_entry> entries;  ///< In the order in which the policy issued them.
  std::vector<dependency> dependencies;
  /// The names of the user's tasks behind each tile or merged launch.
  std::map<task_id, std::vector<std::string>> sources;
  duration makespan{};  ///< Until the host knew that everything had finished.

  std::vector<std::string> buffers;  ///< Names, by `buffer_id`.
  /// By task, the buffer that it copies, or `no_buffer`. It is empty if there are no buffers.
  std::vector<buffer_id> copied;
  std::vector<buffer_stay> residency;  ///< Each buffer's stays are in the order of time.

  /// The tasks that the policy rejected, sorted. Their commands are there as `host` ones that do nothing.
  std::vector<task_id> rejected;

  [[nodiscard]] bool is_rejected(task_id id) const { return std::ranges::binary_search(rejected, id); }
  [[nodiscard]] buffer_id buffer_copied_by(const timeline_entry& entry) const {
    return entry.ref.task < copied.size() ? copied[entry.ref.task] : no_buffer;
  }

  friend bool operator==(const timeline&, const timeline&) = default;
};

namespace detail {

/// As a timeline has them: the machine's for each device, and then the issuing thread.
[[nodiscard]] std::vector<std::string> names_of_engines(const machine& target);

/// `compute` for `gpu2 compute`.
[[nodiscard]] std::string_view without_device(std::string_view engine_name);

/// Up to the last that it uses.
[[nodiscard]] std::size_t devices_in(const timeline& run);

/// Positions in the entries, by start.
[[nodiscard]] std::vector<std::size_t> by_start(const timeline& run);

/// Takes the entries in this order, and gives each the lowest row of its engine that is free within `slack`
/// of its start.
[[nodiscard]] std::vector<std::size_t> rows_of(const timeline& run, const std::vector<std::size_t>& order,
                                               duration slack);

}  // namespace detail
}  // namespace dovetail
