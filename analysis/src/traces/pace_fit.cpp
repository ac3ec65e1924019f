#include <algorithm>
#include <numeric>

#include "dovetail/analysis/internal/statistics.hpp"
#include "traces/machine_fit.hpp"

namespace dovetail::detail {
namespace {

// The most that is believed of each. Beyond it, the trace shows a wait and not the machine's pace.
constexpr duration longest_start_delay = std::chrono::microseconds{100};
constexpr duration longest_reaction = std::chrono::microseconds{25};
constexpr duration longest_bare_launch = std::chrono::microseconds{5};

duration whole_nanoseconds(duration time) { return std::chrono::round<std::chrono::nanoseconds>(time); }

/// Pauses add up along a stream, so their mean matters, and not their median.
duration mean_pause(const std::vector<duration>& pauses, duration otherwise) {
  if (pauses.empty()) return otherwise;
  return whole_nanoseconds(std::accumulate(pauses.begin(), pauses.end(), duration{}) / std::ssize(pauses));
}

duration typical(const std::vector<duration>& times, duration otherwise) {
  return times.empty() ? otherwise : whole_nanoseconds(median(times));
}

}  // namespace

traced_pace::traced_pace(const device_work& work)
    : engines{{.name = "h2d", .runs = {command_kind::h2d}},
              {.name = "compute", .runs = {command_kind::kernel, command_kind::memset, command_kind::d2d}},
              {.name = "d2h", .runs = {command_kind::d2h}},
              {.name = "cpu", .runs = {command_kind::cpu}}} {
  fit_engines(work);
  fit_held_copies(work);
  fit_host(work);
}

void traced_pace::fit_engines(const device_work& work) {
  struct engine_samples {
    std::vector<duration> starts, gaps, graph_gaps, handoffs;
  };
  by_engine<engine_samples> samples;
  for (const traced_launch& each : work.launches) {
    if (each.blocker != nobody) continue;
    engine_samples& own = samples[each->kind];
    if (each.continues_graph && each.previous != nobody && &work.launches[each.previous] + 1 == &each &&
        each->start - each.inputs_done < longest_pause && !is_copy(each->kind) &&
        !is_copy(work.launches[each.previous]->kind)) {
      own.graph_gaps.push_back(std::max(each->start - each.inputs_done, duration{}));
    } else if (each.inputs_done <= each.issue.start) {
      if (each.call != nullptr && !each.holds_host) own.starts.push_back(each->start - each.issue.end);
    } else if (each.previous != nobody && each.inputs_done > each.issue.end + clock_slack &&
               each->start - each.inputs_done < longest_pause) {
      const traced_launch& before = work.launches[each.previous];
      const bool stays =
          before->end == each.inputs_done && traced_engine(before->kind) == traced_engine(each->kind);
      (stays ? own.gaps : own.handoffs).push_back(std::max(each->start - each.inputs_done, duration{}));
    }
  }
  const engine_samples& kernels = samples[command_kind::kernel];
  for (const command_kind kind : engine_kinds) {
    engine& unit = engines[traced_engine(kind)];
    const duration start = typical(samples[kind].starts, typical(kernels.starts, {}));
    unit.start = std::clamp(start, duration{}, longest_start_delay);
    start_before_return_[kind] = std::max(-start, duration{});
    unit.gap = mean_pause(samples[kind].gaps, mean_pause(kernels.gaps, std::chrono::microseconds{1}));
    unit.handoff = unit.peer_handoff = mean_pause(samples[kind].handoffs, 3 * unit.gap);
  }
  engine& compute = engines[traced_engine(command_kind::kernel)];
  compute.switch_gap = duration{};
  compute.graph_gap = mean_pause(kernels.graph_gaps, {});
  knows_graph_gap = !kernels.graph_gaps.empty();
  if (work.count_of(operation_role::peer_copy) == 0) return;
  // Copies within the GPU are kernels on the card, and then count as such.
  std::erase(compute.runs, command_kind::d2d);
  engine peer = compute;
  peer.name = "peer";
  peer.runs = {command_kind::d2d};
  engines.push_back(std::move(peer));
}

/// A copy that started as soon as the GPU was free shows only that its call needs no longer than it waited.
/// Where no other says more, the call is taken to cost what an ordinary launch does.
void traced_pace::fit_held_copies(const device_work& work) {
  struct class_samples {
    std::vector<duration> unhindered;
    duration bound = duration::max();
  };
  std::map<copy_class, class_samples> samples;
  std::vector<duration> launches;
  for (const traced_launch& each : work.launches) {
    if (!each.holds_host) {
      if (each.call != nullptr) launches.push_back(std::min(each.issue.end, each->start) - each.issue.start);
      continue;
    }
    class_samples& own = samples[class_of(each)];
    const duration free_at = each.blocker != nobody ? work.launches[each.blocker]->end : each.inputs_done;
    if (free_at <= each.issue.start || each->start - free_at > longest_pause)
      own.unhindered.push_back(std::max(each->start - std::max(free_at, each.issue.start), duration{}));
    if (free_at > each.issue.start)
      own.bound = std::min(own.bound, std::max(each->start - each.issue.start, duration{}));
  }
  const duration launch = std::clamp(typical(launches, longest_bare_launch), duration{}, longest_start_delay);
  for (auto& [kind, own] : samples) {
    // One that took longer than another's whole wait was slow for a reason of its own, such as a first use.
    std::erase_if(own.unhindered,
                  [&bound = own.bound](duration time) { return time - longest_pause > bound; });
    call_to_start_[kind] = std::min(own.bound, typical(own.unhindered, launch));
  }
}

void traced_pace::fit_host(const device_work& work) {
  std::vector<duration> reactions;
  for (const traced_sync& sync : work.syncs) {
    duration ended = duration::min();
    for (const position at : sync.awaited) ended = std::max(ended, work.launches[at]->end);
    if (ended > sync.call->start && !sync.is_for_room) reactions.push_back(sync.call->end - ended);
  }
  host.reaction = std::clamp(typical(reactions, {}), duration{}, longest_reaction);

  // Commands that were queued before the span starts must cost the host nothing within it.
  duration quickest = work.has_calls() && work.head_start() == duration{} ? longest_bare_launch : duration{};
  for (std::size_t at = 1; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    quickest = std::min(quickest,
                        handed_over(each) - std::max(each.issue.start, handed_over(work.launches[at - 1])));
  }
  host.launch = host.copy = std::max(quickest, duration{});
}

duration traced_pace::handed_over(const traced_launch& launch) const {
  const duration time =
      launch.holds_host ? launch.issue.start + call_to_start_.at(class_of(launch)) - engine_of(launch).start
                        : launch.issue.end - start_before_return_[launch->kind];
  return std::clamp(time, launch.issue.start, launch.issue.end);
}

}  // namespace dovetail::detail
