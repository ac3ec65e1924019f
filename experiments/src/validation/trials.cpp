#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/detail/statistics.hpp"
#include "dovetail/experiments/validation.hpp"
#include "experiments/src/validation/classes.hpp"

namespace dovetail::experiments {
namespace {

using detail::median;

machine as_it_was(machine target, const detail::trial_run& run) {
  if (run.probe_call) target.host = refreshed(target.host, *run.probe_call);
  const detail::link_rates& rates = run.link;
  target.h2d.alone = rates.h2d;
  target.d2h.alone = rates.d2h;
  target.h2d.duplex = rates.h2d_duplex;
  target.d2h.duplex = rates.d2h_duplex;
  return target;
}

template <typename Value>
std::vector<double> column(std::span<const outcome> outcomes, Value value) {
  std::vector<double> values(outcomes.size());
  std::ranges::transform(outcomes, values.begin(), value);
  return values;
}

double error_of(const outcome& each) { return error_percent(each.predicted, each.measured); }

error_figures figures_of(std::span<const outcome> outcomes, duration outcome::* prediction) {
  const auto errors = column(outcomes, [&](const outcome& each) {
    return std::abs(error_percent(each.*prediction, each.measured));
  });
  return {median(errors), detail::quantile(errors, 0.95)};
}

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

class_score score_class(const detail::validation_record& record, const std::string& name) {
  class_score result{.name = name};
  std::vector<double> correlations;
  std::vector<double> losses;
  for (const detail::trial& drawn : record.trials) {
    if (drawn.class_name != name) continue;
    ++result.workloads;
    for (const detail::trial_run& run : drawn.runs) {
      const schedule planned = schedule_of(drawn, run, record.target);
      result.outcomes.push_back({&drawn, &run, result.workloads, median(run.repeats),
                                 predict(planned, as_it_was(record.target, run)).makespan,
                                 predict(planned, record.target).makespan});
    }
    const auto rivals = std::span<const outcome>(result.outcomes).last(drawn.runs.size());
    losses.push_back(error_percent(std::ranges::min(rivals, {}, &outcome::predicted).measured,
                                   std::ranges::min(rivals, {}, &outcome::measured).measured));
    if (const auto correlation = detail::rank_correlation(
            column(rivals, [](const outcome& each) { return to_us(each.predicted); }),
            column(rivals, [](const outcome& each) { return to_us(each.measured); })))
      correlations.push_back(*correlation);
  }
  result.error = figures_of(result.outcomes, &outcome::predicted);
  result.unrefreshed_error = figures_of(result.outcomes, &outcome::unrefreshed);
  result.bias_percent = median(column(result.outcomes, error_of));
  result.noise_percent = median(
      column(result.outcomes, [](const outcome& each) { return detail::spread_percent(each.run->repeats); }));
  if (!correlations.empty()) result.rank_correlation = mean(correlations);
  result.mean_loss_percent = mean(losses);
  result.worst_loss_percent = std::ranges::max(losses);
  std::ranges::stable_sort(result.outcomes, {},
                           [](const outcome& each) { return -std::abs(error_of(each)); });
  return result;
}

}  // namespace

std::vector<std::string> measure_trial(const meter& instrument, const machine& target, detail::trial& drawn) {
  std::vector<schedule> rivals;
  rivals.reserve(drawn.runs.size());
  for (const detail::trial_run& run : drawn.runs) rivals.push_back(schedule_of(drawn, run, target));
  const std::vector<measurement> results = instrument.measure(rivals);
  std::vector<std::string> faults;
  for (std::size_t at = 0; at < results.size(); ++at) {
    const link_direction& up = results[at].predicted_on.h2d;
    const link_direction& down = results[at].predicted_on.d2h;
    detail::trial_run& run = drawn.runs[at];
    run.link = {up.alone, down.alone, up.duplex.value_or(up.alone), down.duplex.value_or(down.alone)};
    if (const duration call = results[at].predicted_on.host.probe_call; call > duration{})
      run.probe_call = call;
    run.repeats = results[at].record.repeats;
    for (const std::string& fault : results[at].faults)
      faults.push_back(fmt::format("{} under {}: {}", drawn.work.origin, run.policy, fault));
  }
  return faults;
}

std::vector<class_score> score(const detail::validation_record& record) {
  std::vector<class_score> scores;
  for (const detail::trial& drawn : record.trials) {
    if (std::ranges::count(scores, drawn.class_name, &class_score::name) == 0)
      scores.push_back(score_class(record, drawn.class_name));
  }
  return scores;
}

}  // namespace dovetail::experiments
