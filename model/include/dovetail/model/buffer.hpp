#pragma once

#include <cstdint>
#include <string>

#include "dovetail/model/command.hpp"

namespace dovetail {

/// A position among a workload's buffers.
using buffer_id = std::uint32_t;
inline constexpr buffer_id no_buffer = UINT32_MAX;

/// Data that outlives a task. Tasks say how they use it, and a plan makes its copies.
struct buffer {
  std::string name;
  byte_count size;
  bool starts_on_device = false;  ///< Otherwise it starts on the host.
  bool is_scratch = false;        ///< Otherwise it ends on the host, if it was written.
  bool pageable = false;          ///< Its memory on the host is not pinned.
  /// Set by a plan on the result of a `data_edge`. Of a task that is partly on the CPU, each side reads only
  /// its share.
  bool is_edge = false;
  // A pipeline sets these two, since its buffers outlast each workload.
  bool starts_on_both = false;     ///< It starts on the device, and the host has the same contents.
  bool may_end_on_device = false;  ///< Its last write need not reach the host.
  device_id device = 0;            ///< The one that it starts on, if it does.

  [[nodiscard]] bool starts_on_host() const { return !starts_on_device || starts_on_both; }
  [[nodiscard]] bool ends_on_host() const { return !is_scratch && !may_end_on_device; }

  friend bool operator==(const buffer&, const buffer&) = default;
};

enum class access_mode : std::uint8_t {
  read,
  write,   ///< Replaces all of it, so nothing is fetched.
  update,  ///< Reads and writes it.
};

/// A position among a plan's stays. A stay is one period for which a buffer holds device memory.
using stay_id = std::uint32_t;
inline constexpr stay_id no_stay = UINT32_MAX;

/// How a task uses one buffer.
struct buffer_access {
  buffer_id buffer = 0;
  access_mode mode = access_mode::read;
  std::uint32_t version = 0;  ///< Set by `resolve`: how many tasks before this one write the buffer.
  stay_id stay = no_stay;     ///< Set by a plan, unless the task runs on the CPU.
  /// Set by a plan. The piece works on the bytes from `begin` up to `end`: all of them, unless its task is
  /// partly on the CPU.
  byte_count begin;
  byte_count end;
  stay_id source = no_stay;  ///< Set by a plan on a peer copy: the stay on another device that it reads.

  [[nodiscard]] bool reads() const { return mode != access_mode::write; }
  [[nodiscard]] bool writes() const { return mode != access_mode::read; }
  friend bool operator==(const buffer_access&, const buffer_access&) = default;
};

/// A stay as it is planned. It lasts from the first command that uses it to the last.
struct planned_stay {
  buffer_id buffer = 0;
  bool is_initial = false;            ///< It is there from the start of the run.
  bool is_final = false;              ///< It holds the only copy of its buffer until the end of the run.
  bool is_evicted = false;            ///< Its room was needed afterwards,
  buffer_id evicted_for = no_buffer;  ///< first for this buffer, or else for a task's own memory.
  device_id device = 0;
};

/// What holds device memory: a stay, or a task for its own `memory`.
struct memory_holder {
  bool is_task = false;
  std::uint64_t id = 0;  ///< A `task_id` or a `stay_id`.
};

/// Device memory that a plan uses again. All that use `to` run after all that used `from`.
struct memory_handover {
  memory_holder from;
  memory_holder to;
  byte_count bytes;
};

}  // namespace dovetail
