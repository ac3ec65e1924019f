#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/json_output.hpp"

namespace dovetail {
namespace {

using detail::dump_json;
using detail::json_writer;

/// There may be millions of rows, so each is formatted without a tree.
void add_commands(json_writer& out, const timeline& run) {
  std::vector<dependency> sorted;
  std::span<const dependency> edges = run.dependencies;
  if (!std::ranges::is_sorted(edges, {}, &dependency::to)) {
    std::ranges::stable_sort(sorted = run.dependencies, {}, &dependency::to);
    edges = sorted;
  }
  std::vector<std::string> engines(run.engines.size());
  std::ranges::transform(run.engines, engines.begin(), [](const auto& name) { return dump_json(name); });
  out.begin_list("commands");
  std::vector<std::size_t> after;
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    const timeline_entry& entry = run.entries[at];
    for (after.clear(); !edges.empty() && edges.front().to == at; edges = edges.subspan(1))
      after.push_back(edges.front().from);
    std::string extras = is_urgent(entry.stream) ? R"(,"urgent_stream":true)" : "";
    if (entry.peer) extras += fmt::format(R"(,"from_device":{})", *entry.peer);
    if (entry.thread) extras += fmt::format(R"(,"issuing_thread":{})", *entry.thread);
    if (const buffer_id copied = run.buffer_copied_by(entry); copied != no_buffer)
      extras += R"(,"buffer":)" + dump_json(run.buffers[copied]);
    out.add_row(fmt::format(
        R"({{"task":{},"index":{},"kind":"{}","device":{},"stream":{},"engine":{},"bytes":{},)"
        R"("issued_us":{},"start_us":{},"end_us":{},"after":[{}]{}}})",
        dump_json(run.tasks[entry.ref.task]), entry.ref.index, entry.peer ? "peer" : name_of(entry.kind),
        entry.device,
        entry.stream == default_stream ? "\"default\"" : fmt::to_string(number_of_stream(entry.stream)),
        engines[entry.engine], entry.bytes.count, to_us(entry.issued), to_us(entry.start), to_us(entry.end),
        fmt::join(after, ","), extras));
  }
  out.end();
}

void add_stays(json_writer& out, const timeline& run) {
  out.begin_list("residency");
  for (const buffer_stay& stay : run.residency) {
    nlohmann::ordered_json row{
        {"buffer", run.buffers[stay.buffer]}, {"device", stay.device},   {"bytes", stay.bytes.count},
        {"from_us", to_us(stay.from)},        {"to_us", to_us(stay.to)}, {"evicted", stay.is_evicted}};
    if (stay.evicted_for != no_buffer) row["evicted_for"] = run.buffers[stay.evicted_for];
    out.add_row(dump_json(row));
  }
  out.end();
}

void add_timeline(json_writer& out, const timeline& run) {
  out.add("engines", run.engines);
  out.add_text("tasks", "[");
  for (std::size_t at = 0; at < run.tasks.size(); ++at)
    out.append((at == 0 ? "" : ",") + dump_json(run.tasks[at]));
  out.append("]");
  if (!run.sources.empty()) {
    out.begin_object("sources");
    for (const auto& [id, names] : run.sources) out.add(run.tasks[id], names);
    out.end();
  }
  std::vector<std::string> rejected(run.rejected.size());
  std::ranges::transform(run.rejected, rejected.begin(), [&](task_id id) { return run.tasks[id]; });
  if (!rejected.empty()) out.add("rejected", rejected);
  add_commands(out, run);
  if (run.buffers.empty()) return;
  out.add("buffers", run.buffers);
  add_stays(out, run);
}

void add_gpu(json_writer& out, const gpu_record& gpu, duration traced_makespan) {
  std::vector<double> repeats(gpu.repeats.size());
  std::ranges::transform(gpu.repeats, repeats.begin(), to_us);
  out.add("device", gpu.device);
  out.add("driver", gpu.driver);
  out.add("verified", gpu.verified);
  out.add("repeats_us", repeats);
  out.add("discarded_repeats", gpu.discarded);
  out.add("drift_percent", gpu.drift_percent);
  out.add("traced_makespan_us", to_us(traced_makespan));

  out.begin_object("prediction");
  out.add("makespan_us", to_us(gpu.predicted.makespan));
  out.add("unrefreshed_makespan_us", to_us(gpu.predicted_unrefreshed));
  add_timeline(out, gpu.predicted);
  out.end();
}

}  // namespace

detail::streamed_text detail::streamed_json(const run_record& run, streamed_text work) {
  return [&run, work = std::move(work)](const text_sink& sink) {
    json_writer file(sink);
    file.add("format", "dovetail-run/1");
    file.add("source", run.source);
    file.add("version", run.version);
    file.add("policy", run.policy);
    file.add("replay", run.replay);
    file.add("seed", run.seed);
    file.add("makespan_us", to_us(run.makespan));
    add_timeline(file, run.commands);
    if (run.gpu) add_gpu(file, *run.gpu, run.commands.makespan);
    if (!run.machine_json.empty()) file.add_text("machine", run.machine_json);
    if (!run.emulated_json.empty()) file.add_text("emulated", run.emulated_json);
    if (work || !run.workload_json.empty()) file.add_text("workload", run.workload_json);
    if (work && run.workload_json.empty()) work([&](std::string_view piece) { file.append(piece); });
    sink(std::move(file).finish());
  };
}

std::string to_json(const run_record& run) { return detail::joined(detail::streamed_json(run)); }

}  // namespace dovetail
