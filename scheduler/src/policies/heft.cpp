// Heterogeneous Earliest Finish Time, of Topcuoglu, Hariri and Wu, over the GPUs and the CPU's threads.
// Works for graphs whose tasks can run on either side. Fails where the earliest finish of one task costs its
// successors a long copy, and for independent tasks, whose stages it does not match up.

#include <set>
#include <unordered_map>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "ordering/calendar.hpp"
#include "ordering/flow_shop.hpp"
#include "ordering/ranks.hpp"
#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"

namespace dovetail::detail {
namespace {

class heft final : public list_policy {
public:
  explicit heft(const arguments& given) : list_policy(given) {
    if (given.has("threads")) threads_ = static_cast<std::uint32_t>(given.integer("threads", 0, 4'096));
  }

  void plan(planner& waiting) override {
    engine_of_.emplace(waiting.target());
    engines_.resize(engine_of_->size());
    workers_.resize(std::min(threads_, cpu_threads(waiting.target())));
    std::vector<task_id> order = by_upward_rank(waiting, [&](task_id id) { return mean_cost(waiting, id); });
    for (const task_id id : order) {
      assign(waiting, id);
      const place where = booked_.at(waiting[id].source).where;
      for (const buffer_access& access : waiting[id].accesses) {
        if (lacks_input(waiting, access, where)) has_crossed_.emplace(access.buffer, where);
      }
    }
    std::ranges::stable_sort(order, {}, [&](task_id id) { return booked_.at(waiting[id].source).start; });
    waiting.order(std::move(order));
  }

private:
  using place = std::optional<device_id>;  // Unset for the CPU.

  struct booking {
    duration start{};
    duration end = duration::max();
    place where;
  };

  [[nodiscard]] bool may_move(const planner& waiting, task_id id) const {
    return !workers_.empty() && waiting.can_offload(id);
  }

  /// Over the two sides. Half of all placements make its longest input cross the link, and among n devices
  /// all but one in n make it come from another.
  [[nodiscard]] duration mean_cost(const planner& waiting, task_id id) const {
    const machine& target = waiting.target();
    byte_count input;
    for (const data_edge& edge : waiting.data_for(id)) input = std::max(input, edge.bytes);
    const auto crossing = [&](place from) {
      return input.count > 0 ? time_between(target, input, from, 0) : duration{};
    };
    const auto devices = static_cast<std::int64_t>(target.device_count());
    duration on_gpu = job_for(waiting, id).total();
    if (devices > 1) on_gpu += crossing(1) * (devices - 1) / devices;
    return may_move(waiting, id) ? (on_gpu + waiting[id].cpu_time.value() + crossing({})) / 2 : on_gpu;
  }

  [[nodiscard]] static place origin_of(const buffer& data) {
    return data.starts_on_device ? place(data.device) : place();
  }

  /// Whether the task reads the buffer as it was at the start, and that has not come to this place yet.
  [[nodiscard]] bool lacks_input(const planner& waiting, const buffer_access& access, place where) const {
    return access.reads() && access.version == 0 && origin_of(waiting.buffers()[access.buffer]) != where &&
           !has_crossed_.contains({access.buffer, where});
  }

  [[nodiscard]] duration ready_at(const planner& waiting, task_id id, place where) const {
    duration ready = waiting[id].arrival;
    for (const buffer_access& access : waiting[id].accesses) {
      const buffer& data = waiting.buffers()[access.buffer];
      if (lacks_input(waiting, access, where))
        ready += time_between(waiting.target(), data.size, origin_of(data), where);
    }
    // Tasks that wait for each other in a ring may not be booked yet.
    const auto booking_of = [&](task_id source) {
      const auto found = booked_.find(source);
      return found != booked_.end() ? found->second : booking{.end = {}, .where = 0};
    };
    for (const task_id source : waiting[id].after) ready = std::max(ready, booking_of(source).end);
    for (const data_edge& edge : waiting.data_for(id)) {
      const booking sender = booking_of(edge.from);
      if (sender.where != where)
        ready = std::max(ready, sender.end + time_between(waiting.target(), edge.bytes, sender.where, where));
    }
    return ready;
  }

  /// Its own chain, each command in the first gap of its engine.
  booking as_given(const planner& waiting, task_id id, device_id on, bool books) {
    const task& work = waiting[id];
    booking slot{.start = duration::max(), .where = uses_gpu(work) ? place(on) : place()};
    slot.end = ready_at(waiting, id, slot.where);
    for (const command& each : work.commands) {
      const duration length = time_alone(waiting.target(), each, on);
      calendar& unit = engines_[engine_of_.value().on(on, each.kind)];
      const duration start = books ? unit.book(slot.end, length) : unit.first_fit(slot.end, length);
      slot = {std::min(slot.start, start), start + length, slot.where};
    }
    return slot;
  }

  /// It never ends if it fits on no device.
  booking on_best_device(const planner& waiting, task_id id) {
    const byte_count needed = memory_with_buffers(waiting[id], waiting.buffers());
    booking best;
    for (const device_id on : device_ids(waiting.target().device_count())) {
      if (!waiting.can_place_on(id, on) || !fits_on(waiting.target(), needed, on)) continue;
      if (const booking slot = as_given(waiting, id, on, false); slot.end < best.end) best = slot;
    }
    return best;
  }

  void assign(planner& waiting, task_id id) {
    const task_id source = waiting[id].source;
    const bool has_several = waiting.target().device_count() > 1;
    const booking on_gpu = has_several || may_move(waiting, id) ? on_best_device(waiting, id) : booking{};
    if (may_move(waiting, id)) {
      const duration ready = ready_at(waiting, id, {});
      const duration length = waiting[id].cpu_time.value();
      const auto worker = std::ranges::min_element(
          workers_, {}, [&](const calendar& each) { return each.first_fit(ready, length); });
      if (worker->first_fit(ready, length) + length < on_gpu.end) {
        const duration start = worker->book(ready, length);
        booked_[source] = {start, start + length};
        waiting.offload(id, static_cast<std::uint32_t>(worker - workers_.begin()),
                        static_cast<std::uint32_t>(workers_.size()));
        return;
      }
    }
    if (has_several && on_gpu.where) waiting.place_on(id, *on_gpu.where);
    booked_[source] = as_given(waiting, id, on_gpu.where.value_or(0), true);
  }

  std::uint32_t threads_ = UINT32_MAX;
  std::optional<engine_table> engine_of_;
  std::vector<calendar> engines_;
  std::vector<calendar> workers_;
  std::set<std::pair<buffer_id, place>> has_crossed_;
  std::unordered_map<task_id, booking> booked_;  // By the tasks of the user's workload, over all batches.
};

}  // namespace

policy_info heft_policy() {
  return {.name = "heft",
          .summary =
              "HEFT: by upward rank, each task on the device or the CPU thread where it would finish first",
          .parameters = {{"threads", "", "the most CPU threads; unset, all of the machine's"},
                         list_policy::ahead_parameter()},
          .make = [](const arguments& given) { return std::make_unique<heft>(given); }};
}

}  // namespace dovetail::detail
