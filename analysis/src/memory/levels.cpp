// Device memory over time.

#include "memory/levels.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

/// Memory is taken or given back. Sizes are unsigned, so giving back adds the size's negative and wraps.
struct memory_change {
  duration at{};
  std::uint64_t bytes = 0;
  bool is_of_task = false;
  device_id device = 0;
};

void add_holding(std::vector<memory_change>& changes, duration from, duration to, byte_count bytes,
                 bool is_of_task, device_id device) {
  if (bytes.count == 0 || to <= from) return;
  changes.push_back({from, bytes.count, is_of_task, device});
  changes.push_back({to, 0 - bytes.count, is_of_task, device});
}

/// A task holds its own memory from the start of its first command to the end of its last. Steps of the
/// issuing thread do not wait for the commands before them, so they count only in a task that has no others.
void add_holdings_of_tasks(std::vector<memory_change>& changes, const timeline& run,
                           const workload& planned) {
  std::vector<std::pair<duration, duration>> spans(planned.tasks.size(), {duration::max(), duration::min()});
  std::vector<device_id> devices(planned.tasks.size());
  for (const timeline_entry& entry : run.entries) {
    devices[entry.ref.task] = entry.device;
    if (runs_on_host(entry.kind) &&
        !std::ranges::all_of(planned.tasks[entry.ref.task].commands, runs_on_host, &command::kind))
      continue;
    auto& [from, to] = spans[entry.ref.task];
    from = std::min(from, entry.start);
    to = std::max(to, entry.end);
  }
  for (task_id id = 0; id < spans.size(); ++id)
    add_holding(changes, spans[id].first, spans[id].second, memory_of(planned.tasks[id]), true, devices[id]);
}

/// All changes at one time make one level, so room that is handed over does not count twice.
std::vector<memory_level> levels_after(std::vector<memory_change> changes) {
  std::ranges::sort(changes, {}, &memory_change::at);
  std::vector<memory_level> levels(1);
  memory_level held;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    const memory_change& change = changes[at];
    (change.is_of_task ? held.of_tasks : held.of_buffers).count += change.bytes;
    if (at + 1 < changes.size() && changes[at + 1].at == change.at) continue;
    if (held.of_buffers == levels.back().of_buffers && held.of_tasks == levels.back().of_tasks) continue;
    held.from = change.at;
    if (levels.back().from >= held.from) levels.pop_back();
    levels.push_back(held);
  }
  return levels;
}

}  // namespace

void add_memory_levels(memory_account& account, const timeline& run, const workload* planned) {
  std::vector<memory_change> changes;
  changes.reserve(2 * run.residency.size());
  for (const buffer_stay& stay : run.residency)
    add_holding(changes, stay.from, stay.to, stay.bytes, false, stay.device);
  account.includes_tasks = planned != nullptr && planned->tasks.size() == run.tasks.size();
  if (account.includes_tasks) add_holdings_of_tasks(changes, run, *planned);
  if (const std::size_t devices = devices_in(run); devices > 1) {
    std::vector<std::vector<memory_change>> by_device(devices);
    for (const memory_change& each : changes) by_device[each.device].push_back(each);
    for (std::vector<memory_change>& own : by_device)
      account.device_peaks.push_back(
          std::ranges::max(levels_after(std::move(own)), {}, &memory_level::total).total());
  }
  account.levels = levels_after(std::move(changes));
  account.peak = *std::ranges::max_element(account.levels, {}, &memory_level::total);
}

}  // namespace dovetail::detail
