// The longest chain of dependencies, the busiest engine or the link, whichever takes longest.

#include <algorithm>
#include <array>
#include <ranges>

#include "dovetail/model/internal/program.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail {
namespace {

using detail::operation;
using detail::operation_id;

/// Whether a plan may replace its commands.
bool is_flexible(const task& work) { return (work.divisible || work.cpu_time) && work.waits.empty(); }

std::uint32_t slots_of(const machine& target, engine_id id) {
  return id < target.engines.size() ? target.engines[id].slots : 1;
}

class bound_finder {
public:
  bound_finder(const workload& work, const machine& target)
      : work_(&work), machine_(&target), program_(work, target) {
    loads_us_.reserve(program_.operations().size());
    for (const task& each : work.tasks) {
      for (const command& what : each.commands)
        loads_us_.push_back(load_us(each, what, program_.operations()[loads_us_.size()]));
    }
  }

  /// The longest chain, and each engine's load between the least that must come before it and after it.
  [[nodiscard]] double by_dependencies_us() const {
    const std::vector<command_ref> order = detail::topological_order(*work_);
    const std::vector<duration> known = detail::times_known(*work_);
    const std::vector<double> time = least_times_us();
    std::vector<double> before(time.size());
    std::vector<double> after(time.size());
    double bound = 0;
    for (const command_ref ref : order) {
      const operation_id id = program_.id_of(ref);
      before[id] = to_us(known[ref.task]);
      for (const operation_id input : program_.inputs_of(id))
        before[id] = std::max(before[id], before[input] + time[input]);
      bound = std::max(bound, before[id] + time[id]);
    }
    for (const command_ref ref : std::views::reverse(order)) {
      const operation_id id = program_.id_of(ref);
      for (const operation_id input : program_.inputs_of(id))
        after[input] = std::max(after[input], time[id] + after[id]);
    }

    struct engine_work {
      double first_start = HUGE_VAL;
      double load = 0;
      double least_left = HUGE_VAL;
    };
    std::vector<engine_work> engines(machine_->engines.size() + 1);
    for (const command_ref ref : order) {
      if (is_flexible(work_->tasks[ref.task])) continue;
      const operation_id id = program_.id_of(ref);
      engine_work& unit = engines[program_[id].engine];
      unit = {std::min(unit.first_start, before[id]), unit.load + loads_us_[id],
              std::min(unit.least_left, after[id])};
    }
    for (const engine_work& unit : engines) {
      if (unit.load > 0) bound = std::max(bound, unit.first_start + unit.load + unit.least_left);
    }
    return bound;
  }

  /// An engine's whole load, less what the CPU can take from it in the same time, best bargains first.
  [[nodiscard]] double by_engine_us(engine_id engine) const {
    struct offer {
      double saves = 0;
      double costs = 0;
    };
    std::vector<offer> offers;
    double load = 0;
    for (task_id id = 0; id < work_->tasks.size(); ++id) {
      const double own = load_on_us(engine, id);
      load += own;
      const std::optional<duration>& on_cpu = work_->tasks[id].cpu_time;
      if (own > 0 && on_cpu) offers.push_back({own, to_us(*on_cpu) / cpu_threads(*machine_)});
    }
    std::ranges::sort(offers, {}, [](offer each) { return each.costs / each.saves; });
    double cpu = 0;
    for (const offer each : offers) {
      const double taken = std::clamp((load - cpu) / (each.saves + each.costs), 0.0, 1.0);
      load -= taken * each.saves;
      cpu += taken * each.costs;
    }
    return load;
  }

private:
  /// Run in waves, a kernel that is bound by memory needs no more of the GPU than keeps the memory busy.
  [[nodiscard]] double least_share(const command& what, const operation& lowered) const {
    if (what.kind != command_kind::kernel || !machine_->engines[lowered.engine].runs_waves) return what.share;
    const double share = static_cast<double>(lowered.parts) / machine_->multiprocessors;
    return what.memory_bound ? std::min(share, machine_->saturating_share) : share;
  }

