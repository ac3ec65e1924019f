#include "cli/traces/trace_input.hpp"

#include <fmt/format.h>

#include "cli/process/progress.hpp"
#include "dovetail/analysis/internal/trace_findings.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

std::string devices_in(const detail::trace& source) {
  std::vector<std::string> titles;
  titles.reserve(source.devices.size());
  for (const auto& [id, device] : source.devices) titles.push_back(device_title(source, id));
  return fmt::to_string(fmt::join(titles, ", "));
}

}  // namespace

std::vector<detail::trace> load_traces(const invocation& call) {
  const trace_settings& wanted = call.given().tracing;
  const scoped_stage reading("reading the trace");
  std::vector<detail::trace> sources;
  for (const std::string& path : call.given().inputs) {
    const std::string file = detail::printable(path);
    if (std::ranges::count(call.given().inputs, path) > 1)
      throw input_error(fmt::format("{}: it is given twice", file));
    const detail::trace& source = sources.emplace_back(detail::read_trace(path, wanted.most_bytes));
    for (const std::string& each : source.notes) call.note(fmt::format("{}: {}", file, each));
    if (wanted.device && !source.devices.contains(*wanted.device))
      throw input_error(fmt::format("{}: --device: GPU {} did no work; it has {}", file, *wanted.device,
                                    devices_in(source)));
  }
  return sources;
}

std::string job_title(detail::traced_job job) {
  return job.size() == 1 ? device_title(*job.front().source, job.front().id)
                         : fmt::format("{} GPUs", job.size());
}

void add_devices(report& findings, detail::traced_job job) {
  if (job.size() == 1) return;
  findings.text += "\n";
  for (std::size_t id = 0; const detail::device_work& each : job) {
    findings.text += fmt::format("  Device {} is {} of {}.\n", id++, device_title(*each.source, each.id),
                                 detail::printable(each.source->origin));
    const auto is_collective = [](const detail::traced_launch& launch) {
      return launch->role == detail::operation_role::collective;
    };
    if (each.source != job.front().source && std::ranges::none_of(each.launches, is_collective))
      findings.text += "    It has no collective, so nothing shows that it belongs to the same job.\n";
    findings.summary["gpus"].push_back(
        {{"file", each.source->origin}, {"gpu", each.id}, {"offset_us", to_us(each.offset)}});
  }
}

document draw_trace(const invocation& call, const detail::trace& source, detail::gpu_number id) {
  const timeline outline = detail::outline_of(source, id);
  const std::array shown{detail::titled_timeline{"traced", &outline}};
  return call.draw(shown) + call.figure_of(std::array{detail::figure_run{shown[0]}});
}

std::string device_title(const detail::trace& source, detail::gpu_number id) {
  const std::string& name = source.devices.at(id).name;
  return fmt::format("GPU {}{}", id, name.empty() ? "" : " (" + detail::printable(name) + ')');
}

void add_assumptions(report& findings, const std::vector<std::string>& assumptions) {
  if (!assumptions.empty()) findings.text += heading("What this assumes", "\nAssumed:\n");
  for (const std::string& each : assumptions) findings.text += paragraph("  - ", each + '.');
  findings.summary["assumptions"] = assumptions;
}

}  // namespace dovetail::cli
