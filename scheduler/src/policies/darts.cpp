// DARTS, of Gonthier, Marchal and Thibault: it chooses a buffer first, and then the tasks that this frees.
// Since tasks that update one buffer are ready only one at a time, it also limits how many results are
// unfinished at once. Works for tiled work in little memory. Fails where a long chain of tasks decides the
// makespan.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <tuple>
#include <vector>

#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class darts final : public policy {
public:
  explicit darts(const arguments& given)
      : evicts_furthest_(given.choice("evict", {"lru", "furthest"}) == 1),
        open_(given.number("open", 0.01, 100)) {}

  void stage(staging& batch) override {
    gains_.resize(batch.buffers().size());
    is_wanted_.resize(batch.buffers().size());
    while (!batch.ready().empty()) {
      constexpr std::size_t most_in_a_turn = 4;  // More would leave the other devices without work.
      std::vector<task_id> planned = choose_tasks(batch, turn_to_next_device(batch));
      if (batch.target().device_count() > 1) planned.resize(std::min(planned.size(), most_in_a_turn));
      mark_wanted(batch, planned, true);
      for (const task_id id : planned) batch.commit(id);
      mark_wanted(batch, planned, false);
    }
  }

  /// The least recently used of those that no planned task needs and that hold no unfinished result, if there
  /// is one.
  std::optional<buffer_id> victim(const staging& batch) override {
    if (evicts_furthest_) return std::nullopt;
    const auto spare = std::ranges::find_if(
        batch.evictable(), [&](buffer_id id) { return !is_wanted_[id] && !batch.is_unfinished(id); });
    return spare == batch.evictable().end() ? batch.evictable().front() : *spare;
  }

private:
  /// What fetching a buffer brings, for each of its bytes. The greatest is the best.
  struct gain {
    double tasks_freed = 0;
    double tasks_one_fetch_away = 0;
    duration longest_path{};

    [[nodiscard]] auto rank() const { return std::tie(tasks_freed, tasks_one_fetch_away, longest_path); }
  };

  void mark_wanted(const staging& batch, const std::vector<task_id>& planned, bool is_wanted) {
    for (const task_id id : planned) {
      for (const buffer_id each : batch.needs(id)) is_wanted_[each] = is_wanted;
    }
  }

  static std::ptrdiff_t count_missing(const staging& batch, task_id id) {
    return std::ranges::count_if(batch.needs(id), [&](buffer_id each) { return !batch.is_resident(each); });
  }

  /// In room for n buffers, a square of results fits beside a row and a column of inputs if its side is
  /// sqrt(n + 1) - 1.
  [[nodiscard]] bool may_begin_result(const staging& batch) const {
    double count = 0;
    double bytes = 0;
    for (const buffer_id id : batch.evictable()) {
      count += batch.is_unfinished(id) ? 1 : 0;
      bytes += batch.is_unfinished(id) ? static_cast<double>(batch.buffers()[id].size.count) : 0;
    }
    if (count == 0) return true;
    const double room =
        static_cast<double>(batch.target().memory_on(batch.device()).value_or(byte_count{}).count) * count /
        bytes;
    return count < std::pow(std::max(1.0, std::floor(open_ * (std::sqrt(room + 1) - 1))), 2);
  }

  /// Whether it would write a buffer that is not on this device, but on another.
  static bool takes_result_away(const staging& batch, task_id id, device_id to) {
    return std::ranges::any_of(batch[id].accesses, [&](const buffer_access& each) {
      if (!each.writes() || batch.is_resident_on(each.buffer, to)) return false;
      return std::ranges::any_of(std::views::iota(std::size_t{0}, batch.target().device_count()),
                                 [&](std::size_t other) {
                                   return batch.is_resident_on(each.buffer, static_cast<device_id>(other));
                                 });
    });
  }

  /// Turns to the device that is free first, of those that have a ready task to run. Gives the first such
  /// tasks.
  static std::vector<task_id> turn_to_next_device(staging& batch) {
    constexpr std::size_t most_seen = 1'024;
    std::vector<device_id> devices(batch.target().device_count());
    std::iota(devices.begin(), devices.end(), device_id{0});
    std::ranges::stable_sort(devices, {}, [&](device_id on) { return batch.free_at(on); });
    std::vector<task_id> pool;
    for (const bool may_take_away : {false, true}) {
      for (const device_id on : devices) {
        for (auto id = batch.ready().begin(); id != batch.ready().end() && pool.size() < most_seen; ++id) {
          if (devices.size() == 1 ||
              (batch.may_run_on(*id, on) && (may_take_away || !takes_result_away(batch, *id, on))))
            pool.push_back(*id);
        }
        batch.turn_to(on);
        if (!pool.empty()) return pool;
      }
    }
    return pool;
  }

  /// Leaves out the tasks that would begin a result too many, unless there are no others.
  void limit_results(const staging& batch, std::vector<task_id>& pool) const {
    const auto begins_result = [&](task_id id) {
      return std::ranges::any_of(batch[id].accesses, [&](const buffer_access& each) {
        return each.writes() && !batch.is_resident(each.buffer);
      });
    };
    if (!std::ranges::all_of(pool, begins_result) && !may_begin_result(batch))
      std::erase_if(pool, begins_result);
  }

  [[nodiscard]] buffer_id best_buffer(const staging& batch, const std::vector<task_id>& pool) {
    std::vector<buffer_id> missing;
    for (const task_id id : pool) {
      const std::ptrdiff_t count = count_missing(batch, id);
      for (const buffer_id each : batch.needs(id)) {
        if (batch.is_resident(each)) continue;
        gain& found = gains_[missing.emplace_back(each)];
        const double weight = 1 / static_cast<double>(batch.buffers()[each].size.count);
        found.tasks_freed += count == 1 ? weight : 0;
        found.tasks_one_fetch_away += count == 2 ? weight : 0;
        found.longest_path = std::max(found.longest_path, batch.remaining_path(id));
      }
    }
    const buffer_id best = std::ranges::max(missing, {}, [&](buffer_id each) { return gains_[each].rank(); });
    for (const buffer_id each : missing) gains_[each] = {};
    return best;
  }

  /// Those that lack nothing, or else all that the best buffer frees, or else the one that it brings nearest.
  [[nodiscard]] std::vector<task_id> choose_tasks(const staging& batch, std::vector<task_id> pool) {
    limit_results(batch, pool);
    const auto missing = [&](task_id id) { return count_missing(batch, id); };
    if (std::ranges::all_of(pool, [&](task_id id) { return missing(id) > 0; })) {
      const buffer_id best = best_buffer(batch, pool);
      std::erase_if(pool, [&](task_id id) { return std::ranges::count(batch.needs(id), best) == 0; });
    }
    const std::ptrdiff_t least = missing(std::ranges::min(pool, {}, missing));
    std::erase_if(pool, [&](task_id id) { return missing(id) > least; });
    std::ranges::stable_sort(pool, {}, [&](task_id id) { return -batch.remaining_path(id); });
    if (least > 1) pool.resize(1);
    return pool;
  }

  bool evicts_furthest_;
  double open_;
  std::vector<gain> gains_;
  std::vector<bool> is_wanted_;
};

}  // namespace

policy_info darts_policy() {
  return {.name = "darts",
          .summary = "DARTS: fetches the buffer that frees the most tasks, and runs those",
          .parameters = {{"evict", "lru",
                          "lru (sparing what is planned or unfinished) or furthest (in next use)"},
                         {"open", "1",
                          "scales the side of the square of results that may be unfinished at once"}},
          .make = [](const arguments& given) { return std::make_unique<darts>(given); }};
}

}  // namespace dovetail::detail
