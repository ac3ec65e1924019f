// What ties the programs of several GPUs together: their start, their collectives, and a thread that drives
// several.

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {
namespace {

/// A GPU that began later has the host at work until then.
void begin_together(std::span<traced_program> programs) {
  const auto start_of = [](const traced_program& each) {
    return each.steps.front().host.start + each.offset;
  };
  duration first = duration::max();
  for (const traced_program& each : programs) first = std::min(first, start_of(each));
  for (traced_program& each : programs) each.steps.front().host.start = first - each.offset;
}

struct participant {
  interval span;  ///< On the shared clock.
  std::size_t gpu = 0;
  std::string name;
  program_step* step = nullptr;
};

std::vector<participant> collectives_by_end(std::span<traced_program> programs) {
  std::vector<participant> all;
  for (std::size_t gpu = 0; traced_program & own : programs) {
    for (program_step& step : own.steps) {
      if (step.traced->role != operation_role::collective) continue;
      all.push_back({{step.traced->start + own.offset, step.traced->end + own.offset},
                     gpu,
                     short_name(own.source->names[step.traced->name]),
                     &step});
    }
    ++gpu;
  }
  std::ranges::stable_sort(all, {}, [](const participant& each) { return each.span.end; });
  return all;
}

/// The first to end, and of each other GPU the next of that name, if that had begun by then.
std::vector<participant*> meeting_of_first(std::span<participant> rest, std::size_t gpus) {
  std::vector<participant*> members{rest.data()};
  for (participant& other : rest.first(std::min(rest.size(), 16 * gpus))) {
    const bool takes_part = !other.step->meeting && other.name == rest.front().name &&
                            other.span.start <= rest.front().span.end + clock_slack;
    if (takes_part && std::ranges::count(members, other.gpu, &participant::gpu) == 0)
      members.push_back(&other);
  }
  return members;
}

void meet_in_collectives(std::span<traced_program> programs) {
  std::vector<participant> all = collectives_by_end(programs);
  std::size_t meetings = 0;
  std::size_t alone = 0;
  for (std::size_t first = 0; first < all.size(); ++first) {
    if (all[first].step->meeting) continue;
    const std::vector<participant*> members =
        meeting_of_first(std::span(all).subspan(first), programs.size());
    alone += members.size() == 1 ? 1 : 0;
    if (members.size() == 1) continue;
    const duration last_start =
        std::ranges::max(members, {}, [](const participant* each) { return each->span.start; })->span.start;
    for (const participant* each : members) {
      program_step& step = *each->step;
      step.meeting = meetings;
      step.stalled = step.what.time =
          std::clamp<duration>(each->span.end - last_start, std::chrono::nanoseconds{1}, step.what.time);
    }
    ++meetings;
  }
  std::vector<std::string>& said = programs.front().assumptions;
  if (meetings > 0) {
    said.push_back(fmt::format(
        "The GPUs meet in {} collectives, which are paired by name and time. Each begins its work when "
        "the last GPU has reached it",
        meetings));
  }
  if (alone > 0)
    said.push_back(fmt::format(
        "{} collectives ran beside none on another GPU, so they keep any wait that is within them", alone));
}

/// A time for which one GPU's work held a thread of the host.
struct host_hold {
  const host_call* call = nullptr;
  duration until{};
  sync_cause cause = sync_cause::call;
  std::vector<const gpu_operation*> awaited;
};

std::vector<host_hold> holds_in(const device_work& work, duration reaction) {
  std::vector<host_hold> found;
  std::vector<traced_sync> syncs = work.syncs;
  syncs.insert(syncs.end(), work.final_syncs.begin(), work.final_syncs.end());
  for (const traced_sync& sync : syncs) {
    host_hold& added = found.emplace_back(sync.call, sync.call->start,
                                          sync.is_for_room ? sync_cause::full_queue : sync_cause::call);
    for (const position at : sync.awaited) {
      added.until = std::max(added.until, work.launches[at]->end + reaction);
      added.awaited.push_back(work.launches[at].operation);
    }
  }
  for (const traced_launch& each : work.launches) {
    if (!each.holds_host) continue;
    const bool is_for_memory = each->memory == host_memory::pageable && !fetches_a_value(*each.operation) &&
                               each.call->role != call_role::blocking_copy;
    found.push_back({each.call,
                     each->end + reaction,
                     is_for_memory ? sync_cause::pageable_copy : sync_cause::call,
                     {each.operation}});
  }
  std::erase_if(found, [](const host_hold& each) { return each.until <= each.call->start + clock_slack; });
  return found;
}

/// The program took that time for the host's own work. Now it becomes a wait.
void add_hold(traced_program& program, const device_work& work, const host_hold& hold) {
  const position next = work.first_issued_from(hold.call->end);
  if (next == program.steps.size()) return;
  program_step& step = program.steps[next];
  const auto sync =
      std::ranges::find_if(step.syncs, [&](const program_sync& each) { return each.host.end >= hold.until; });
  interval& around = sync == step.syncs.end() ? step.host : sync->host;
  const duration until = std::min(hold.until, around.end);
  if (until <= around.start) return;
  const interval before{around.start, std::clamp(hold.call->start, around.start, until)};
  around.start = until;
  step.syncs.insert(sync, {work.source->names[hold.call->name], before, {}, hold.cause, until, hold.awaited});
}

void share_host_threads(std::span<traced_program> programs, traced_job job) {
  std::vector<std::vector<host_hold>> holds(job.size());
  for (std::size_t gpu = 0; gpu < job.size(); ++gpu)
    holds[gpu] = holds_in(job[gpu], programs[gpu].target.host.reaction);
  for (std::size_t gpu = 0; gpu < job.size(); ++gpu) {
    std::set<std::pair<std::uint32_t, std::uint32_t>> drivers;  // Processes and their threads.
    for (const traced_launch& each : job[gpu].launches) {
      if (each.call != nullptr && !job[gpu].side_threads.contains(each.call->thread))
        drivers.emplace(each.call->id.process, each.call->thread);
    }
    for (std::size_t other = 0; other < job.size(); ++other) {
      if (other == gpu || job[other].source->origin != job[gpu].source->origin) continue;
      for (const host_hold& each : holds[other]) {
        if (drivers.contains({each.call->id.process, each.call->thread}))
          add_hold(programs[gpu], job[gpu], each);
      }
    }
  }
}

}  // namespace

std::vector<traced_program> programs_of(traced_job job, guess_set view, double earlier_speed) {
  std::vector<traced_program> programs;
  for (const device_work& each : job) programs.push_back(program_of(each, view, earlier_speed));
  std::vector<std::string>& said = programs.front().assumptions;
  if (job.size() == 1) {
    if (job.front().source->devices.size() > 1)
      said.emplace_back(
          "Other GPUs are left out. Any wait for them stays within this one's kernels and host time");
    return programs;
  }
  said.emplace_back(
      "Each GPU has a host thread that issues its commands, and shares no link unless --machine says so. "
      "They wait for each other only in collectives, and where one traced thread drives several; any other "
      "wait counts as the host's work");
  begin_together(programs);
  meet_in_collectives(programs);
  share_host_threads(programs, job);
  return programs;
}

std::vector<std::string> assumptions_of(std::span<const traced_program> programs) {
  if (programs.size() == 1) return programs.front().assumptions;
  const auto without_numbers = [](std::string text) {
    std::erase_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0 || letter == '.'; });
    return text;
  };
  std::vector<std::string> all;
  std::set<std::string> kinds;
  for (std::size_t gpu = 0; gpu < programs.size(); ++gpu) {
    for (const std::string& each : programs[gpu].assumptions) {
      if (!kinds.insert(without_numbers(each)).second) continue;
      const bool differs = std::ranges::any_of(programs, [&](const traced_program& other) {
        return std::ranges::any_of(other.assumptions, [&](const std::string& text) {
          return text != each && without_numbers(text) == without_numbers(each);
        });
      });
      all.push_back(differs || gpu > 0 ? fmt::format("{} (on device {})", each, gpu) : each);
    }
  }
  return all;
}

}  // namespace dovetail::detail
