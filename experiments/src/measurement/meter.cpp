#include <algorithm>
#include <set>
#include <utility>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/validity.hpp"
#include "dovetail/backend/internal/tracer.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/measurement.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "experiments/src/calibration/probe.hpp"
#include "experiments/src/measurement/real_kernel_probe.hpp"

namespace dovetail::experiments {

std::vector<std::string> faults_in(std::span<const measurement> results) {
  std::vector<std::string> faults;
  for (const measurement& each : results) faults.insert(faults.end(), each.faults.begin(), each.faults.end());
  return faults;
}

void fail_on(const std::vector<std::string>& faults) {
  if (faults.empty()) return;
  throw run_error(faults.front() +
                  (faults.size() > 1 ? " (and " + std::to_string(faults.size() - 1) + " more faults)" : ""));
}

namespace {

timeline predict_with_cpu(const schedule& planned, const machine& target, double slowness) {
  return slowness == 1 ? predict(planned, target) : predict(with_slower_cpu(planned, slowness), target);
}

}  // namespace

/// One untraced repeat of one schedule, with what was read just before it.
struct meter::repeat {
  real_kernel_reading kernel;
  double row_slowness = 1;
  queue_orders queues;
  duration measured{};
  duration predicted{};
};

/// One repeat of every schedule, between two readings of the link.
struct meter::round {
  link_reading link;  ///< The reading before.
  std::vector<repeat> repeats;
  double drift = 0;
};

meter::meter(testbed& gpu, machine target, measure_options options)
    : gpu_(&gpu),
      machine_(std::move(target)),
      options_(std::move(options)),
      probe_(std::make_shared<link_probe>(gpu, machine_)) {
  if (options_.repeats == 0 || options_.attempts == 0)
    throw input_error("repeats and attempts must be at least 1");
}

machine meter::as_read(const link_reading& reading) const {
  return options_.refresh ? refreshed(with_fresh_cpu_, reading) : machine_;
}

machine meter::as_read(link_reading reading, const repeat& next) const {
  reading.call = next.kernel.call.value_or(reading.call);
  return options_.refresh ? with_queue_orders(as_read(reading), next.queues) : machine_;
}

void meter::refresh_cpu(std::span<const schedule> drafts) {
  // The probe works all of the machine's threads, so it says nothing on a host that has fewer.
  if (!options_.refresh || cpu_threads(machine_) > gpu_->identity().cpu_threads) return;
  std::set<std::shared_ptr<const kernel_shape>> shapes;
  for (const schedule& draft : drafts) {
    for (const task& each : draft.work.tasks) {
      if (runs_cpu_twin(each)) shapes.insert(each.use->shape);
    }
  }
  machine probed = first_device_of(with_fresh_cpu_);
  for (const auto& shape : shapes) fit_contention(*gpu_, probed, shape);
  with_fresh_cpu_.kernels = std::move(probed.kernels);
}

machine meter::current_machine() const { return as_read(probe_->read(9)); }

std::vector<meter::round> meter::run_rounds(std::span<const loaded_schedule> schedules) const {
  constexpr int warm_ups = 2;
  if (options_.on_repeat) options_.on_repeat(0, options_.repeats);
  std::vector<real_kernel_probe> kernel_probes;
  for (const loaded_schedule& entry : options_.refresh ? schedules : schedules.first(0))
    kernel_probes.emplace_back(*gpu_, with_fresh_cpu_, *entry.planned);
  for (int count = 0; count < warm_ups; ++count) {
    for (const loaded_schedule& entry : schedules) entry.runs->time();
  }
  std::vector<round> rounds;
  std::size_t steady = 0;
  link_reading link = probe_->read(1);
  while (steady < options_.repeats && rounds.size() < options_.attempts * options_.repeats) {
    round& next = rounds.emplace_back(link, std::vector<repeat>(schedules.size()));
    for (std::size_t turn = 0; turn < schedules.size(); ++turn) {
      const std::size_t at = (turn + rounds.size()) % schedules.size();  // Each takes its turn to go first.
      repeat& own = next.repeats[at];
      if (options_.refresh) own.kernel = kernel_probes[at].read();
      own.measured = schedules[at].runs->time().makespan;
      own.queues = schedules[at].runs->last_queue_orders();
    }
    link = probe_->read(1);
    next.drift = drift_percent(next.link, link);
    if (next.drift <= options_.drift_limit_percent) ++steady;
    if (options_.on_repeat && steady > 0) options_.on_repeat(steady, options_.repeats);
  }
  // Only now, so that no time passes between a reading and its runs. Those do not enter into it.
  for (round& each : rounds) {
    for (std::size_t at = 0; repeat & own : each.repeats) {
      const machine current = as_read(each.link, own);
      if (options_.refresh) own.row_slowness = kernel_probes[at].row_slowness(own.kernel, current);
      own.predicted = predict_with_cpu(*schedules[at++].planned, with_slower_rows(current, own.row_slowness),
                                       own.kernel.cpu_slowness)
                          .makespan;
    }
  }
  return rounds;
}

void meter::summarise(std::span<const round> kept, std::size_t entry, const schedule& planned,
                      measurement& result) const {
  result.record.repeats = collect(kept, [&](const round& each) { return each.repeats[entry].measured; });
  std::vector<const round*> by_prediction = collect(kept, [](const round& each) { return &each; });
  std::ranges::sort(by_prediction, {}, [&](const round* each) { return each->repeats[entry].predicted; });
  const round& typical = *by_prediction[kept.size() / 2];
  result.cpu_slowness = typical.repeats[entry].kernel.cpu_slowness;
  result.row_slowness = typical.repeats[entry].row_slowness;
  result.predicted_on =
      with_slower_rows(with_slower_cpu(as_read(typical.link, typical.repeats[entry]), result.cpu_slowness),
                       result.row_slowness);
  result.makespan = detail::median(result.record.repeats);
  result.record.drift_percent = detail::median(collect(kept, &round::drift));
  // The simulator is deterministic, so this is the timeline of the prediction that was made then.
  result.record.predicted = predict_with_cpu(planned, result.predicted_on, result.cpu_slowness);
  result.record.predicted_unrefreshed = predict(planned, machine_).makespan;
}

void meter::add_trace(const loaded_schedule& entry, measurement& result) const {
  if (options_.traced_repeats == 0) {
    result.why_untraced = "no traced repeats were asked for";
    return;
  }
  try {
    std::vector<timeline> runs = entry.runs->trace(options_.traced_repeats);
    for (const timeline& run : runs) {
      std::ranges::move(find_violations(run, entry.planned->work,
                                        detail::machine_seen(*entry.planned, machine_), measured_rules),
                        std::back_inserter(result.faults));
    }
    std::ranges::sort(runs, {}, &timeline::makespan);
    result.traced = std::move(runs[runs.size() / 2]);
  } catch (const detail::tracing_error& error) {
    result.why_untraced = error.what();
  }
}

std::vector<measurement> meter::measure(std::span<const loaded_schedule> schedules) const {
  std::vector<round> rounds = run_rounds(schedules);
  const std::vector<duration> predicted_first = collect(rounds.front().repeats, &repeat::predicted);
  // Which rounds are kept depends on the probes alone, never on how well they were predicted.
  std::ranges::stable_sort(rounds, {}, &round::drift);

  const gpu_identity card = gpu_->identity();
  std::vector<measurement> results(schedules.size());
  for (std::size_t at = 0; at < schedules.size(); ++at) {
    measurement& result = results[at];
    summarise(std::span(rounds).first(options_.repeats), at, *schedules[at].planned, result);
    result.memory = schedules[at].runs->memory();
    add_trace(schedules[at], result);
    if (auto fault = schedules[at].runs->verify(options_.depth))
      result.faults.insert(result.faults.begin(), std::move(*fault));
    result.predicted_first = predicted_first[at];
    result.record.device = card.name;
    result.record.driver = card.driver;
    result.record.discarded = static_cast<std::uint32_t>(rounds.size() - options_.repeats);
    result.record.verified = result.faults.empty();
  }
  return results;
}

std::vector<measurement> meter::measure(std::span<const schedule> schedules) const {
  std::vector<std::unique_ptr<program>> programs;
  return measure(collect(schedules, [&](const schedule& planned) {
    return loaded_schedule{&planned, programs.emplace_back(gpu_->load(planned, machine_)).get()};
  }));
}

}  // namespace dovetail::experiments
