#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/buffer.hpp"
#include "dovetail/model/command.hpp"
#include "dovetail/model/detail/boxed.hpp"
#include "dovetail/model/kernel_shape.hpp"

namespace dovetail {

/// The command at `index` starts only when `on` has finished.
struct event_wait {
  std::uint32_t index = 0;
  command_ref on;

  friend auto operator<=>(const event_wait&, const event_wait&) = default;
};

/// A chain of commands that run in order. It is the unit that policies plan.
struct task {
  std::string name;
  std::vector<command> commands;
  std::vector<task_id> after;        ///< The tasks that must finish before it starts.
  std::vector<event_wait> waits;     ///< Sorted.
  duration arrival{};                ///< None of it is issued before this time.
  std::optional<duration> deadline;  ///< Counted from its arrival.
  int priority = 0;                  ///< Higher is more urgent, for the policies that read it.
  std::optional<stream_id> stream;   ///< Where a plain CUDA program would put it.
  std::optional<byte_count> memory;  ///< Device memory that it holds; by default its copies' bytes.
  bool divisible = false;            ///< A plan may cut it into tiles.
  bool mergeable = false;            ///< A plan may put it into one launch with others.
  /// Set by a pipeline on a mergeable task that can share its copies, but keeps its own launches.
  bool launches_apart = false;
  std::optional<duration> cpu_time;  ///< The whole task on one CPU thread. Permits offload.
  detail::boxed<kernel_use> use;  ///< The real kernel that it runs, if any. It reads like a `std::optional`.
  std::uint32_t line = 0;         ///< In the workload's file; 0 if it has none.

  bool is_transfer = false;         ///< Set by a plan, on the copy of a buffer that it adds for its source.
  std::string source_name;          ///< Set by a plan, on a tile.
  task_id source = 0;               ///< Set by a plan: the task of the user's workload that this is part of.
  std::optional<stream_id> placed;  ///< Set by a plan: its stream, or its CPU thread.
  /// Set by a plan: the jobs that share its launch and its copies, in block order.
  std::vector<task> members;

  std::vector<buffer_access> accesses;  ///< The buffers that it uses, all of which are there while it runs.

  std::string class_name;  ///< Runs report latency and deadlines for each class.
  std::optional<thread_id>
      thread;           ///< The thread that issues it. If one task has one, `resolve` gives all one.
  bool urgent = false;  ///< A plain CUDA program would give its stream a high priority.
  /// One call launches all of its commands, as a CUDA graph. It starts when all that any of them waits for
  /// has ended, and whatever waits for one of them waits for the last.
  bool is_graph = false;
  bool may_be_rejected = false;  ///< Set by a plan: it has a deadline, and nothing else needs it.
  bool is_rejected = false;      ///< Set by a plan that does not run it.
  /// Where it runs. The workload may pin it to one, and otherwise a plan or a dispatch chooses.
  std::optional<device_id> device;
};

/// A result that one task hands to another, which runs after it. A plan makes it a scratch buffer. Edges of
/// one size from one task carry the same result.
struct data_edge {
  task_id from = 0;
  task_id to = 0;
  byte_count bytes;

  friend bool operator==(const data_edge&, const data_edge&) = default;
};

/// The tasks to run. `resolve` makes one ready for a machine, and a policy then plans it.
struct workload {
  std::string origin;  ///< The file that messages name.
  std::vector<task> tasks;
  std::vector<data_edge> data;  ///< A planned workload has none left.
  std::string machine_json;     ///< The machine that it was recorded on, if it says.
  std::vector<buffer> buffers;
  std::vector<planned_stay> stays;         ///< Set by a plan.
  std::vector<memory_handover> handovers;  ///< Set by a plan, if there are buffers.
};

/// Within a shared copy, each job's arrays start at a multiple of this, so that its kernel can load vectors.
inline constexpr std::uint64_t merged_alignment = 16;

/// The device memory that it holds while it runs: its `memory`, or else the bytes of its copies.
[[nodiscard]] byte_count memory_of(const task& work);

/// The position of its first kernel, or the length of its chain if it has none.
[[nodiscard]] std::size_t kernel_index(const task& work);

/// Such as `kernel of "frame#3" (command 2)`.
[[nodiscard]] std::string describe(const task& work, std::uint32_t index);

/// Such as `jobs.json:7: task "frame#3"`.
[[nodiscard]] std::string place_of(const workload& all, const task& work);

}  // namespace dovetail
