#include <map>
#include <set>

#include "dovetail/analysis/internal/trace_findings.hpp"
#include "traces/by_engine.hpp"

namespace dovetail::detail {

namespace {

/// A kernel waits for the pages that migrate while it runs, so it does not hide them.
duration hidden_copying(const trace& source, std::optional<device_id> device) {
  struct running_until {
    duration kernels = duration::min();
    duration copies = duration::min();
  };
  std::map<device_id, running_until> gpus;
  std::vector<interval> both;
  for (const gpu_operation& each : source.operations) {
    const bool copies = is_copy(each.kind) && each.role != operation_role::migration;
    if (each.device != device.value_or(each.device) || (!copies && each.kind != command_kind::kernel))
      continue;
    running_until& until = gpus[each.device];
    const duration end = std::min(each.end, copies ? until.kernels : until.copies);
    if (end > each.start) both.push_back({each.start, end});
    duration& own = copies ? until.copies : until.kernels;
    own = std::max(own, each.end);
  }
  return interval_set(std::move(both)).total();
}

}  // namespace

trace_totals totals_of(const trace& source, std::optional<device_id> device) {
  trace_totals totals;
  std::set<std::pair<device_id, std::int64_t>> streams;
  std::vector<interval> all, kernels, copies, collectives;
  duration last_end = duration::min();
  for (const gpu_operation& each : source.operations) {
    if (each.device != device.value_or(each.device)) continue;
    ++totals.counts.at(static_cast<std::size_t>(each.kind));
    totals.bytes.at(static_cast<std::size_t>(each.kind)) += each.bytes;
    streams.insert({each.device, each.stream});
    last_end = std::max(last_end, each.end);
    all.push_back(each);
    totals.whole_graphs += each.role == operation_role::whole_graph ? 1 : 0;
    totals.migrations += each.role == operation_role::migration ? 1 : 0;
    if (each.role == operation_role::collective) collectives.push_back(each);
    if (each.kind != command_kind::kernel && !is_copy(each.kind)) continue;
    (is_copy(each.kind) ? copies : kernels).push_back(each);
  }
  totals.streams = streams.size();
  totals.span = last_end - all.at(0).start;
  totals.busy = interval_set(std::move(all)).total();
  totals.kernel_busy = interval_set(std::move(kernels)).total();
  totals.copy_busy = interval_set(std::move(copies)).total();
  totals.hidden = hidden_copying(source, device);
  totals.collectives = collectives.size();
  totals.collective_busy = interval_set(std::move(collectives)).total();
  return totals;
}

timeline outline_of(const trace& source, device_id device) {
  timeline run{.engines = {"h2d", "compute", "d2h"}};
  std::map<name_id, task_id> tasks;
  for (const gpu_operation& each : source.operations) {
    run.makespan = std::max(run.makespan, each.end);
    if (each.device != device) continue;
    const auto [task, is_new] = tasks.try_emplace(each.name, tasks.size());
    if (is_new) run.tasks.push_back(short_name(source.names[each.name]));
    run.entries.push_back({.ref = {task->second},
                           .kind = each.kind,
                           .engine = traced_engine(each.kind),
                           .stream = static_cast<stream_id>(each.stream),
                           .bytes = each.bytes,
                           .start = each.start,
                           .end = each.end});
  }
  return run;
}

}  // namespace dovetail::detail
