#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/validation/classes.hpp"

namespace dovetail::experiments {
namespace {

/// Measures the trial's runs, interleaved, and fills in the results. Returns the faults found.
std::vector<std::string> measure_trial(const meter& instrument, const machine& target, trial& drawn) {
  const std::vector<measurement> results = instrument.measure(
      collect(drawn.runs, [&](const trial_run& run) { return schedule_of(drawn, run, target); }));
  std::vector<std::string> faults;
  for (std::size_t at = 0; at < results.size(); ++at) {
    const link_direction& up = results[at].predicted_on.h2d;
    const link_direction& down = results[at].predicted_on.d2h;
    trial_run& run = drawn.runs[at];
    run.link = {up.alone, down.alone, up.duplex.value_or(up.alone), down.duplex.value_or(down.alone)};
    if (const duration call = results[at].predicted_on.host.probe_call; call > duration{})
      run.probe_call = call;
    run.cpu_slowness = results[at].cpu_slowness;
    run.row_slowness = results[at].row_slowness;
    const machine& read = results[at].predicted_on;
    run.h2d_queue_order = read.engines[engine_for(read, command_kind::h2d)].queue_order;
    run.d2h_queue_order = read.engines[engine_for(read, command_kind::d2h)].queue_order;
    run.repeats = results[at].record.repeats;
    std::vector<std::string> own_faults = results[at].faults;
    if (const auto& used = results[at].memory; used && drawn.memory && used->allocated > *drawn.memory) {
      own_faults.push_back(fmt::format("it took {} of device memory, but the machine has {}",
                                       detail::pretty(used->allocated), detail::pretty(*drawn.memory)));
    }
    for (const std::string& fault : own_faults)
      faults.push_back(fmt::format("{} under {}: {}", drawn.work.origin, run.policy, fault));
  }
  return faults;
}

std::vector<trial> draw_trials(const machine& target, const validation_options& options) {
  const bool has_several = target.device_count() > 1;
  std::vector<bool> is_wanted(class_names.size(), options.classes.empty() && !has_several);
  is_wanted.back() = options.classes.empty() && has_several;
  for (const std::string& name : options.classes)
    is_wanted[detail::choose("class", name, class_names)] = true;
  if (is_wanted.back() && !has_several)
    throw input_error(fmt::format("the class \"devices\" needs several, but machine {} has one",
                                  detail::quote(target.name)));
  std::vector<trial> trials;
  for (std::size_t kind = 0; kind < class_names.size(); ++kind) {
    for (std::size_t number = 0; is_wanted[kind] && number < options.count; ++number)
      trials.push_back(draw_trial(target, options.seed, kind, number));
  }
  return trials;
}

}  // namespace

validation validate(const machine& target, const gpu_opener& open, const validation_options& options,
                    const step_callback& on_step, const progress_callback& on_progress) {
  validation result{{.version = std::string(version()),
                     .seed = options.seed,
                     .target = target,
                     .trials = draw_trials(target, options)}};
  auto& [record, faults] = result;
  const auto gpu = open();
  record.device = gpu->identity().name;
  record.driver = gpu->identity().driver;
  for (std::size_t at = 0; at < record.trials.size(); ++at) {
    // Checking every byte takes far longer than the runs, so a sample gets that.
    constexpr std::size_t thorough_every = 25;
    trial& drawn = record.trials[at];
    if (on_step && at % options.count == 0)
      on_step(fmt::format("measuring {} {} workloads", options.count, drawn.class_name));
    measure_options measuring = options.measuring;
    if (at % options.count % thorough_every != 0) measuring.depth = verification::timed_runs;
    try {
      const meter instrument(*gpu, machine_of(drawn, target), measuring);
      std::ranges::move(measure_trial(instrument, target, drawn), std::back_inserter(faults));
    } catch (const run_error& error) {
      if (at == 0) throw;
      faults.insert(faults.begin(), fmt::format("stopped at {}: {}", drawn.work.origin, error.what()));
      record.trials.resize(at);
    }
    if (on_progress) on_progress(at % options.count + 1, options.count);
  }
  return result;
}

validation_record read_validation(const source_text& saved) {
  validation_record record = detail::parse_validation(saved, built_in_kernels());
  for (trial& drawn : record.trials) drawn.work = resolve(std::move(drawn.work), record.target);
  return record;
}

void keep_classes(validation_record& record, std::span<const std::string> names) {
  if (names.empty()) return;
  std::set<std::string> present;
  for (const trial& drawn : record.trials) present.insert(drawn.class_name);
  const std::vector<std::string_view> known(present.begin(), present.end());
  const auto kept =
      collect(names, [&](const std::string& name) { return known[detail::choose("class", name, known)]; });
  std::erase_if(record.trials,
                [&](const trial& drawn) { return std::ranges::count(kept, drawn.class_name) == 0; });
}

}  // namespace dovetail::experiments
