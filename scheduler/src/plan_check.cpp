// Whether a planned workload is the user's own work, in pieces that the workload permits.

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "merging.hpp"

namespace dovetail::detail {
namespace {

using flaw = std::optional<std::string>;
using piece_lists = std::vector<std::vector<task_id>>;

/// What the pieces of a task must add up to: the elements of a real kernel, or else the bytes and time of
/// each kind of command. The memory that the task states comes last.
std::vector<double> amounts_in(const task& work) {
  std::vector<double> amounts(command_kind_names.size());
  if (work.use) {
    amounts.front() = static_cast<double>(work.use->step == kernel_step::range ? work.use->count : 0);
  } else {
    for (const command& each : work.commands)
      amounts[static_cast<std::size_t>(each.kind)] +=
          static_cast<double>(each.bytes.count + each.time.count());
  }
  amounts.push_back(static_cast<double>(work.memory.value_or(byte_count{}).count));
  return amounts;
}

bool is_moved_to_cpu(const task& piece, const task& whole) {
  return whole.cpu_time && piece.commands.size() == 1 && piece.commands.front().kind == command_kind::cpu &&
         (piece.use ? !uses_gpu(piece) : piece.commands.front().time == piece.cpu_time);
}

/// Whether its commands are the whole task's, or a tile's part of them.
bool has_commands_of(const task& piece, const task& whole, const machine& target) {
  if (piece.commands == whole.commands) return true;
  if (!whole.divisible) return false;
  if (piece.use) return piece.commands == commands_for(*piece.use, target);
  auto uncut = whole.commands.begin();
  for (command each : piece.commands) {
    uncut = std::find_if(uncut, whole.commands.end(), [&](const command& other) {
      each.bytes = other.bytes;
      each.time = other.time;
      each.waves = other.waves;
      each.pieces = other.pieces;
      each.sends = other.sends;
      return each == other;
    });
    if (uncut == whole.commands.end()) return false;
    ++uncut;
  }
  return true;
}

/// Directly, or by waiting for a piece that does.
bool runs_after_all(const task& piece, const std::vector<task_id>& earlier, const workload& planned) {
  return std::ranges::includes(piece.after, earlier) ||
         std::ranges::any_of(piece.waits, [&](const event_wait& wait) {
           return wait.index == 0 && std::ranges::includes(planned.tasks[wait.on.task].after, earlier);
         });
}

bool keeps_dependencies(const task& piece, const task& whole, const workload& planned,
                        const piece_lists& pieces) {
  const auto runs_after = [&](task_id earlier) { return runs_after_all(piece, pieces[earlier], planned); };
  const auto waits_for = [&](event_wait wait) {
    if (pieces[wait.on.task].size() != 1) return false;
    wait.on.task = pieces[wait.on.task].front();
    return std::ranges::find(piece.waits, wait) != piece.waits.end();
  };
  return std::ranges::all_of(whole.after, runs_after) && std::ranges::all_of(whole.waits, waits_for);
}

/// `sum` is of the pieces that stay where the workload put them, and `moved` is the share of the others.
bool adds_up(const task& whole, const std::vector<double>& sum, double moved) {
  // A share is known only to one unit of time or one element, and each command of a tile is rounded.
  const auto units = whole.use ? static_cast<double>(whole.use->size)
                               : static_cast<double>(whole.cpu_time.value_or(duration{}).count());
  const double grain = 1 / std::max(1.0, units);
  return std::ranges::equal(sum, amounts_in(whole), [&](double found, double all) {
    const double rounding = moved > 0 ? static_cast<double>(whole.commands.size()) + grain * all : 0;
    return std::abs(found - (1 - moved) * all) <= rounding + 1e-12 * all;
  });
}

bool has_left_its_device(const task& piece, const task& whole) {
  return whole.device && uses_gpu(piece) && piece.device != whole.device;
}

/// The piece itself, or that task's job in a merged launch.
const task& part_of(const task& piece, task_id source) {
  return piece.members.empty() ? piece : *std::ranges::find(piece.members, source, &task::source);
}

flaw flaw_in_pieces(const task& whole, task_id source, const workload& planned, const piece_lists& pieces,
                    const machine& target) {
  if (pieces[source].empty()) return "is not in the plan";
  if (pieces[source].size() > 1 && !whole.divisible) return "was divided, which it does not permit";
  std::vector<double> sum(amounts_in(whole).size());
  double moved = 0;
  for (const task_id id : pieces[source]) {
    const task& piece = planned.tasks[id];
    if (!piece.members.empty() && !whole.mergeable) return "was merged, which it does not permit";
    const task& part = part_of(piece, source);
    if (part.use.has_value() != whole.use.has_value()) return "has pieces that do not add up to it";
    if (piece.arrival < whole.arrival) return "is planned before it arrives";
    if (!keeps_dependencies(piece, whole, planned, pieces)) return "has lost a dependency";
    if (piece.is_rejected) return {};
    if (has_left_its_device(piece, whole)) return "has left the device that it is pinned to";
    if (part.commands != whole.commands && is_moved_to_cpu(part, whole)) {
      moved += cpu_share_of(part, whole);
    } else if (has_commands_of(part, whole, target) && (!part.memory || whole.memory)) {
      std::ranges::transform(sum, amounts_in(part), sum.begin(), std::plus<>());
    } else {
      return "was altered";
    }
  }
  return adds_up(whole, sum, moved) ? std::nullopt : flaw("has pieces that do not add up to it");
}

/// A merged launch must be what the planner makes of its jobs.
bool is_true_merge(const task& launch, const machine& target) {
  const auto has_form = [&](const task& job) { return obstacle_to_merging(job, target).empty(); };
  if (!std::ranges::all_of(launch.members, has_form)) return false;
  const task expected = merge_jobs(launch.members, target);
  return launch.commands == expected.commands && launch.memory == expected.memory;
}

flaw flaw_in_form(const workload& resolved, const workload& planned) try {
  check_task_graph(planned);
  const auto has_no_source = [&](const task& part) { return part.source >= resolved.tasks.size(); };
  for (const task& piece : planned.tasks) {
    if (has_no_source(piece) || std::ranges::any_of(piece.members, has_no_source))
      return fmt::format("task {} is part of no task of the workload", quote(piece.name));
  }
  if (std::ranges::is_sorted(planned.tasks, {}, &task::arrival)) return std::nullopt;
  return "its tasks are not in the order of their arrival";
} catch (const input_error& error) {
  return error.what();
}

/// Whether it names a part of a buffer, and a stay of that buffer exactly if the piece runs on the GPU.
bool is_well_placed(const buffer_access& access, const task& piece, const workload& planned) {
  if (access.buffer >= planned.buffers.size() || access.begin > access.end ||
      access.end > planned.buffers[access.buffer].size)
    return false;
  return uses_gpu(piece)
             ? access.stay < planned.stays.size() && planned.stays[access.stay].buffer == access.buffer &&
                   planned.stays[access.stay].device == piece.device.value_or(0)
             : access.stay == no_stay;
}

bool is_true_copy(const task& piece, const workload& planned) {
  if (piece.commands.size() != 1 || piece.accesses.size() != 1 || !piece.members.empty()) return false;
  const buffer_access& part = piece.accesses.front();
  const command_kind direction = piece.commands.front().kind;
  const bool has_source = direction == command_kind::h2d && part.source < planned.stays.size() &&
                          planned.stays[part.source].buffer == part.buffer;
  return is_copy(direction) && is_well_placed(part, piece, planned) &&
         piece.commands.front() ==
             command{.kind = direction,
                     .pageable = planned.buffers[part.buffer].pageable && !has_source,
                     .bytes = part.end - part.begin,
                     .peer = has_source ? std::optional(planned.stays[part.source].device) : std::nullopt};
}

flaw flaw_in_buffers(workload expected, const workload& planned) {
  add_edge_buffers(expected);
  const auto has_no_buffer = [&](const planned_stay& stay) { return stay.buffer >= planned.buffers.size(); };
  if (planned.buffers != expected.buffers || std::ranges::any_of(planned.stays, has_no_buffer))
    return "its buffers are not those that make_schedule gives";
  for (const task& piece : planned.tasks) {
    const auto is_same = [&](const buffer_access& found, const buffer_access& given) {
      const bool is_whole = found.end - found.begin == expected.buffers[given.buffer].size;
      return std::tie(found.buffer, found.mode, found.version) ==
                 std::tie(given.buffer, given.mode, given.version) &&
             is_well_placed(found, piece, planned) && (is_whole || !piece.source_name.empty());
    };
    const auto keeps_accesses = [&](const task& job) {
      return job.is_rejected || (job.use && job.use->step != kernel_step::range)
                 ? job.accesses.empty()
                 : std::ranges::equal(job.accesses, expected.tasks[job.source].accesses, is_same);
    };
    if (piece.is_transfer ? !is_true_copy(piece, planned)
                          : !std::ranges::all_of(jobs_in(piece), keeps_accesses))
      return fmt::format("task {} does not use its buffers as make_schedule plans it", quote(piece.name));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> flaw_in_plan(const workload& resolved, const workload& planned,
                                        const machine& target) {
  if (flaw found = flaw_in_form(resolved, planned)) return found;
  const piece_lists pieces = pieces_by_source(planned, resolved.tasks.size());
  for (task_id source = 0; source < pieces.size(); ++source) {
    if (const flaw found = flaw_in_pieces(resolved.tasks[source], source, planned, pieces, target))
      return fmt::format("task {} {}", quote(resolved.tasks[source].name), *found);
  }
  const std::vector<bool> rejectable = rejectable_tasks(resolved);
  for (const task& piece : planned.tasks) {
    const bool may_go =
        rejectable[piece.source] && !piece.is_transfer && piece.members.empty() && piece.source_name.empty();
    if ((piece.is_rejected || piece.may_be_rejected) && !may_go)
      return fmt::format("task {} must run", quote(piece.name));
    if (piece.device >= target.device_count())
      return fmt::format("task {} is on a device that the machine does not have", quote(piece.name));
    if (!piece.members.empty() && !is_true_merge(piece, target))
      return fmt::format("the merged launch {} was altered", quote(piece.name));
  }
  return flaw_in_buffers(resolved, planned);
}

}  // namespace dovetail::detail
