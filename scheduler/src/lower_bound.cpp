// The longest chain of dependencies, the busiest engine or the link, whichever takes longest. Several devices
// count as that many of the best.

#include <algorithm>
#include <ranges>
#include <utility>

#include "device_pool.hpp"
#include "dovetail/model/internal/program.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "least_traffic.hpp"

namespace dovetail {
namespace {

using detail::operation;
using detail::operation_id;

/// Whether a plan may replace its commands.
bool is_flexible(const task& work) { return (work.divisible || work.cpu_time) && work.waits.empty(); }

class bound_finder {
public:
  /// `best` is the machine if that is plain, and otherwise its `best_device`.
  bound_finder(const workload& work, const machine& best, const machine& all_devices)
      : work_(&work),
        all_devices_(&all_devices),
        graph_(best),
        program_(work, graph_),
        steps_(program_.size()),
        engines_(best.engines.size() + 1),
        pinned_kernels_us_(all_devices.device_count()) {
    const std::vector<duration> known = detail::times_known(work);
    for (task_id id = 0; id < known.size(); ++id) add_task(id, to_us(known[id]));
  }

  [[nodiscard]] double bound_us() && {
    double bound =
        std::max(all_devices_->is_plain() ? by_links_us() : by_shared_links_us(), by_dependencies_us());
    for (engine_work& unit : engines_) bound = std::max(bound, by_engine_us(unit));
    for (const device_id id : device_ids(all_devices_->devices.size()))
      bound = std::max(bound, pinned_kernels_us_[id] / relative_speed(id));
    return bound;
  }

private:
  /// An operation's times, in microseconds.
  struct step {
    double least_time = 0;  ///< All of a flexible task's is put on its last command that an engine runs.
    double load = 0;        ///< On its engine; negative if a plan may replace it.
    double before = 0;      ///< The longest chain that ends at its start,
    double after = 0;       ///< and that begins at its end.
  };

  /// What an engine saves, and the CPU's threads pay, if a task moves to them.
  struct offer {
    double saves = 0;
    double costs = 0;
  };

  struct engine_work {
    double of_task = 0;  ///< The load of the task being added.
    double load = 0;
    std::vector<offer> offers;
    // Of the commands that no plan can replace.
    double first_start = HUGE_VAL;
    double fixed_load = 0;
    double least_left = HUGE_VAL;
  };

  [[nodiscard]] const machine& target() const { return *graph_.parameters; }

  [[nodiscard]] double relative_speed(device_id id) const {
    return all_devices_->devices[id].speed / detail::top_speed(*all_devices_);
  }

  /// How many such engines of the best device the whole machine is worth.
  [[nodiscard]] std::vector<double> engine_counts() const {
    std::vector<double> all(engines_.size(), 1);
    for (std::size_t at = 0; at < target().engines.size() && !all_devices_->devices.empty(); ++at) {
      const std::vector<command_kind>& kinds = target().engines[at].runs;
      if (!detail::is_on_each_device(target().engines[at], *all_devices_)) continue;
      all[at] = 0;
      for (const device_id id : device_ids(all_devices_->devices.size()))
        all[at] += std::ranges::any_of(kinds, is_copy) ? 1 : relative_speed(id);
    }
    return all;
  }

  void add_bytes(const command& what, const operation& lowered) {
    const link_direction& link = link_for(target(), what.kind);
    link_alone_us_.at(lowered.way) += to_us(
        what.rows == 0 && what.pieces == 0 ? lowered.alone - link.latency : link.alone.time_for(what.bytes));
  }

  /// For a command that no plan can move from that device.
  void add_pinned(const command& what, device_id on, double own_load_us) {
    if (what.kind == command_kind::kernel) pinned_kernels_us_[on] += own_load_us;
    const std::optional<detail::route> way = detail::route_of(*all_devices_, what, on);
    if (way && !what.pageable) pinned_bytes_.push_back({*way, is_copy(what.kind) ? what.bytes : what.sends});
  }

