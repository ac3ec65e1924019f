#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/process/progress.hpp"
#include "cli/views/report.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

void add_confirmation(report& findings, const measured_duel& on_gpu) {
  const measurement& a = on_gpu.measured[0];
  const measurement& b = on_gpu.measured[1];
  findings.text += fmt::format(
      "\nOn {}: A takes {} and B {}. That is {:.3f}x, with the middle half of {} rounds from {:.3f}x to "
      "{:.3f}x: {}.\n",
      detail::printable(a.record.device), detail::pretty(a.makespan), detail::pretty(b.makespan),
      on_gpu.median_ratio, a.record.repeats.size(), on_gpu.lower_ratio, on_gpu.upper_ratio,
      on_gpu.is_confirmed() ? "A loses there too" : "NOT confirmed");
  findings.summary["measured"] = {
      {"device", a.record.device},          {"a_us", to_us(a.makespan)},
      {"b_us", to_us(b.makespan)},          {"ratio", on_gpu.median_ratio},
      {"confirmed", on_gpu.is_confirmed()}, {"verified", a.record.verified && b.record.verified}};
}

}  // namespace

void duel_command(const invocation& call) {
  const settings& given = call.given();
  const policy_choice a = call.choose(given.policies.at(0));
  const policy_choice b = call.choose(given.policies.at(1));
  const machine target = call.chosen_machine();
  show_stage("trying workloads");
  const duel_result found = duel(a, b, target, given.duelling, given.seed, show_count);
  call.save(to_json(found.worst));
  const auto gpu = given.gpu ? call.open_testbed(target) : nullptr;  // Not before, since it starts threads.

  const bool loses = found.ratio() > 1;
  const std::array titles{"A, " + call.short_name(a.name), "B, " + call.short_name(b.name)};
  std::vector<detail::titled_timeline> shown{{titles[0], &found.predicted.front()},
                                             {titles[1], &found.predicted.back()}};
  report findings;
  findings.summary = {{"a", a.name},
                      {"b", b.name},
                      {"a_us", to_us(found.predicted[0].makespan)},
                      {"b_us", to_us(found.predicted[1].makespan)},
                      {"ratio", found.ratio()},
                      {"workload", json::parse(to_json(found.worst))}};
  findings.text =
      loses ? fmt::format("A takes {:.3f}x as long as B on {} with this workload:\n", found.ratio(),
                          detail::printable(target.name))
            : fmt::format(
                  "A lost to B on none of {} workloads on {}. It came nearest, at {:.3f}x, with this one:\n",
                  given.duelling.tries, detail::printable(target.name), found.ratio());
  findings.text += "\n" + workload_table(found.worst) + "\n" + call.draw(shown);
  findings.text.set_answer(fmt::format(
      "On the worst workload that was found for it, A ({}) is predicted to take {:.3f}x as long as B ({}).",
      call.short_name(a.name), found.ratio(), call.short_name(b.name)));

  if (gpu && !loses) call.note("there is no loss to confirm, so nothing ran on the GPU");
  const bool measures = gpu && loses;
  const measured_duel on_gpu =
      measures ? measure_duel(found, meter(*gpu, target, given.measuring)) : measured_duel{};
  std::vector<detail::figure_run> figure;
  for (std::size_t at = 0; at < titles.size(); ++at) {
    const detail::explanation_context context{&found.planned.at(at).work, &target};
    figure.push_back({shown[at], context});
    if (!measures) continue;
    const detail::titled_timeline traced{titles.at(at) + ", traced", &on_gpu.measured[at].traced};
    figure.push_back({.drawn = traced, .context = context, .marks_divergence = true});
    if (!on_gpu.measured[at].traced.entries.empty()) shown.push_back(traced);
  }
  if (shown.size() > 2) findings.text += "\n" + call.draw(std::span(shown).subspan(2));
  if (measures) add_confirmation(findings, on_gpu);
  call.save_trace(shown);
  findings.text += heading("Timelines: A above B") + call.figure_of(figure);
  call.print(findings.summary, findings.text);
  std::vector<std::string> faults = faults_in(on_gpu.measured);
  if (measures && !on_gpu.is_confirmed()) faults.emplace_back("the GPU does not confirm the loss");
  fail_on(faults);
}

}  // namespace dovetail::cli
