#include "experiments/src/measurement/real_kernel_probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "dovetail/model/internal/quantity.hpp"
#include "experiments/src/calibration/probe.hpp"

namespace dovetail::experiments {
namespace {

bool has_strided_copy(const task& piece) { return piece.use && piece.commands.back().rows > 0; }

/// The largest CPU tile of the kernel that takes most of the CPU's time; or else a tile with a strided copy;
/// or null.
const kernel_use* tile_to_probe(const workload& work) {
  std::map<std::shared_ptr<const kernel_shape>, duration> cpu_times;
  const kernel_use* busiest = nullptr;
  for (const task& each : work.tasks) {
    if (!runs_cpu_twin(each)) continue;
    const duration time = cpu_times[each.use->shape] += each.commands.front().time;
    if (busiest == nullptr || time > cpu_times[busiest->shape] ||
        (each.use->shape == busiest->shape && each.use->count > busiest->count))
      busiest = &*each.use;
  }
  const auto strided = std::ranges::find_if(work.tasks, has_strided_copy);
  return busiest == nullptr && strided != work.tasks.end() ? &strided->use.value() : busiest;
}

duration longest_cpu_command(const timeline& run) {
  duration longest{1};
  for (const timeline_entry& entry : run.entries) {
    if (entry.kind == command_kind::cpu) longest = std::max(longest, entry.length());
  }
  return longest;
}

std::optional<duration> end_of_last_strided_copy(const timeline& run, const workload& work) {
  std::optional<duration> last;
  for (const timeline_entry& entry : run.entries) {
    if (has_strided_copy(work.tasks[entry.ref.task])) last = std::max(last.value_or(entry.end), entry.end);
  }
  return last;
}

}  // namespace

bool runs_cpu_twin(const task& piece) {
  return piece.use && piece.use->step == kernel_step::range &&
         piece.commands.front().kind == command_kind::cpu;
}

real_kernel_probe::real_kernel_probe(testbed& gpu, const machine& target, const schedule& planned)
    : host_(target.host) {
  const kernel_use* tile = tile_to_probe(planned.work);
  if (tile == nullptr) return;
  std::set<stream_id> threads;
  for (const task& each : planned.work.tasks) {
    has_copies_ |= std::ranges::any_of(each.commands, is_copy, &command::kind);
    if (runs_cpu_twin(each)) threads.insert(each.placed.value_or(0));
  }
  machine roomy = first_device_of(target);
  probe_ = short_real_kernel_run(roomy, *tile, static_cast<std::uint32_t>(threads.size()), has_copies_);
  if (!threads.empty()) expected_on_cpu_ = longest_cpu_command(predict(probe_, roomy));
  runs_ = gpu.load(probe_, std::move(roomy));
  runs_->time();  // A warm-up.
}

real_kernel_reading real_kernel_probe::read() const {
  if (!runs_) return {};
  const timeline run = runs_->time();
  real_kernel_reading reading{.strided_end = end_of_last_strided_copy(run, probe_.work)};
  if (expected_on_cpu_)
    reading.cpu_slowness =
        std::clamp(to_us(longest_cpu_command(run)) / to_us(*expected_on_cpu_), 0.01, 100.0);
  if (has_copies_) reading.call = call_time_in(run, host_);
  return reading;
}

double real_kernel_probe::row_slowness(const real_kernel_reading& reading, const machine& current) const {
  if (!reading.strided_end || current.d2h.row_overheads.empty()) return 1;
  const schedule as_run = with_slower_cpu(probe_, reading.cpu_slowness);
  const machine roomy = first_device_of(current);
  const duration end = *reading.strided_end - current.host.reaction - current.host.poll;
  // A binary search among the sixteenths below 8, for the largest factor that is not too slow.
  constexpr double step = 1.0 / 16;
  double factor = 0;
  for (unsigned steps = 64; steps > 0; steps /= 2) {
    const double larger = factor + steps * step;
    if (end_of_last_strided_copy(predict(as_run, with_slower_rows(roomy, larger)), probe_.work) <= end)
      factor = larger;
  }
  return factor;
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

machine with_slower_rows(machine target, double factor) {
  for (auto& [width, overhead] : target.d2h.row_overheads)
    overhead.count = static_cast<std::uint64_t>(std::llround(static_cast<double>(overhead.count) * factor));
  return target;
}

}  // namespace dovetail::experiments
