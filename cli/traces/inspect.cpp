#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/traces/trace_input.hpp"
#include "cli/views/explanation_parts.hpp"
#include "cli/views/wrapping.hpp"
#include "dovetail/analysis/detail/trace_findings.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::experiments {
namespace {

double percent_of(duration part, duration whole) { return 100 * ratio(part, whole); }

void add_totals(detail::json_block& summary, const detail::trace_totals& totals) {
  summary.add("kernels", fmt::to_string(totals.count(command_kind::kernel)));
  for (const command_kind kind :
       {command_kind::h2d, command_kind::d2h, command_kind::d2d, command_kind::memset}) {
    summary.add(name_of(kind), fmt::to_string(totals.count(kind)));
    summary.add(fmt::format("{}_bytes", name_of(kind)),
                fmt::to_string(totals.bytes.at(static_cast<std::size_t>(kind)).count));
  }
  summary.add("streams", fmt::to_string(totals.streams));
  summary.add("span_us", json_us(totals.span));
  summary.add("busy_us", json_us(totals.busy));
  summary.add("kernel_busy_us", json_us(totals.kernel_busy));
  summary.add("copy_busy_us", json_us(totals.copy_busy));
  summary.add("overlap_us", json_us(totals.hidden));
  summary.add("collectives", fmt::to_string(totals.collectives));
  summary.add("collective_busy_us", json_us(totals.collective_busy));
  summary.add("whole_graphs", fmt::to_string(totals.whole_graphs));
  summary.add("migrations", fmt::to_string(totals.migrations));
}

std::string totals_text(const detail::trace_totals& totals) {
  std::string text = fmt::format("  {} kernel{}", totals.count(command_kind::kernel),
                                 totals.count(command_kind::kernel) == 1 ? "" : "s");
  for (const command_kind kind :
       {command_kind::h2d, command_kind::d2h, command_kind::d2d, command_kind::memset}) {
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

std::string finding_json(const detail::finding& found) {
  detail::json_block culprits("[]");
  for (const detail::culprit& each : found.culprits) {
    culprits.add(fmt::format(R"({{"name":{},"count":{},"cost_us":{},"worst_at_us":{}}})",
                             detail::json_quote(each.name), each.count, json_us(each.cost),
                             json_us(each.worst_at)));
  }
  const detail::finding_words& words = detail::words_for(found.kind);
  detail::json_block block("{}");
  block.add("kind", detail::json_quote(words.key));
  block.add("title", detail::json_quote(words.title));
  block.add("device", fmt::to_string(found.device));
  block.add("cost_us", json_us(found.cost));
  block.add("count", fmt::to_string(found.count));
  block.add("commands", culprits.text());
  block.add("cure", detail::json_quote(words.cure));
  return block.text();
}

std::string findings_text(const std::vector<detail::finding>& all, duration span, bool lists_all) {
  constexpr double least_percent = 0.1;
  std::string text;
  std::size_t listed = 0;
  for (const detail::finding& found : all) {
    if (!lists_all && percent_of(found.cost, span) < least_percent) break;
    const detail::finding_words& words = detail::words_for(found.kind);
    text += fmt::format("\n{:2}. {}: about {}, {:.1f}% of the span\n", ++listed, words.title,
                        detail::pretty(found.cost), percent_of(found.cost, span));
    for (const detail::culprit& each : found.culprits) {
      text += fmt::format("      {} x {}: {}, the worst at {}\n", each.count, detail::printable(each.name),
                          detail::pretty(each.cost), detail::pretty(each.worst_at));
    }
    text += wrapped("    ", words.cure);
  }
  if (all.empty()) return "\nNone of the usual causes costs any time here.\n";
  if (listed < all.size())
    text += fmt::format("\n--all lists {} more, of under {}% each.\n", all.size() - listed, least_percent);
  return text;
}

void save_as_run(const invocation& call, const detail::trace& source) {
  const detail::device_work work = one_device(call, source);
  const detail::traced_program program = detail::program_of(work);
  detail::imported_program imported = detail::to_workload(program);
  run_record run = call.record({.target = program.target, .as_given = std::move(imported.work)}, "in-order",
                               std::move(imported.traced));
  run.source = "import";
  call.save(run);
  call.save_trace(std::array{detail::titled_timeline{"traced", &run.commands}});
}

}  // namespace

void inspect_command(const invocation& call) {
  const detail::trace source = load_trace(call);
  const std::optional<detail::device_id> chosen = call.given().tracing.device;
  if (call.given().output || call.given().trace) save_as_run(call, source);

  const detail::trace_totals whole = detail::totals_of(source, chosen);
  const bool has_several = !chosen && source.devices.size() > 1;
  std::string text = fmt::format("{}: {}\n", detail::printable(source.origin), source.format);
  if (has_several)
    text += fmt::format("\nThe {} GPUs together\n{}", source.devices.size(), totals_text(whole));
  detail::json_block gpus("[]");
  std::vector<detail::finding> ranked;
  bool has_calls = false;
  for (const auto& [id, device] : source.devices) {
    if (id != chosen.value_or(id)) continue;
    const detail::trace_totals totals = has_several ? detail::totals_of(source, id) : whole;
    const detail::device_work work = detail::work_of(source, id);
    const std::vector<detail::finding> found = detail::findings_in(work);
    has_calls |= work.has_calls();
    ranked.insert(ranked.end(), found.begin(), found.end());
    detail::json_block gpu("{}");
    gpu.add("device", fmt::to_string(id));
    gpu.add("name", detail::json_quote(device.name));
    add_totals(gpu, totals);
    gpus.add(gpu.text());
    if (!call.given().wants_text()) continue;
    text += fmt::format("\n{}\n{}\n{}{}", device_title(source, id), totals_text(totals),
                        draw_trace(call, source, id), findings_text(found, totals.span, call.given().all));
  }
  if (!has_calls) {
    text +=
        '\n' +
        wrapped(
            "",
            "The trace has no host calls. So it cannot be known when commands were issued, where the host "
            "synchronised, or whether it kept up; and any wait behind another command is a guess.");
  }

  detail::json_block summary("{}");
  summary.add("format", detail::json_quote(source.format));
  add_totals(summary, whole);
  summary.add("devices", fmt::to_string(has_several ? source.devices.size() : 1));
  summary.add("has_host_calls", fmt::to_string(has_calls));
  summary.add("gpus", gpus.text());
  std::ranges::stable_sort(ranked, std::greater{}, &detail::finding::cost);
  detail::json_block list("[]");
  for (const detail::finding& each : ranked) list.add(finding_json(each));
  summary.add("findings", list.text());
  call.print(summary, text);
}

}  // namespace dovetail::experiments
