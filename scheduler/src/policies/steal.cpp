// Work stealing: each device has a queue, and one that runs out of work takes from the back of the longest.
// Works for many tasks of unknown length on several devices, since it needs no estimate of any. Fails where
// data decides the time, since a thief takes no account of what it must fetch.

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>
#include <vector>

#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class task_queues {
public:
  void add(device_id to, task_id id) {
    queues_.resize(std::max<std::size_t>(queues_.size(), to + 1));
    queues_[to].push_back(id);
  }

  [[nodiscard]] bool empty() const { return std::ranges::all_of(queues_, &std::deque<task_id>::empty); }

  /// The first that `suits` of the device's own, or else the last of the longest queue that has one.
  template <typename Suits>
  std::optional<task_id> take(device_id taker, Suits suits) {
    queues_.resize(std::max<std::size_t>(queues_.size(), taker + 1));
    if (const auto own = take_from(queues_[taker], false, suits)) return own;
    std::vector<std::deque<task_id>*> victims;
    victims.reserve(queues_.size());
    for (std::deque<task_id>& each : queues_) victims.push_back(&each);
    std::ranges::stable_sort(victims, std::greater<>(), &std::deque<task_id>::size);
    for (std::deque<task_id>* each : victims) {
      if (const auto stolen = take_from(*each, true, suits)) return stolen;
    }
    return std::nullopt;
  }

  void remove(task_id id) {
    for (std::deque<task_id>& each : queues_) std::erase(each, id);
  }

private:
  /// It looks only so far from the front, behind which tasks mostly wait for others.
  template <typename Suits>
  static std::optional<task_id> take_from(std::deque<task_id>& queue, bool is_stolen, Suits suits) {
    const std::ptrdiff_t seen = std::min<std::ptrdiff_t>(std::ssize(queue), 64);
    for (std::ptrdiff_t step = 0; step < seen; ++step) {
      const auto place = queue.begin() + (is_stolen ? seen - 1 - step : step);
      if (const task_id id = *place; suits(id)) {
        queue.erase(place);
        return id;
      }
    }
    return std::nullopt;
  }

  std::vector<std::deque<task_id>> queues_;
};

class steal final : public policy {
public:
  /// Buffers tie a task to its device before the run, so the stealing is played through on the staging's
  /// estimates. A task goes into the queue of the device that made it ready.
  void stage(staging& batch) override {
    const std::size_t devices = batch.target().device_count();
    if (devices == 1) return;
    task_queues ready;
    for (std::size_t at = 0; const task_id id : batch.ready())
      ready.add(static_cast<device_id>(at++ * devices / batch.ready().size()), id);
    std::vector<device_id> in_turn(devices);
    std::iota(in_turn.begin(), in_turn.end(), device_id{0});
    while (!ready.empty()) {
      std::ranges::stable_sort(in_turn, {}, [&](device_id on) { return batch.free_at(on); });
      for (const device_id on : in_turn) {
        const auto next = ready.take(on, [&](task_id id) { return batch.may_run_on(id, on); });
        if (!next) continue;
        batch.turn_to(on);
        for (const task_id freed : batch.commit(*next)) ready.add(on, freed);
        break;
      }
    }
  }

  void dispatch(dispatch_view& view) override {
    const std::size_t devices = view.target().device_count();
    for (const task_id id : view.arrived()) {
      if (devices == 1 || view.pending(id)->device) {
        placed_.push_back(id);
      } else {
        waiting_.add(static_cast<device_id>(id % devices), id);
      }
    }
    if (waiting_.empty()) return policy::dispatch(view);
    std::erase_if(placed_, [&](task_id id) { return issue_chain(view, id); });
    for (bool has_taken = true; std::exchange(has_taken, false);) {
      for (const device_id on : device_ids(devices)) has_taken |= is_hungry(view, on) && take_task(view, on);
    }
    for (std::optional<ready_command> next; view.in_flight() == 0 && (next = view.first_ready());) {
      waiting_.remove(next->ref.task);
      if (!issue_chain(view, next->ref.task)) placed_.push_back(next->ref.task);
    }
  }

private:
  /// Gives whether all of the task has been issued.
  static bool issue_chain(dispatch_view& view, task_id id) {
    while (const auto next = view.ready_in(id)) view.issue(*next, view.lane(*next));
    return view.pending(id) == nullptr;
  }

  /// A device takes a task ahead, so that its input comes up while the kernel before runs.
  static bool is_hungry(const dispatch_view& view, device_id on) {
    const auto in_flight = [&](command_kind kind) {
      return view.in_flight_on_engine(engine_for(view.target(), kind), on);
    };
    return in_flight(command_kind::h2d) < 2 && in_flight(command_kind::kernel) < 2 &&
           in_flight(command_kind::d2h) < 3;
  }

  bool take_task(dispatch_view& view, device_id on) {
    const auto taken = waiting_.take(on, [&](task_id id) {
      if (view.can_place_on(id, on)) view.place_on(id, on);
      const auto next = view.ready_in(id);
      return next && next->device == on && view.inputs_finished(*next);
    });
    if (taken && !issue_chain(view, *taken)) placed_.push_back(*taken);
    return taken.has_value();
  }

  task_queues waiting_;
  std::vector<task_id> placed_;  // With commands left to issue.
};

}  // namespace

policy_info steal_policy() {
  return {.name = "steal",
          .summary = "Work stealing: a device that runs out of tasks takes one from the longest queue",
          .make = [](const arguments& /*given*/) { return std::make_unique<steal>(); }};
}

}  // namespace dovetail::detail
