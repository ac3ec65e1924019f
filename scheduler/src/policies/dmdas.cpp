// StarPU's dmdas. Works for task graphs whose data nearly fits, where it keeps the longest
// chain moving. Fails in little memory, since urgency outranks reuse, and on a cycle of buffers, of which the
// least recently used is the next one needed.

#include <algorithm>
#include <map>
#include <tuple>

#include "dovetail/scheduler/detail/placement.hpp"
#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class dmdas final : public policy {
public:
  explicit dmdas(const arguments& given) : evicts_oldest_(given.choice("evict", {"lru", "furthest"}) == 0) {}

  void stage(staging& batch) override {
    queues_.resize(batch.target().device_count());
    for (const task_id id : batch.ready()) enqueue(batch, id);
    while (const auto on = next_device(batch)) {
      batch.turn_to(*on);
      for (const task_id freed : batch.commit(take_best(batch, queues_[*on]))) enqueue(batch, freed);
    }
  }

  std::optional<buffer_id> victim(const staging& batch) override {
    return evicts_oldest_ ? std::optional(batch.evictable().front()) : std::nullopt;
  }

private:
  using urgency = std::pair<std::int64_t, duration>;  // The least is the most urgent.

  struct device_queue {
    std::map<std::pair<urgency, task_id>, duration> tasks;  ///< With the time that each was expected to take.
    duration load{};
  };

  /// A task that becomes ready goes to the device with the least sum of its expected end and its fetches.
  void enqueue(const staging& batch, task_id id) {
    device_id best = 0;
    duration least = duration::max();
    for (device_id on = 0; queues_.size() > 1 && on < queues_.size(); ++on) {
      if (!batch.may_run_on(id, on)) continue;
      const duration cost = batch.free_at(on) + queues_[on].load + time_on(batch.target(), batch[id], on) +
                            batch.fetch_time(id, on);
      if (cost < least) std::tie(least, best) = std::pair(cost, on);
    }
    const duration time = queues_.size() > 1 ? time_on(batch.target(), batch[id], best) : duration{};
    queues_[best].tasks.emplace(
        std::pair(urgency{-std::int64_t{batch[id].priority}, -batch.remaining_path(id)}, id), time);
    queues_[best].load += time;
  }

  /// Of those with tasks, the one that is free first.
  [[nodiscard]] std::optional<device_id> next_device(const staging& batch) const {
    std::optional<device_id> first;
    for (const device_id on : device_ids(queues_.size())) {
      if (!queues_[on].tasks.empty() && (!first || batch.free_at(on) < batch.free_at(*first))) first = on;
    }
    return first;
  }

  /// Of the most urgent, the one that lacks the fewest bytes.
  static task_id take_best(const staging& batch, device_queue& queue) {
    constexpr int most_compared = 256;
    auto best = queue.tasks.begin();
    byte_count least = batch.lacking(best->first.second);
    auto other = std::next(best);
    for (int left = most_compared;
         left > 0 && least.count > 0 && other != queue.tasks.end() && other->first.first == best->first.first;
         --left, ++other) {
      if (batch.lacking(other->first.second) >= least) continue;
      best = other;
      least = batch.lacking(best->first.second);
    }
    queue.load -= best->second;
    return queue.tasks.extract(best).key().second;
  }

  bool evicts_oldest_;
  std::vector<device_queue> queues_;
};

}  // namespace

policy_info dmdas_policy() {
  return {.name = "dmdas",
          .summary = "Of the most urgent ready tasks, the one that lacks the fewest bytes goes next",
          .parameters = {{"evict", "lru", "lru (the least recently used) or furthest (in next use)"}},
          .make = [](const arguments& given) { return std::make_unique<dmdas>(given); }};
}

}  // namespace dovetail::detail
