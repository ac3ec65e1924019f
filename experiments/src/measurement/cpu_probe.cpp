#include "experiments/src/measurement/cpu_probe.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

bool runs_cpu_twin(const task& piece) {
  return piece.use && piece.use->step == kernel_step::range &&
         piece.commands.front().kind == command_kind::cpu;
}

duration longest_cpu_command(const timeline& run) {
  duration longest{1};
  for (const timeline_entry& entry : run.entries) {
    if (entry.kind == command_kind::cpu) longest = std::max(longest, entry.length());
  }
  return longest;
}

}  // namespace

cpu_probe::cpu_probe(testbed& gpu, const machine& target, const schedule& planned) : host_(target.host) {
  struct load {
    duration time{};
    const kernel_use* tile = nullptr;
  };
  std::map<std::shared_ptr<const kernel_shape>, load> loads;
  std::set<stream_id> threads;
  for (const task& each : planned.work.tasks) {
    has_copies_ |= std::ranges::any_of(each.commands, is_copy, &command::kind);
    if (!runs_cpu_twin(each)) continue;
    load& own = loads[each.use->shape];
    own = {own.time + each.commands.front().time, &*each.use};
    threads.insert(each.placed.value_or(0));
  }
  if (loads.empty()) return;
  const auto busiest = std::ranges::max_element(loads, {}, [](const auto& each) { return each.second.time; });
  machine roomy = first_device_of(target);
  schedule probe =
      short_cpu_probe(roomy, *busiest->second.tile, static_cast<std::uint32_t>(threads.size()), has_copies_);
  expected_ = longest_cpu_command(predict(probe, roomy));
  runs_ = gpu.load(std::move(probe), std::move(roomy));
  runs_->time();  // A warm-up.
}

cpu_reading cpu_probe::read() const {
  if (!runs_) return {};
  const timeline run = runs_->time();
  return {std::clamp(to_us(longest_cpu_command(run)) / to_us(expected_), 0.01, 100.0),
          has_copies_ ? std::optional(call_time_in(run, host_)) : std::nullopt};
}

schedule with_slower_cpu(schedule planned, double factor) {
  for (task& each : planned.work.tasks) {
    if (runs_cpu_twin(each)) each.commands.front().time = from_us(to_us(each.commands.front().time) * factor);
  }
  return planned;
}

machine with_slower_cpu(machine target, double factor) {
  for (auto& [name, cost] : target.kernels) {
    cost.cpu_fixed = detail::scaled_time(cost.cpu_fixed, factor);
    cost.cpu_per_second = std::max(1.0, cost.cpu_per_second / factor);
    cost.all_cpu_per_second = std::max(1.0, cost.all_cpu_per_second / factor);
  }
  return target;
}

}  // namespace dovetail::experiments
