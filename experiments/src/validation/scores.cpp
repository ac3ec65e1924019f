#include <algorithm>
#include <numeric>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/validation.hpp"
#include "experiments/src/gpu/link_probe.hpp"
#include "experiments/src/measurement/real_kernel_probe.hpp"
#include "experiments/src/validation/classes.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;

machine as_it_was(machine target, const trial_run& run) {
  if (run.probe_call) target.host = refreshed(target.host, *run.probe_call);
  const detail::link_rates& rates = run.link;
  target.h2d.alone = rates.h2d;
  target.d2h.alone = rates.d2h;
  target.h2d.duplex = rates.h2d_duplex;
  target.d2h.duplex = rates.d2h_duplex;
  return with_queue_orders(with_slower_rows(std::move(target), run.row_slowness),
                           {run.h2d_queue_order, run.d2h_queue_order});
}

double error_of(const scored_run& each) { return error_percent(each.predicted, each.measured); }

error_figures figures_of(std::span<const scored_run> runs, duration scored_run::* prediction) {
  const auto errors = collect(
      runs, [&](const scored_run& each) { return std::abs(error_percent(each.*prediction, each.measured)); });
  return {median(errors), detail::quantile(errors, 0.95)};
}

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

class_score score_class(const validation_record& record, const std::string& name) {
  class_score result{.name = name};
  std::vector<double> correlations;
  std::vector<double> losses;
  for (std::size_t index = 0; index < record.trials.size(); ++index) {
    const trial& drawn = record.trials[index];
    if (drawn.class_name != name) continue;
    ++result.workloads;
    const machine target = machine_of(drawn, record.target);
    for (std::size_t at = 0; at < drawn.runs.size(); ++at) {
      const trial_run& run = drawn.runs[at];
      const schedule planned = schedule_of(drawn, run, record.target);
      const schedule as_run = with_slower_cpu(planned, run.cpu_slowness);
      result.runs.push_back({index, at, result.workloads, run.policy, median(run.repeats),
                             predict(as_run, as_it_was(target, run)).makespan,
                             predict(planned, target).makespan, detail::spread_percent(run.repeats),
                             predicted_spread_percent(as_run, as_it_was(target, run))});
    }
    const auto rivals = std::span<const scored_run>(result.runs).last(drawn.runs.size());
    losses.push_back(error_percent(std::ranges::min(rivals, {}, &scored_run::predicted).measured,
                                   std::ranges::min(rivals, {}, &scored_run::measured).measured));
    if (const auto correlation = detail::rank_correlation(
            collect(rivals, [](const scored_run& each) { return to_us(each.predicted); }),
            collect(rivals, [](const scored_run& each) { return to_us(each.measured); })))
      correlations.push_back(*correlation);
  }
  result.error = figures_of(result.runs, &scored_run::predicted);
  result.unrefreshed_error = figures_of(result.runs, &scored_run::unrefreshed);
  result.bias_percent = median(collect(result.runs, error_of));
  result.noise_percent = median(collect(result.runs, &scored_run::spread_percent));
  result.predicted_noise_percent = median(collect(result.runs, &scored_run::predicted_spread_percent));
  if (!correlations.empty()) result.rank_correlation = mean(correlations);
  result.mean_loss_percent = mean(losses);
  result.worst_loss_percent = std::ranges::max(losses);
  std::ranges::stable_sort(result.runs, {}, [](const scored_run& each) { return -std::abs(error_of(each)); });
  return result;
}

}  // namespace

std::vector<class_score> score(const validation_record& record) {
  std::vector<class_score> scores;
  for (const trial& drawn : record.trials) {
    if (std::ranges::count(scores, drawn.class_name, &class_score::name) == 0)
      scores.push_back(score_class(record, drawn.class_name));
  }
  return scores;
}

}  // namespace dovetail::experiments
