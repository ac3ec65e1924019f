#include "dovetail/model/timeline.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "dovetail/model/internal/engines.hpp"

namespace dovetail::detail {

std::vector<std::string> names_of_engines(const machine& target) {
  const engine_table engine_of(target);
  std::vector<std::string> names(engine_of.size(), "host");
  for (const device_id id : device_ids(target.device_count())) {
    for (const engine& unit : target.engines) {
      const bool is_one_of_several = target.device_count() > 1 && is_on_each_device(unit, target);
      names[engine_of.on(id, unit.runs.front())] =
          is_one_of_several ? fmt::format("gpu{} {}", id, unit.name) : unit.name;
    }
  }
  return names;
}

std::string_view without_device(std::string_view engine_name) {
  const std::size_t end = engine_name.find_first_not_of("0123456789", 3);
  const bool has_one =
      engine_name.starts_with("gpu") && end > 3 && end < engine_name.size() && engine_name[end] == ' ';
  return has_one ? engine_name.substr(end + 1) : engine_name;
}

std::size_t devices_in(const timeline& run) {
  device_id last = 0;
  for (const timeline_entry& each : run.entries) last = std::max(last, each.device);
  for (const buffer_stay& each : run.residency) last = std::max(last, each.device);
  return last + 1U;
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
