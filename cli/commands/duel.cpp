#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/progress_bar.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// A loss counts as confirmed if A is the slower in three rounds of four. Each round ran both.
bool add_confirmation(report& findings, const measurement& a, const measurement& b) {
  std::vector<double> ratios(a.record.repeats.size());
  for (std::size_t round = 0; round < a.record.repeats.size(); ++round)
    ratios[round] = to_us(a.record.repeats[round]) / to_us(b.record.repeats[round]);
  const bool is_confirmed = detail::quantile(ratios, 0.25) > 1;
  findings.text += fmt::format(
      "\nOn {}: A takes {} and B {}. That is {:.3f}x, with the middle half of {} rounds from {:.3f}x to "
      "{:.3f}x: {}.\n",
      detail::printable(a.record.device), detail::pretty(a.makespan), detail::pretty(b.makespan),
      detail::median(ratios), ratios.size(), detail::quantile(ratios, 0.25), detail::quantile(ratios, 0.75),
      is_confirmed ? "A loses there too" : "NOT confirmed");
  json object;
  object["device"] = a.record.device;
  object["a_us"] = to_us(a.makespan);
  object["b_us"] = to_us(b.makespan);
  object["ratio"] = detail::median(ratios);
  object["confirmed"] = is_confirmed;
  object["verified"] = a.record.verified && b.record.verified;
  findings.summary["measured"] = std::move(object);
  return is_confirmed;
}

/// In a process of its own, since a new policy may crash on one of so many workloads. The answer's first
/// letter says whether it is the workload, a refusal or a fault.
workload find_worst(const invocation& call, const policy_choice& a, const policy_choice& b,
                    const machine& target) {
  const isolated_result answer = run_isolated(detail::max_time, [&]() -> std::string {
    try {
      progress_bar progress(call.env(), "workloads");
      return 'w' + to_json(worst_workload_for(a, b, target, call.given().duelling, call.given().seed,
                                              progress.callback()));
    } catch (const input_error& error) {
      return std::string("r") + error.what();
    } catch (const std::exception& error) {
      return std::string("f") + error.what();
    }
  });
  if (answer.how != isolated_result::ending::returned) {
    const std::string either =
        fmt::format("while {} or {} ran", detail::quote(a.name), detail::quote(b.name));
    throw run_error(fmt::format("{}, {}; check-policy finds out where",
                                answer.blame.empty() ? either : answer.blame, answer.text));
  }
  const std::string text = answer.text.substr(1);
  if (answer.text.front() == 'r') throw input_error(text);
  if (answer.text.front() == 'f') throw run_error(text);
  return parse_workload({"the duel's workload", text});
}

}  // namespace

void duel_command(const invocation& call) {
  const policy_choice a = call.choose(call.given().policies.at(0));
  const policy_choice b = call.choose(call.given().policies.at(1));
  const machine target = call.chosen_machine();
  const workload worst = find_worst(call, a, b, target);
  call.save(to_json(worst));
  const auto gpu =
      call.given().gpu ? call.open_testbed(target) : nullptr;  // Not before, since it starts threads.

  const problem input = call.problem_of(worst, target);
  const std::array planned{make_schedule(input.work, target, a), make_schedule(input.work, target, b)};
  const std::array predicted{predict(planned[0], target), predict(planned[1], target)};
  const double ratio = to_us(predicted[0].makespan) / to_us(predicted[1].makespan);
  const bool loses = ratio > 1;
  const std::array titles{"A, " + detail::printable(a.name), "B, " + detail::printable(b.name)};
  std::vector<detail::titled_timeline> shown{{titles[0], &predicted.front()}, {titles[1], &predicted.back()}};

  report findings;
  findings.summary["a"] = a.name;
  findings.summary["b"] = b.name;
  findings.summary["a_us"] = to_us(predicted[0].makespan);
  findings.summary["b_us"] = to_us(predicted[1].makespan);
  findings.summary["ratio"] = ratio;
  findings.summary["workload"] = json::parse(to_json(worst));
  findings.text =
      loses ? fmt::format("A takes {:.3f}x as long as B on {} with this workload:\n", ratio,
                          detail::printable(target.name))
            : fmt::format(
                  "A lost to B on none of {} workloads on {}. It came nearest, at {:.3f}x, with this one:\n",
                  call.given().duelling.tries, detail::printable(target.name), ratio);
  findings.text += fmt::format("\n{}\n{}", workload_table(worst), call.draw(shown));

  std::vector<measurement> measured;
  std::vector<std::string> faults;
  if (gpu && loses) {
    measured = meter(*gpu, target, call.given().measuring).measure(planned);
    for (std::size_t at = 0; at < measured.size(); ++at) {
      if (!measured[at].traced.entries.empty())
        shown.push_back({titles.at(at) + ", traced", &measured[at].traced});
      std::ranges::copy(measured[at].faults, std::back_inserter(faults));
    }
    if (shown.size() > 2) findings.text += '\n' + call.draw(std::span(shown).subspan(2));
    if (!add_confirmation(findings, measured[0], measured[1]))
      faults.emplace_back("the GPU does not confirm the loss");
  } else if (gpu) {
    call.note("there is no loss to confirm, so nothing ran on the GPU");
  }
  call.save_trace(shown);
  std::vector<detail::figure_run> figure;
  for (std::size_t at = 0; at < planned.size(); ++at) {
    const detail::explanation_context context{&planned.at(at).work, &target};
    figure.push_back({shown[at], context});
    if (at < measured.size())
      figure.push_back({.drawn = {titles.at(at) + ", traced", &measured[at].traced},
                        .context = context,
                        .marks_divergence = true});
  }
  call.page().add_timelines("A above B", figure);
  call.print(findings.summary, findings.text);
  fail_on(faults);
}

}  // namespace dovetail::cli
