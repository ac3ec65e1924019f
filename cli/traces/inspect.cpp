#include <fmt/format.h>

#include "cli/traces/trace_input.hpp"
#include "dovetail/analysis/internal/trace_findings.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

constexpr std::array moving_kinds{command_kind::h2d, command_kind::d2h, command_kind::d2d,
                                  command_kind::memset};

double percent_of(duration part, duration whole) { return 100 * ratio(part, whole); }

void add_totals(json& summary, const detail::trace_totals& totals) {
  summary["kernels"] = totals.count(command_kind::kernel);
  for (const command_kind kind : moving_kinds) {
    summary[std::string(name_of(kind))] = totals.count(kind);
    summary[fmt::format("{}_bytes", name_of(kind))] = totals.bytes.at(static_cast<std::size_t>(kind)).count;
  }
  summary["streams"] = totals.streams;
  summary["span_us"] = to_us(totals.span);
  summary["busy_us"] = to_us(totals.busy);
  summary["kernel_busy_us"] = to_us(totals.kernel_busy);
  summary["copy_busy_us"] = to_us(totals.copy_busy);
  summary["overlap_us"] = to_us(totals.hidden);
  summary["collectives"] = totals.collectives;
  summary["collective_busy_us"] = to_us(totals.collective_busy);
  summary["whole_graphs"] = totals.whole_graphs;
  summary["migrations"] = totals.migrations;
}

std::string totals_text(const detail::trace_totals& totals) {
  std::string text = fmt::format("  {} kernel{}", totals.count(command_kind::kernel),
                                 totals.count(command_kind::kernel) == 1 ? "" : "s");
  for (const command_kind kind : moving_kinds) {
    const byte_count bytes = totals.bytes.at(static_cast<std::size_t>(kind));
    if (totals.count(kind) > 0)
      text += fmt::format(", {} {}{}", totals.count(kind), name_of(kind),
                          bytes.count == 0 ? "" : " (" + detail::pretty(bytes) + ')');
  }
  const auto share = [&](duration part) {
    return fmt::format("{} ({:.0f}%)", detail::pretty(part), percent_of(part, totals.span));
  };
  text += fmt::format(", on {} stream{}\n  span {}; busy {}; kernels {}; copies {}\n", totals.streams,
                      totals.streams == 1 ? "" : "s", detail::pretty(totals.span), share(totals.busy),
                      share(totals.kernel_busy), share(totals.copy_busy));
  if (totals.copy_busy > duration{})
    text +=
        fmt::format("  kernels hide {:.0f}% of the copying\n", percent_of(totals.hidden, totals.copy_busy));
  if (totals.collectives > 0)
    text += fmt::format("  collectives among the kernels: {}, in {}\n", totals.collectives,
                        share(totals.collective_busy));
  if (totals.whole_graphs > 0)
    text += fmt::format("  CUDA graphs that were traced as wholes, and count as one kernel each: {}\n",
                        totals.whole_graphs);
  if (totals.migrations > 0)
    text += fmt::format("  migrations of unified memory among the copies, which no kernel hides: {}\n",
                        totals.migrations);
  return text;
}

json finding_json(const detail::finding& found) {
  json culprits = json::array();
  for (const detail::culprit& each : found.culprits) {
    culprits.push_back({{"name", each.name},
                        {"count", each.count},
                        {"cost_us", to_us(each.cost)},
                        {"worst_at_us", to_us(each.worst_at)}});
  }
  const detail::finding_words& words = detail::words_for(found.kind);
  return {{"kind", words.key},      {"title", words.title},
          {"device", found.device}, {"cost_us", to_us(found.cost)},
          {"count", found.count},   {"commands", std::move(culprits)},
          {"cure", words.cure}};
}

