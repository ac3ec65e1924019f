#pragma once

// What a profiler recorded, whichever one it was. docs/traces.md describes the formats.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/analysis/detail/intervals.hpp"
#include "dovetail/model/command.hpp"

namespace dovetail::detail {

using name_id = std::uint32_t;
using gpu_number = std::int32_t;  ///< What a trace calls a GPU.

/// Ties a call to what it caused. Each process counts by itself, from 1.
struct correlation {
  std::uint32_t process = 0;
  std::int64_t number = 0;

  friend auto operator<=>(correlation, correlation) = default;
};

/// Profilers round to microseconds, and the clocks of host and GPU differ by as much.
inline constexpr duration clock_slack = std::chrono::microseconds{2};

/// Anything shorter between two commands is the GPU's own pause.
inline constexpr duration longest_pause = std::chrono::microseconds{25};

/// Of work that no stream ordered, such as a migration of unified memory.
inline constexpr std::int64_t no_stream = -1;

enum class host_memory : std::uint8_t { unknown, pageable, pinned, managed };

/// What sets an operation apart from others of its kind.
enum class operation_role : std::uint8_t {
  plain,
  collective,   ///< A kernel that exchanges data with other GPUs, and whose time their links decide.
  whole_graph,  ///< A CUDA graph that was traced without its nodes. It counts as one kernel.
  migration,    ///< Unified memory that moved after a page fault. A prefetch is a plain copy.
  peer_copy,    ///< A `d2d` between two GPUs, which takes a copy engine.
};

/// What one block of a kernel takes of a multiprocessor. Each is 0 if the trace does not say.
struct block_needs {
  float threads = 0;
  float registers = 0;  ///< For each thread.
  float shared_bytes = 0;
};

/// A kernel, a copy or a memset.
struct gpu_operation : interval {
  command_kind kind = command_kind::kernel;
  host_memory memory = host_memory::unknown;  ///< Of a copy across the link.
  operation_role role = operation_role::plain;
  name_id name = 0;
  gpu_number device = 0;
  std::int64_t stream = 0;
  byte_count bytes;   ///< 0 if it is not known,
  double blocks = 0;  ///< as this is.
  block_needs block;
  correlation id;
  std::optional<std::uint32_t> call;  ///< Its position in the trace's calls.
};

enum class call_role : std::uint8_t {
  other,
  blocking_copy,
  device_sync,
  stream_sync,
  event_sync,
  stream_wait,
  event_record,
  query,  ///< Of an event or a stream, which returns at once.
  allocation,
  release,  ///< Of memory, which waits for the device.
  graph_launch,
};

constexpr bool is_sync(call_role role) {
  return role == call_role::device_sync || role == call_role::stream_sync || role == call_role::event_sync;
}

/// An event, as the stream that it was recorded on and the call that did so.
struct recorded_event {
  std::int64_t stream = 0;
  correlation by;
};

/// What newer profilers add about a call that waits.
struct wait_details {
  std::optional<gpu_number> device;
  std::optional<std::int64_t> stream;  ///< That the host waits for, or that is made to wait.
  std::optional<recorded_event> event;
};

struct host_call : interval {
  call_role role = call_role::other;
  name_id name = 0;
  std::uint32_t thread = 0;
  correlation id;
};

/// What the profiler cost one thread of the host.
struct host_thread {
  std::vector<duration> events;  ///< The start of each record that it made there, sorted.
  interval_set overhead;         ///< What it recorded as its own work there.

  [[nodiscard]] std::span<const duration> events_within(interval span) const {
    const auto first = std::ranges::lower_bound(events, span.start);
    return {first, std::lower_bound(first, events.end(), span.end)};
  }
};

struct traced_device {
  std::string name;
  std::uint32_t multiprocessors = 0;           ///< 0 if it is not known.
  std::optional<std::int64_t> default_stream;  ///< If the trace says.
  duration clock_lag{};                        ///< How far its clock is behind the host's.
};

/// Time 0 is the start of its first operation.
struct trace {
  std::string origin;
  std::string format;
  std::vector<std::string> names;
  std::vector<gpu_operation> operations;  ///< By start; never empty.
  std::vector<host_call> calls;           ///< By start.
  std::map<correlation, wait_details> waits;
  std::map<std::uint32_t, host_thread> threads;  ///< Those that made calls.
  interval_set loading;                          ///< While the driver loaded or compiled a module.
  std::map<gpu_number, traced_device> devices;   ///< Those that did any work.
  std::vector<std::string> notes;                ///< What was passed over, or put right.
};

/// simdjson reads no more.
inline constexpr byte_count largest_trace{4'000'000'000};

/// For a build that cannot read the databases of Nsight Systems.
inline constexpr std::string_view sqlite_advice =
    "Install SQLite (on Debian, `apt-get install libsqlite3-dev`), remove the build folder and build again";

/// Tells the formats apart by content, gzipped or not. Throws `input_error`.
[[nodiscard]] trace read_trace(const std::string& path, byte_count most_bytes = largest_trace);
[[nodiscard]] trace parse_trace(const std::string& origin, std::string_view bytes,
                                byte_count most_bytes = largest_trace);

enum class trace_writer_kind : std::uint8_t { none, profiler, dovetail };

/// By the start of a regular file. `none` if it is no trace, or cannot be read.
[[nodiscard]] trace_writer_kind writer_of_trace(const std::string& path);

/// Throws `input_error` if the file is a trace and not the `wanted` kind. The `cure` is for a profiler's.
void refuse_any_trace(const std::string& path, std::string_view wanted, std::string_view cure);

/// Without a kernel's return type, namespaces, template arguments and parameters.
[[nodiscard]] std::string short_name(std::string_view name);

}  // namespace dovetail::detail
