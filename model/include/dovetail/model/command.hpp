#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dovetail/model/units.hpp"

namespace dovetail {

/// What a command does. Files use the same names.
enum class command_kind : std::uint8_t {
  h2d,     ///< A copy from the host to the device.
  kernel,  ///< A launch on the GPU.
  d2h,     ///< A copy from the device to the host.
  memset,  ///< A fill of device memory.
  d2d,     ///< A copy within the device.
  cpu,     ///< Work on one of the CPU's worker threads.
  host,    ///< Work of the issuing thread, which issues nothing meanwhile.
  sync,    ///< A wait of the issuing thread for a stream, or for the whole device.
  wait,    ///< An event wait by itself. It holds up its stream until all that it waits for has ended.
};

/// By the value of each kind.
inline constexpr std::array<std::string_view, 9> command_kind_names{"h2d", "kernel", "d2h",  "memset", "d2d",
                                                                    "cpu", "host",   "sync", "wait"};

constexpr std::string_view name_of(command_kind kind) {
  return command_kind_names.at(static_cast<std::size_t>(kind));
}

namespace detail {

/// What a kind of command keeps busy.
enum class command_resource : std::uint8_t {
  link,
  memory_bus,
  multiprocessors,
  stream,
  worker_thread,
  issuing_thread
};

/// The functions below all follow from this one, which has no default, so that a new kind must be placed
/// here.
constexpr command_resource resource_of(command_kind kind) {
  switch (kind) {
    case command_kind::h2d:
    case command_kind::d2h:
      return command_resource::link;
    case command_kind::memset:
    case command_kind::d2d:
      return command_resource::memory_bus;
    case command_kind::kernel:
      return command_resource::multiprocessors;
    case command_kind::wait:
      return command_resource::stream;
    case command_kind::cpu:
      return command_resource::worker_thread;
    case command_kind::host:
    case command_kind::sync:
      break;
  }
  return command_resource::issuing_thread;
}

}  // namespace detail

/// Crosses the link between host and device.
constexpr bool is_copy(command_kind kind) {
  return detail::resource_of(kind) == detail::command_resource::link;
}

/// Measured in bytes, not in time.
constexpr bool moves_bytes(command_kind kind) {
  return detail::resource_of(kind) <= detail::command_resource::memory_bus;
}

/// Goes through a CUDA stream.
constexpr bool runs_on_gpu(command_kind kind) {
  return detail::resource_of(kind) <= detail::command_resource::stream;
}

/// Carried out by the issuing thread itself, and so over when the call that issues it returns.
constexpr bool runs_on_host(command_kind kind) {
  return detail::resource_of(kind) == detail::command_resource::issuing_thread;
}

/// One of a machine's GPUs, counted from 0.
using device_id = std::uint8_t;
inline constexpr std::size_t max_devices = 64;

/// The devices from 0 to `count` - 1, for a loop over them. There are at most `max_devices`.
inline std::span<const device_id> device_ids(std::size_t count) {
  static constexpr auto all = [] {
    std::array<device_id, max_devices> ids{};
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = static_cast<device_id>(at);
    return ids;
  }();
  return {all.data(), count};
}

/// One step of a task. It has `bytes` or a `time`, as `moves_bytes` says of its kind.
struct command {
  command_kind kind = command_kind::kernel;
  bool pageable = false;      ///< A copy from or to memory that is not pinned.
  bool memory_bound = false;  ///< A kernel that spends its time on memory traffic, not on arithmetic.
  bool whole_device = false;  ///< A sync that waits for every stream, not only for its own.
  std::uint32_t rows = 0;     ///< Of a copy that is not in one piece.
  double share = 1;           ///< The part of the GPU that a kernel, memset or d2d fills.
  byte_count bytes;           ///< For a kernel, its traffic with device memory.
  duration time{};            ///< Its time alone. `resolve` turns a copy's time into bytes.
  duration call{};            ///< How much longer than usual the call that issues it to the GPU takes.
  double link_drag = 0;       ///< Copies take this much longer, as a fraction, while this CPU command runs.
  std::uint32_t waves = 1;    ///< The rounds of blocks that a kernel takes alone.
  std::uint32_t pieces = 0;   ///< Of a copy that one batched call makes from scattered memory.
  /// What a kernel sends to another device as it runs, as a collective does. It cannot end before that.
  byte_count sends;
  /// The device that it sends to, if not the next one. A plan sets it on an `h2d` too, which then comes from
  /// that device and not from the host.
  std::optional<device_id> peer;
  /// A kernel that meets those of other devices. It does its waiting on the GPU, so its call
  /// is not held back until other threads have issued what it waits for.
  bool is_collective = false;

  friend bool operator==(const command&, const command&) = default;
};

/// A CUDA stream. Each device has its own of each number. For a `cpu` command it picks the worker thread
/// instead.
using stream_id = std::int32_t;
/// CUDA's legacy default stream, which waits for all others and holds them up.
inline constexpr stream_id default_stream = -1;
inline constexpr stream_id max_stream = 65'535;

/// The stream of high priority with this number, from 0 to `max_stream`. Its kernels take the next room that
/// comes free. It has nothing to do with the plain stream of that number.
constexpr stream_id urgent_stream(stream_id number) { return default_stream - 1 - number; }
constexpr bool is_urgent(stream_id stream) { return stream < default_stream; }

/// Of a plain or an urgent stream.
constexpr stream_id number_of_stream(stream_id stream) {
  return is_urgent(stream) ? urgent_stream(stream) : stream;
}

/// One of the host's threads that issue commands.
using thread_id = std::uint8_t;
inline constexpr thread_id max_thread = 63;

namespace detail {

constexpr bool exists(stream_id stream) {
  return stream >= urgent_stream(max_stream) && stream <= max_stream;
}

/// A position for the stream in an array. Low numbers of either priority come early.
constexpr std::size_t slot_of(stream_id stream) {
  return stream >= 0 ? 2 * static_cast<std::size_t>(stream) + 1
                     : 2 * static_cast<std::size_t>(default_stream - stream);
}

}  // namespace detail

/// A task's position in its workload, or in the feed of a dispatcher.
using task_id = std::uint64_t;

/// Names one command of one task.
struct command_ref {
  task_id task = 0;
  std::uint32_t index = 0;  ///< Its position in the task's chain.

  friend auto operator<=>(command_ref, command_ref) = default;
};

}  // namespace dovetail
