// StarPU's dmdas on one device. Works for task graphs whose data nearly fits, where it keeps the longest
// chain moving. Fails in little memory, since urgency outranks reuse, and on a cycle of buffers, of which the
// least recently used is the next one needed.

#include <algorithm>
#include <set>

#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class dmdas final : public policy {
public:
  explicit dmdas(const arguments& given) : evicts_oldest_(given.choice("evict", {"lru", "furthest"}) == 0) {}

  void stage(staging& batch) override {
    constexpr int most_compared = 256;
    std::set<std::pair<urgency, task_id>> queue;
    const auto enqueue = [&](task_id id) {
      queue.emplace(urgency{-std::int64_t{batch[id].priority}, -batch.remaining_path(id)}, id);
    };
    std::ranges::for_each(batch.ready(), enqueue);
    while (!queue.empty()) {
      auto best = queue.begin();
      byte_count least = batch.lacking(best->second);
      auto other = std::next(best);
      for (int left = most_compared;
           left > 0 && least.count > 0 && other != queue.end() && other->first == best->first;
           --left, ++other) {
        if (batch.lacking(other->second) >= least) continue;
        best = other;
        least = batch.lacking(best->second);
      }
      std::ranges::for_each(batch.commit(queue.extract(best).value().second), enqueue);
    }
  }

  std::optional<buffer_id> victim(const staging& batch) override {
    return evicts_oldest_ ? std::optional(batch.evictable().front()) : std::nullopt;
  }

private:
  using urgency = std::pair<std::int64_t, duration>;  // The least is the most urgent.

  bool evicts_oldest_;
};

}  // namespace

policy_info dmdas_policy() {
  return {.name = "dmdas",
          .summary = "Of the most urgent ready tasks, the one that lacks the fewest bytes goes next",
          .parameters = {{"evict", "lru", "lru (the least recently used) or furthest (in next use)"}},
          .make = [](const arguments& given) { return std::make_unique<dmdas>(given); }};
}

}  // namespace dovetail::detail