  void add_task(task_id id, double known_us) {
    const task& work = work_->tasks[id];
    const bool may_change = is_flexible(work);
    const command* what = work.commands.data();
    std::optional<operation_id> last_on_engine;
    for (const operation_id each : program_.chain_of(id)) {
      const operation& lowered = program_[each];
      const double own_load = load_us(work, *what, lowered);
      const double load = own_load / engine_counts_[lowered.engine];
      if (work.device && !work.cpu_time && !lowered.takes_no_engine)
        add_pinned(*what, *work.device, own_load);
      engines_[lowered.engine].of_task += load;
      steps_[each] = {may_change ? 0 : to_us(lowered.alone), may_change ? -1 : load, known_us};
      if (!lowered.runs_on_host()) last_on_engine = each;
      if (lowered.is_copy() && !lowered.takes_no_engine && !what->pageable && !work.cpu_time)
        add_bytes(*what, lowered);
      ++what;
    }
    if (may_change && last_on_engine) steps_[*last_on_engine].least_time = least_span_us(id);
    for (engine_work& unit : engines_) {
      const double own = std::exchange(unit.of_task, 0);
      unit.load += own;
      if (work.cpu_time && own > 0)
        unit.offers.push_back({own, to_us(*work.cpu_time) / cpu_threads(target())});
    }
  }

  /// The time that a command takes from its engine when that is shared as well as can be: merged copies pay
  /// no latency of their own, small ones take no engine, and a real kernel's blocks leave no wave part empty.
  [[nodiscard]] double load_us(const task& work, const command& what, const operation& lowered) const {
    if (lowered.takes_no_engine) return 0;
    if (lowered.runs_on_host()) return work.thread.value_or(0) == 0 ? to_us(lowered.alone) : 0;
    const engine& rules = *graph_.engines[lowered.engine].rules;
    duration time = lowered.alone;
    double share = what.share;
    if (lowered.is_copy()) {
      const link_direction& link = link_for(target(), what.kind);
      // Its tiles may be small enough to be buffered beforehand, and then move as pinned ones.
      if (work.divisible && what.pageable && link.staged_up_to > byte_count{})
        return std::min(to_us(link.alone.time_for(what.bytes)), to_us(time - link.latency));
      if (work.mergeable || (work.divisible && link.small_up_to > byte_count{})) time -= link.latency;
    } else if (lowered.resource == detail::command_resource::multiprocessors) {
      if (work.use)
        return 1e6 * detail::steps_of(*work.use) / detail::cost_of(*work.use, target()).gpu_per_second;
      if (rules.runs_waves) share = static_cast<double>(lowered.parts) / target().multiprocessors;
      // Run in waves, a kernel that is bound by memory needs no more of the GPU than keeps the memory busy.
      if ((rules.runs_waves || what.waves > 1) && what.memory_bound)
        share = std::min(share, target().saturating_share);
    }
    return to_us(time) * share / rules.slots;
  }

  /// Of the flexible task being added.
  [[nodiscard]] double least_span_us(task_id id) const {
    const task& work = work_->tasks[id];
    double span = 0;
    if (work.divisible) {
      for (const engine_work& unit : std::span(engines_).first(graph_.engines.size()))
        span = std::max(span, unit.of_task);
    } else {
      for (const operation_id each : program_.chain_of(id))
        span += program_[each].runs_on_host() ? 0 : to_us(program_[each].alone);
    }
    if (!work.cpu_time) return span;
    const double cpu = to_us(*work.cpu_time);
    if (!work.divisible || span == 0) return std::min(span, cpu);
    return span * cpu / (cpu + span * cpu_threads(target()));
  }

  /// The longest chain, and each engine's load between the least that must come before it and after it.
  [[nodiscard]] double by_dependencies_us() {
    const std::vector<command_ref> order = detail::topological_order(*work_);
    for (const command_ref ref : std::views::reverse(order)) {
      const operation_id id = program_.id_of(ref);
      for (const operation_id input : program_.inputs_of(id))
        steps_[input].after = std::max(steps_[input].after, steps_[id].least_time + steps_[id].after);
    }
    double bound = 0;
    for (const command_ref ref : order) {
      const operation_id id = program_.id_of(ref);
      step& own = steps_[id];
      for (const operation_id input : program_.inputs_of(id))
        own.before = std::max(own.before, steps_[input].before + steps_[input].least_time);
      bound = std::max(bound, own.before + own.least_time);
      if (own.load < 0) continue;
      engine_work& unit = engines_[program_[id].engine];
      unit.first_start = std::min(unit.first_start, own.before);
      unit.fixed_load += own.load;
      unit.least_left = std::min(unit.least_left, own.after);
    }
    for (const engine_work& unit : engines_) {
      if (unit.fixed_load > 0) bound = std::max(bound, unit.first_start + unit.fixed_load + unit.least_left);
    }
    return bound;
  }

