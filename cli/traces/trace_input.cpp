#include "cli/traces/trace_input.hpp"

#include <fmt/format.h>

#include "cli/process/progress.hpp"
#include "cli/views/wrapping.hpp"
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

detail::trace load_trace(const invocation& call) {
  const trace_settings& wanted = call.given().tracing;
  const scoped_stage reading("reading the trace");
  detail::trace source = detail::read_trace(call.given().inputs.front(), wanted.most_bytes);
  const std::string file = detail::printable(source.origin);
  for (const std::string& each : source.notes) call.note(fmt::format("{}: {}", file, each));
  if (wanted.device && !source.devices.contains(*wanted.device))
    throw input_error(
        fmt::format("{}: --device: GPU {} did no work; it has {}", file, *wanted.device, devices_in(source)));
  return source;
}

detail::device_work one_device(const invocation& call, const detail::trace& source) {
  const std::optional<detail::device_id> chosen = call.given().tracing.device;
  if (!chosen && source.devices.size() > 1) {
    throw input_error(fmt::format("{}: it has {}. The model has one, so choose with --device N",
                                  detail::printable(source.origin), devices_in(source)));
  }
  return detail::work_of(source, chosen.value_or(source.devices.begin()->first));
}

std::string draw_trace(const invocation& call, const detail::trace& source, detail::device_id id) {
  const timeline outline = detail::outline_of(source, id);
  const std::array shown{detail::titled_timeline{"traced", &outline}};
  call.page().add_timelines(device_title(source, id), std::array{detail::figure_run{shown[0]}});
  return call.draw(shown);
}

std::string device_title(const detail::trace& source, detail::device_id id) {
  const std::string& name = source.devices.at(id).name;
  return fmt::format("GPU {}{}", id, name.empty() ? "" : " (" + detail::printable(name) + ')');
}

void add_assumptions(report& findings, const std::vector<std::string>& assumptions) {
  if (!assumptions.empty()) findings.text += "\nAssumed:\n";
  for (const std::string& each : assumptions) findings.text += wrapped("  - ", each + '.');
  findings.summary["assumptions"] = assumptions;
}

}  // namespace dovetail::cli