document findings_text(const std::vector<detail::finding>& all, duration span, bool lists_all) {
  constexpr double least_percent = 0.1;
  document text;
  std::size_t listed = 0;
  for (const detail::finding& found : all) {
    if (!lists_all && percent_of(found.cost, span) < least_percent) break;
    const detail::finding_words& words = detail::words_for(found.kind);
    const std::string title = fmt::format("{:2}. {}: about {}, {:.1f}% of the span", ++listed, words.title,
                                          detail::pretty(found.cost), percent_of(found.cost, span));
    text += subheading(title, fmt::format("\n{}\n", title));
    std::string lines;
    table culprits({"command", "count", "cost", "the worst at"}, 1);
    for (const detail::culprit& each : found.culprits) {
      lines += fmt::format("      {} x {}: {}, the worst at {}\n", each.count, detail::printable(each.name),
                           detail::pretty(each.cost), detail::pretty(each.worst_at));
      culprits.add(
          {each.name, std::to_string(each.count), detail::pretty(each.cost), detail::pretty(each.worst_at)});
    }
    if (!lines.empty()) text += either(lines, document(culprits));
    text += paragraph("    ", words.cure);
  }
  if (all.empty()) return "\nNone of the usual causes costs any time here.\n";
  if (listed < all.size())
    text += fmt::format("\n--all lists {} more, of under {}% each.\n", all.size() - listed, least_percent);
  return text;
}

std::string inspection_answer(const detail::inspection& found) {
  const std::string busy = fmt::format(
      "{} busy for {:.0f}% of the trace's {}.", found.devices.size() > 1 ? "Some GPU is" : "The GPU is",
      percent_of(found.whole.busy, found.whole.span), detail::pretty(found.whole.span));
  if (found.findings.empty()) return busy + " None of the usual causes costs any time.";
  const detail::finding& worst = *std::ranges::max_element(found.findings, {}, &detail::finding::cost);
  return fmt::format("{} The largest loss, of about {}, is this: {}.", busy, detail::pretty(worst.cost),
                     detail::words_for(worst.kind).title);
}

document inspection_text(const invocation& call, const detail::trace& source,
                         const detail::inspection& found) {
  document text = fmt::format("{}: {}\n", detail::printable(source.origin), source.format);
  text.set_answer(inspection_answer(found));
  if (found.devices.size() > 1) {
    const std::string title = fmt::format("The {} GPUs together", found.devices.size());
    text += heading(title, fmt::format("\n{}\n", title)) + totals_text(found.whole);
  }
  for (const auto& [id, totals] : found.devices) {
    std::vector<detail::finding> own = found.findings;
    std::erase_if(own, [device = id](const detail::finding& each) { return each.device != device; });
    const std::string title = device_title(source, id);
    text += heading(title, fmt::format("\n{}\n", title)) + totals_text(totals) + "\n" +
            draw_trace(call, source, id) + findings_text(own, totals.span, call.given().all);
  }
  if (found.has_calls) return text;
  return text + "\n" +
         paragraph(
             "",
             "The trace has no host calls. So it cannot be known when commands were issued, where the host "
             "synchronised, or whether it kept up; and any wait behind another command is a guess.");
}

json inspection_json(const detail::trace& source, const detail::inspection& found) {
  json summary{{"format", source.format}};
  add_totals(summary, found.whole);
  summary["devices"] = found.devices.size();
  summary["has_host_calls"] = found.has_calls;
  for (const auto& [id, totals] : found.devices)
    add_totals(summary["gpus"].emplace_back(json{{"device", id}, {"name", source.devices.at(id).name}}),
               totals);
  json& list = summary["findings"] = json::array();
  for (const detail::finding& each : found.findings) list.push_back(finding_json(each));
  return summary;
}

void save_as_run(const invocation& call, const detail::trace& source) {
  const std::vector<detail::device_work> job = detail::job_of({&source, 1}, call.given().tracing.device);
  detail::imported_program imported = detail::to_workload(detail::programs_of(job));
  const problem input{.target = imported.target, .as_given = detail::streamed_json(imported.work)};
  run_record run = call.record(input, "in-order", std::move(imported.traced));
  run.source = "import";
  call.save(run, input);
  call.save_trace(std::array{detail::titled_timeline{"traced", &run.commands}});
}

}  // namespace

void inspect_command(const invocation& call) {
  const detail::trace source = std::move(load_traces(call).front());
  if (call.given().output || call.given().trace) save_as_run(call, source);
  const detail::inspection found = detail::inspect(source, call.given().tracing.device);
  call.print(inspection_json(source, found),
             call.given().wants_text() ? inspection_text(call, source, found) : "");
}

}  // namespace dovetail::cli