  /// An engine's whole load, less what the CPU can take from it in the same time, best bargains first.
  [[nodiscard]] static double by_engine_us(engine_work& unit) {
    std::ranges::sort(unit.offers, {}, [](offer each) { return each.costs / each.saves; });
    double load = unit.load;
    double cpu = 0;
    for (const offer each : unit.offers) {
      const double taken = std::clamp((load - cpu) / (each.saves + each.costs), 0.0, 1.0);
      load -= taken * each.saves;
      cpu += taken * each.costs;
    }
    return load;
  }

  /// The two directions together, which slow each other. They overlap for as long as they can, if that pays.
  [[nodiscard]] double by_links_us() const {
    const detail::least_traffic buffers = detail::least_traffic_of(*work_, target());
    const auto speed = [](const link_direction& link) {
      return link.rate_duplex({}).bytes_per_second / link.alone.bytes_per_second;
    };
    const double in_us = link_alone_us_[detail::route_in] + buffers.fetches_us;
    const double out_us = link_alone_us_[detail::route_out] + buffers.write_backs_us;
    const double overlap_us = std::min(in_us / speed(target().h2d), out_us / speed(target().d2h));
    return std::max(
        buffers.along_chain_us,
        in_us + out_us - std::max(0.0, speed(target().h2d) + speed(target().d2h) - 1) * overlap_us);
  }

  /// For their buffers, all devices count as one, with a link as fast as all of theirs together.
  [[nodiscard]] double by_shared_links_us() const {
    machine joint = target();
    joint.h2d = {detail::joint_rate(*all_devices_, command_kind::h2d)};
    joint.d2h = {detail::joint_rate(*all_devices_, command_kind::d2h)};
    const detail::least_traffic buffers = detail::least_traffic_of(*work_, joint);
    const auto bytes_in = [](double time_us, const link_direction& link) {
      return time_us / 1e6 * link.alone.bytes_per_second;
    };
    const detail::bytes_each_way all{
        bytes_in(link_alone_us_[detail::route_in], target().h2d) + bytes_in(buffers.fetches_us, joint.h2d),
        bytes_in(link_alone_us_[detail::route_out], target().d2h) +
            bytes_in(buffers.write_backs_us, joint.d2h)};
    // Tiles on several devices shorten a chain.
    const bool has_tiles = std::ranges::any_of(work_->tasks, &task::divisible);
    return std::max(has_tiles ? 0 : buffers.along_chain_us,
                    detail::least_moving_us(*all_devices_, all, pinned_bytes_));
  }

  const workload* work_;
  const machine* all_devices_;
  detail::machine_graph graph_;
  detail::program program_;
  std::vector<step> steps_;           // By operation.
  std::vector<engine_work> engines_;  // The last is the issuing thread.
  std::vector<double> engine_counts_ = engine_counts();
  std::array<double, 2>
      link_alone_us_{};  // By route: its copies of pinned memory that no plan can move to the CPU.
  // Of the tasks that the workload pins to a device.
  std::vector<detail::routed_bytes> pinned_bytes_;
  std::vector<double> pinned_kernels_us_;  // By device.
};

}  // namespace

duration lower_bound(const workload& resolved, const machine& target) {
  if (target.is_plain()) return from_us(bound_finder(resolved, target, target).bound_us());
  const machine best = detail::best_device(target);
  const double speed = detail::top_speed(target);
  return from_us(speed == 1 ? bound_finder(resolved, best, target).bound_us()
                            : bound_finder(detail::at_speed(resolved, speed), best, target).bound_us());
}

}  // namespace dovetail
