#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/json_output.hpp"

namespace dovetail {
namespace {

using detail::dump_json;
using detail::json_writer;

std::vector<std::string> json_strings(const std::vector<std::string>& names) {
  std::vector<std::string> strings;
  strings.reserve(names.size());
  for (const std::string& name : names) strings.push_back(dump_json(name));
  return strings;
}

void add_timeline(json_writer& out, const timeline& run) {
  out.add("engines", run.engines);
  out.add("tasks", run.tasks);
  if (!run.sources.empty()) {
    out.begin_object("sources");
    for (const auto& [id, names] : run.sources) out.add(run.tasks[id], names);
    out.end();
  }

  std::vector<std::vector<std::size_t>> after(run.entries.size());
  for (const dependency edge : run.dependencies) after[edge.to].push_back(edge.from);
  const std::vector<std::string> tasks = json_strings(run.tasks);
  const std::vector<std::string> engines = json_strings(run.engines);
  out.begin_list("commands");
  // There may be millions of rows, so each is formatted without a tree.
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    const timeline_entry& entry = run.entries[at];
    out.add_row(fmt::format(R"({{"task":{},"index":{},"kind":"{}","stream":{},"engine":{},"bytes":{},)"
                            R"("issued_us":{},"start_us":{},"end_us":{},"after":[{}]}})",
                            tasks[entry.ref.task], entry.ref.index, name_of(entry.kind),
                            entry.stream == default_stream ? "\"default\"" : fmt::to_string(entry.stream),
                            engines[entry.engine], entry.bytes.count, to_us(entry.issued), to_us(entry.start),
                            to_us(entry.end), fmt::join(after[at], ",")));
  }
  out.end();
}

void add_gpu(json_writer& out, const gpu_record& gpu, duration traced_makespan) {
  std::vector<double> repeats;
  repeats.reserve(gpu.repeats.size());
  for (const duration each : gpu.repeats) repeats.push_back(to_us(each));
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

std::string to_json(const run_record& run) {
  json_writer file;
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
  if (!run.workload_json.empty()) file.add_text("workload", run.workload_json);
  return std::move(file).finish();
}

}  // namespace dovetail
