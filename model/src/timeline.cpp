#include "dovetail/model/timeline.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail::detail {

std::vector<std::string> names_of_engines(const machine& target) {
  std::vector<std::string> names(target.engines.size() + 1, "host");
  std::ranges::transform(target.engines, names.begin(), &engine::name);
  return names;
}

std::vector<std::size_t> by_start(const timeline& run) {
  std::vector<std::size_t> order(run.entries.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(
      order, {}, [&](std::size_t at) { return std::pair(run.entries[at].start, run.entries[at].end); });
  return order;
}

std::vector<std::size_t> rows_of(const timeline& run, const std::vector<std::size_t>& order, duration slack) {
  std::vector<std::size_t> rows(run.entries.size());
  std::vector<std::vector<duration>> busy_until(run.engines.size());
  for (const std::size_t at : order) {
    const timeline_entry& entry = run.entries[at];
    std::vector<duration>& own = busy_until[entry.engine];
    auto free = std::ranges::find_if(own, [&](duration end) { return end <= entry.start + slack; });
    if (free == own.end()) free = own.insert(free, entry.end);
    *free = std::max(*free, entry.end);
    rows[at] = static_cast<std::size_t>(free - own.begin());
  }
  return rows;
}

}  // namespace dovetail::detail
