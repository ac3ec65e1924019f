#pragma once

// What a plan has made of the user's tasks.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

[[nodiscard]] inline bool uses_gpu(const task& work) {
  return std::ranges::any_of(work.commands, runs_on_gpu, &command::kind);
}

/// How much of a task one of its pieces does on the host's side of the link, from 0 to 1.
[[nodiscard]] double cpu_share_of(const task& piece, const task& whole);

/// Why a task's commands cannot be merged with others', in words. It is empty if they can.
[[nodiscard]] std::string_view obstacle_to_merging(const task& work, const machine& target);

/// By task: whether it has a deadline, runs on the GPU alone, and leaves nothing that another task or the
/// host needs.
[[nodiscard]] std::vector<bool> rejectable_tasks(const workload& resolved);

/// The tasks in the wanted order, except that each is preceded by all that it runs after. Those that `wanted`
/// leaves out come last.
[[nodiscard]] std::vector<task_id> with_inputs_first(std::span<const task> tasks,
                                                     std::span<const task_id> wanted);

struct division {
  std::uint32_t on_gpu = 0;  ///< Tiles. None on either side for a task that was merged.
  std::uint32_t on_cpu = 0;
  double cpu_share = 0;
};

/// For each task of the workload that was given.
[[nodiscard]] std::vector<division> divisions_in(const workload& given, const workload& planned);

/// For each of the user's tasks, its pieces in the order in which the plan made them. A merged launch counts
/// for each of its jobs.
[[nodiscard]] std::vector<std::vector<task_id>> pieces_by_source(const workload& planned,
                                                                 std::size_t sources);

/// The first way in which `planned` is not a plan of the workload, in words, if there is one.
[[nodiscard]] std::optional<std::string> flaw_in_plan(const workload& resolved, const workload& planned,
                                                      const machine& target);

}  // namespace dovetail::detail