  /// The time that a command takes from its engine when that is shared as well as can be: merged copies pay
  /// no latency of their own, small ones take no engine, and a real kernel's blocks leave no wave part empty.
  [[nodiscard]] double load_us(const task& work, const command& what, const operation& lowered) const {
    if (work.use && what.kind == command_kind::kernel)
      return 1e6 * detail::steps_of(*work.use) / detail::cost_of(*work.use, *machine_).gpu_per_second;
    duration saved{};
    if (is_copy(what.kind)) {
      const link_direction& link = link_for(*machine_, what.kind);
      if (lowered.is_small) return 0;
      // Its tiles may be small enough to be buffered beforehand, and then move as pinned ones.
      if (work.divisible && what.pageable && link.staged_up_to > byte_count{})
        return std::min(to_us(link.alone.time_for(what.bytes)), to_us(lowered.alone - link.latency));
      if (work.mergeable || (work.divisible && link.small_up_to > byte_count{})) saved = link.latency;
    }
    return to_us(lowered.alone - saved) * least_share(what, lowered) / slots_of(*machine_, lowered.engine);
  }

  [[nodiscard]] double load_on_us(engine_id engine, task_id task) const {
    double sum = 0;
    for (const operation_id id : program_.chain_of(task))
      sum += program_[id].engine == engine ? loads_us_[id] : 0;
    return sum;
  }

  [[nodiscard]] double least_span_us(task_id id) const {
    const task& work = work_->tasks[id];
    double span = 0;
    if (work.divisible) {
      for (std::size_t engine = 0; engine < machine_->engines.size(); ++engine)
        span = std::max(span, load_on_us(static_cast<engine_id>(engine), id));
    } else {
      for (const operation_id each : program_.chain_of(id))
        span += runs_on_host(program_[each].kind) ? 0 : to_us(program_[each].alone);
    }
    if (!work.cpu_time) return span;
    const double cpu = to_us(*work.cpu_time);
    if (!work.divisible || span == 0) return std::min(span, cpu);
    return span * cpu / (cpu + span * cpu_threads(*machine_));
  }

  /// Each command's least time. All of a flexible task's is put on its last command that an engine runs.
  [[nodiscard]] std::vector<double> least_times_us() const {
    std::vector<double> times(program_.operations().size());
    for (task_id id = 0; id < work_->tasks.size(); ++id) {
      const bool may_change = is_flexible(work_->tasks[id]);
      std::optional<operation_id> last;
      for (const operation_id each : program_.chain_of(id)) {
        if (!runs_on_host(program_[each].kind)) last = each;
        if (!may_change) times[each] = to_us(program_[each].alone);
      }
      if (may_change && last) times[*last] = least_span_us(id);
    }
    return times;
  }

  const workload* work_;
  const machine* machine_;
  detail::program program_;
  std::vector<double> loads_us_;  // By operation.
};

/// The two directions together, which slow each other. They overlap for as long as they can, if that pays.
double link_load_us(const workload& work, const machine& target) {
  std::array<double, 2> alone_us{};
  for (const task& each : work.tasks) {
    if (each.cpu_time) continue;
    for (const command& what : each.commands) {
      if (!is_copy(what.kind) || what.pageable) continue;
      const link_direction& link = link_for(target, what.kind);
      if (!link.is_small(what))
        alone_us.at(what.kind == command_kind::h2d ? 0 : 1) += to_us(link.alone.time_for(what.bytes));
    }
  }
  const auto speed = [](const link_direction& link) {
    return link.rate_duplex({}).bytes_per_second / link.alone.bytes_per_second;
  };
  const double in = speed(target.h2d);
  const double out = speed(target.d2h);
  const double overlap_us = std::min(alone_us[0] / in, alone_us[1] / out);
  return alone_us[0] + alone_us[1] - std::max(0.0, in + out - 1) * overlap_us;
}

}  // namespace

duration lower_bound(const workload& resolved, const machine& target) {
  const bound_finder finder(resolved, target);
  double bound = std::max(link_load_us(resolved, target), finder.by_dependencies_us());
  for (std::size_t engine = 0; engine <= target.engines.size(); ++engine)
    bound = std::max(bound, finder.by_engine_us(static_cast<engine_id>(engine)));
  return from_us(bound);
}

}  // namespace dovetail
