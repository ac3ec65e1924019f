#include "explanation/precedence.hpp"

#include <map>
#include <numeric>
#include <utility>

#include "dovetail/analysis/validity.hpp"

namespace dovetail::detail {

sorted_timeline::sorted_timeline(const timeline& given) : run(given), given_position(given.entries.size()) {
  std::iota(given_position.begin(), given_position.end(), position{0});
  std::ranges::stable_sort(given_position, {}, [&](position at) { return given.entries[at].issued; });
  std::vector<position> moved_to(given_position.size());
  for (position at = 0; at < moved_to.size(); ++at) {
    run.entries[at] = given.entries[given_position[at]];
    moved_to[given_position[at]] = at;
  }
  for (dependency& edge : run.dependencies) edge = {moved_to[edge.from], moved_to[edge.to]};
}

precedence::precedence(const timeline& run, const workload* planned)
    : run_(&run), entries_(run.entries), engines_(run.engines.size()) {
  sort_commands();
  before_.resize(entries_.size());
  for (const dependency edge : run.dependencies) {
    const auto from = static_cast<position>(edge.from);
    const auto to = static_cast<position>(edge.to);
    if (!runs_on_host(entries_[from].kind) && can_follow(from, to))
      before_[to].input = later_of(input(to), from);
  }
  link_streams(planned);
  if (std::ranges::any_of(entries_, [](const timeline_entry& each) { return each.thread.has_value(); }))
    link_threads();
}

void precedence::link_threads() {
  std::map<std::optional<thread_id>, position> last_by;
  previous_issues_.reserve(size());
  for (position at = 0; at < size(); ++at)
    previous_issues_.push_back(
        std::exchange(last_by.try_emplace(entries_[at].thread, nobody).first->second, at));
}

void precedence::sort_commands() {
  for (position at = 0; const timeline_entry& entry : entries_) engines_[entry.engine].starts.push_back(at++);
  const auto ends_before = [entries = entries_](position one, position other) {
    if (entries[one].end != entries[other].end) return entries[one].end < entries[other].end;
    return std::pair(entries[one].start, one) < std::pair(entries[other].start, other);
  };
  const auto is_passed_by = [entries = entries_](position one, position next) {
    return entries[next].start < entries[one].start || entries[next].end < entries[one].end;
  };
  by_end_.reserve(entries_.size());
  std::vector<std::vector<position>::iterator> bounds{by_end_.end()};
  for (engine_order& engine : engines_) {
    // Most engines run their commands in the order of issue, which is much cheaper to see than to sort.
    if (std::ranges::adjacent_find(engine.starts, is_passed_by) != engine.starts.end()) {
      std::ranges::stable_sort(engine.starts, {}, [&](position at) { return entries_[at].start; });
      if (!std::ranges::is_sorted(engine.starts, ends_before))
        std::ranges::stable_sort(engine.ends = engine.starts, ends_before);
    }
    const std::vector<position>& ends = engine.ends.empty() ? engine.starts : engine.ends;
    by_end_.insert(by_end_.end(), ends.begin(), ends.end());
    bounds.push_back(by_end_.end());
  }
  const std::size_t count = engines_.size();
  for (std::size_t width = 1; width < count; width *= 2) {
    for (std::size_t at = 0; at + width < count; at += 2 * width)
      std::inplace_merge(bounds[at], bounds[at + width], bounds[std::min(at + 2 * width, count)],
                         ends_before);
  }
}

void precedence::link_streams(const workload* planned) {
  position_by_stream last_on_stream;
  position_by_stream last_on_thread;
  std::vector<position> last_to_end(max_devices, nobody);  // By device, as is the next.
  std::vector<position> last_on_default(max_devices, nobody);
  const auto queue_behind = [&](position& last, position at) {
    const position earlier = std::exchange(last, at);
    if (!can_follow(earlier, at)) return;
    before_[at].ahead = earlier;
    if (entries_[earlier].ref.task == entries_[at].ref.task) before_[at].input = later_of(input(at), earlier);
  };
  const auto add_barrier = [&](position at, bool waits_for_all) {
    const position last = (waits_for_all ? last_to_end : last_on_default)[entries_[at].device];
    if (!can_follow(last, at)) return;
    barriers_.resize(entries_.size(), nobody);
    barriers_[at] = last;
  };
  for (position at = 0; at < size(); ++at) {
    const timeline_entry& entry = entries_[at];
    const bool is_default = entry.stream == default_stream;
    switch (resource_of(entry.kind)) {
      case command_resource::link:
      case command_resource::memory_bus:
      case command_resource::multiprocessors:
      case command_resource::stream:
        queue_behind(last_on_stream[entry], at);
        add_barrier(at, is_default);
        if (is_default) last_on_default[entry.device] = at;
        last_to_end[entry.device] = later_of(last_to_end[entry.device], at);
        break;
      case command_resource::worker_thread:
        queue_behind(last_on_thread[entry.stream], at);
        break;
      case command_resource::issuing_thread:
        if (entry.kind != command_kind::sync) break;
        if (const position last = last_on_stream[entry]; can_follow(last, at)) before_[at].ahead = last;
        add_barrier(at, is_default || planned == nullptr ||
                            planned->tasks[entry.ref.task].commands[entry.ref.index].whole_device);
        break;
    }
  }
}

bool precedence::can_follow(position earlier, position later) const {
  if (earlier >= later) return false;
  const timeline_entry& waiter = entries_[later];
  const duration freed = waiter.kind == command_kind::sync ? waiter.end : waiter.start;
  return entries_[earlier].start <= freed && entries_[earlier].end <= freed + measured_rules.tolerance;
}

position precedence::last_ended_among(std::span<const position> sorted, std::size_t& last_found,
                                      duration time, position waiter) const {
  last_found = partition_near(sorted.size(), last_found, [&](std::size_t place) {
    const timeline_entry& entry = entries_[sorted[place]];
    if (entry.end != time) return entry.end < time;
    // Among commands that take no time, only the order of issue says which came first.
    return entry.start < time || (entry.start == time && sorted[place] < waiter);
  });
  return last_found == 0 || sorted[last_found - 1] == waiter ? nobody : sorted[last_found - 1];
}

position precedence::awaited_by(position sync) const {
  if (entries_[sync].kind != command_kind::sync) return nobody;
  const position last = later_of(ahead(sync), barrier(sync));
  return end_of(last) > entries_[sync].start ? last : nobody;
}

}  // namespace dovetail::detail
