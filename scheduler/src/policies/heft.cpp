// Heterogeneous Earliest Finish Time, of Topcuoglu, Hariri and Wu, over the GPU and the CPU's threads.
// Works for graphs whose tasks can run on either side. Fails where the earliest finish of one task costs its
// successors a long copy, and for independent tasks, whose stages it does not match up.

#include <unordered_map>
#include <unordered_set>

#include "dovetail/model/internal/buffers.hpp"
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
    engines_.resize(waiting.target().engines.size() + 1);
    workers_.resize(std::min(threads_, cpu_threads(waiting.target())));
    std::vector<task_id> order = by_upward_rank(waiting, [&](task_id id) { return mean_cost(waiting, id); });
    for (const task_id id : order) {
      assign(waiting, id);
      for (const buffer_access& access : waiting[id].accesses) {
        if (lacks_input(waiting, access, !uses_gpu(waiting[id]))) has_crossed_.insert(access.buffer);
      }
    }
    std::ranges::stable_sort(order, {}, [&](task_id id) { return booked_.at(waiting[id].source).start; });
    waiting.order(std::move(order));
  }

private:
  struct booking {
    duration start{};
    duration end{};
    bool is_on_cpu = false;
  };

  [[nodiscard]] bool may_move(const planner& waiting, task_id id) const {
    return !workers_.empty() && waiting.can_offload(id);
  }

  [[nodiscard]] static duration crossing(const planner& waiting, byte_count bytes, bool to_cpu) {
    return time_alone(waiting.target(),
                      {.kind = to_cpu ? command_kind::d2h : command_kind::h2d, .bytes = bytes});
  }

  /// Over the two sides. Half of all placements make its longest input cross the link.
  [[nodiscard]] duration mean_cost(const planner& waiting, task_id id) const {
    const duration on_gpu = job_for(waiting, id).total();
    if (!may_move(waiting, id)) return on_gpu;
    duration input{};
    for (const data_edge& edge : waiting.data_for(id))
      input = std::max(input, crossing(waiting, edge.bytes, false));
    return (on_gpu + waiting[id].cpu_time.value() + input) / 2;
  }

  /// Whether the task reads the buffer as it was at the start, and that has not come to this side yet.
  [[nodiscard]] bool lacks_input(const planner& waiting, const buffer_access& access, bool on_cpu) const {
    return access.reads() && access.version == 0 &&
           waiting.buffers()[access.buffer].starts_on_device == on_cpu &&
           !has_crossed_.contains(access.buffer);
  }

  [[nodiscard]] duration ready_at(const planner& waiting, task_id id, bool on_cpu) {
    duration ready = waiting[id].arrival;
    for (const buffer_access& access : waiting[id].accesses) {
      if (lacks_input(waiting, access, on_cpu))
        ready += crossing(waiting, waiting.buffers()[access.buffer].size, on_cpu);
    }
    for (const task_id source : waiting[id].after) ready = std::max(ready, booked_[source].end);
    for (const data_edge& edge : waiting.data_for(id)) {
      const booking& sender = booked_[edge.from];
      if (sender.is_on_cpu != on_cpu)
        ready = std::max(ready, sender.end + crossing(waiting, edge.bytes, on_cpu));
    }
    return ready;
  }

  /// Its own chain, each command in the first gap of its engine.
  booking as_given(const planner& waiting, task_id id, bool books) {
    const task& work = waiting[id];
    booking slot{.start = duration::max(), .is_on_cpu = !uses_gpu(work)};
    slot.end = ready_at(waiting, id, slot.is_on_cpu);
    for (const command& each : work.commands) {
      const duration length = time_alone(waiting.target(), each);
      calendar& unit = engines_[engine_for(waiting.target(), each.kind)];
      const duration start = books ? unit.book(slot.end, length) : unit.first_fit(slot.end, length);
      slot = {std::min(slot.start, start), start + length, slot.is_on_cpu};
    }
    return slot;
  }

  void assign(planner& waiting, task_id id) {
    const task_id source = waiting[id].source;
    if (may_move(waiting, id)) {
      const duration ready = ready_at(waiting, id, true);
      const duration length = waiting[id].cpu_time.value();
      const auto worker = std::ranges::min_element(
          workers_, {}, [&](const calendar& each) { return each.first_fit(ready, length); });
      const byte_count needed = memory_with_buffers(waiting[id], waiting.buffers());
      if (needed > waiting.target().memory.value_or(needed) ||
          worker->first_fit(ready, length) + length < as_given(waiting, id, false).end) {
        const duration start = worker->book(ready, length);
        booked_[source] = {start, start + length, true};
        waiting.offload(id, static_cast<std::uint32_t>(worker - workers_.begin()),
                        static_cast<std::uint32_t>(workers_.size()));
        return;
      }
    }
    booked_[source] = as_given(waiting, id, true);
  }

  std::uint32_t threads_ = UINT32_MAX;
  std::vector<calendar> engines_;
  std::vector<calendar> workers_;
  std::unordered_set<buffer_id> has_crossed_;
  std::unordered_map<task_id, booking> booked_;  // By the tasks of the user's workload, over all batches.
};

}  // namespace

policy_info heft_policy() {
  return {
      .name = "heft",
      .summary = "HEFT: by upward rank, each task on the GPU or the CPU thread where it would finish first",
      .parameters = {{"threads", "", "the most CPU threads; unset, all of the machine's"},
                     list_policy::ahead_parameter()},
      .make = [](const arguments& given) { return std::make_unique<heft>(given); }};
}

}  // namespace dovetail::detail
