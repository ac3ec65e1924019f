#include <map>
#include <set>

#include "dovetail/analysis/internal/trace_findings.hpp"
#include "traces/by_engine.hpp"

namespace dovetail::detail {
namespace {

/// A kernel waits for the pages that migrate while it runs, so it does not hide them.
duration hidden_copying(const trace& source, std::optional<gpu_number> device) {
  struct running_until {
    duration kernels = duration::min();
    duration copies = duration::min();
  };
  std::map<gpu_number, running_until> gpus;
  interval_set both;
  for (const gpu_operation& each : source.operations) {
    const bool copies = is_copy(each.kind) && each.role != operation_role::migration;
    if (each.device != device.value_or(each.device) || (!copies && each.kind != command_kind::kernel))
      continue;
    running_until& until = gpus[each.device];
    const duration end = std::min(each.end, copies ? until.kernels : until.copies);
    if (end > each.start) both.add({each.start, end});
    duration& own = copies ? until.copies : until.kernels;
    own = std::max(own, each.end);
  }
  return both.total();
}

/// Of one device, or of all together.
trace_totals totals_of(const trace& source, std::optional<gpu_number> device) {
  trace_totals totals{.hidden = hidden_copying(source, device)};
  std::set<std::pair<gpu_number, std::int64_t>> streams;
  interval span{duration::max(), duration::min()};
  interval_set all, kernels, copies, collectives;
  for (const gpu_operation& each : source.operations) {
    if (each.device != device.value_or(each.device)) continue;
    ++totals.counts.at(static_cast<std::size_t>(each.kind));
    totals.bytes.at(static_cast<std::size_t>(each.kind)) += each.bytes;
    totals.collectives += each.role == operation_role::collective ? 1 : 0;
    totals.whole_graphs += each.role == operation_role::whole_graph ? 1 : 0;
    totals.migrations += each.role == operation_role::migration ? 1 : 0;
    streams.insert({each.device, each.stream});
    span = {std::min(span.start, each.start), std::max(span.end, each.end)};
    all.add(each);
    if (each.role == operation_role::collective) collectives.add(each);
    if (each.kind == command_kind::kernel) kernels.add(each);
    if (is_copy(each.kind)) copies.add(each);
  }
  totals.streams = streams.size();
  totals.span = span.length();
  totals.busy = all.total();
  totals.kernel_busy = kernels.total();
  totals.copy_busy = copies.total();
  totals.collective_busy = collectives.total();
  return totals;
}

}  // namespace

inspection inspect(const trace& source, std::optional<gpu_number> device) {
  inspection found{.whole = totals_of(source, device)};
  for (const auto& [id, card] : source.devices) {
    if (id != device.value_or(id)) continue;
    const device_work work = work_of(source, id);
    found.devices[id] = device || source.devices.size() == 1 ? found.whole : totals_of(source, id);
    found.has_calls |= work.has_calls();
    std::ranges::move(findings_in(work), std::back_inserter(found.findings));
  }
  std::ranges::stable_sort(found.findings, std::greater{}, &finding::cost);
  return found;
}

timeline outline_of(const trace& source, gpu_number device) {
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
