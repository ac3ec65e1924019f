#include "dovetail/model/internal/service.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <queue>

#include "dovetail/model/internal/buffers.hpp"

namespace dovetail::detail {
namespace {

/// The entries are in the order of issue, so a task's first is when it takes its memory.
byte_count peak_memory_of(const timeline& run, const workload& planned, const std::vector<duration>& ends) {
  using release = std::pair<duration, byte_count>;
  struct device_use {
    std::priority_queue<release, std::vector<release>, std::greater<>> releases;
    byte_count held;
  };
  std::vector<device_use> devices(max_devices);
  byte_count peak;
  for (const timeline_entry& entry : run.entries) {
    if (entry.ref.index != 0 || run.is_rejected(entry.ref.task)) continue;
    auto& [releases, held] = devices[entry.device];
    for (; !releases.empty() && releases.top().first <= entry.issued; releases.pop())
      held -= releases.top().second;
    const byte_count memory = memory_of(planned.tasks[entry.ref.task]);
    releases.emplace(ends[entry.ref.task], memory);
    peak = std::max(peak, held += memory);
  }
  return peak;
}

constexpr duration never = duration::max();

/// `ends` are by task, and `never` for one that was rejected.
task_service service_among(std::span<const task_id> ids, std::span<const task_terms> terms,
                           std::span<const duration> ends, duration makespan) {
  task_service figures{.tasks = ids.size()};
  std::vector<duration> latencies;
  latencies.reserve(ids.size());
  double sum_us = 0;
  for (const task_id id : ids) {
    figures.deadlines += terms[id].due != never ? 1 : 0;
    figures.missed_deadlines += ends[id] > terms[id].due ? 1 : 0;
    if (ends[id] != never) sum_us += to_us(latencies.emplace_back(ends[id] - terms[id].arrival));
  }
  figures.rejected = ids.size() - latencies.size();
  if (latencies.empty()) return figures;
  const auto percentile = [&](std::size_t percent) {
    const auto found =
        latencies.begin() + static_cast<std::ptrdiff_t>((percent * latencies.size() + 99) / 100 - 1);
    std::ranges::nth_element(latencies, found);
    return *found;
  };
  const auto per_second = [&](std::size_t count) {
    return makespan > duration{} ? 1e6 * static_cast<double>(count) / to_us(makespan) : 0;
  };
  figures.mean_latency = from_us(sum_us / static_cast<double>(latencies.size()));
  figures.median_latency = percentile(50);
  figures.p99_latency = percentile(99);
  figures.tasks_per_second = per_second(latencies.size());
  figures.goodput = per_second(ids.size() - figures.missed_deadlines);
  return figures;
}

}  // namespace

service_terms terms_of(const workload& given) {
  service_terms terms;
  terms.tasks.reserve(given.tasks.size());
  std::map<std::string_view, std::uint32_t> numbers{{"", 0}};
  for (const task& each : given.tasks) {
    const auto [named, is_new] = numbers.try_emplace(each.class_name, numbers.size());
    if (is_new) terms.classes.push_back(each.class_name);
    terms.tasks.push_back(
        {each.arrival, each.deadline ? each.arrival + *each.deadline : never, named->second});
  }
  return terms;
}

task_service service_of_all(std::span<const duration> ends, const service_terms& terms, duration makespan) {
  std::vector<task_id> all(ends.size());
  std::iota(all.begin(), all.end(), task_id{0});
  return service_among(all, terms.tasks, ends, makespan);
}

service_figures service_of(const timeline& run, const workload& planned, const service_terms& terms) {
  service_figures figures{.makespan = run.makespan};
  std::vector<duration> piece_ends(planned.tasks.size());
  for (const timeline_entry& entry : run.entries) {
    piece_ends[entry.ref.task] = std::max(piece_ends[entry.ref.task], entry.end);
    if (entry.peer) {
      figures.peer_bytes += entry.bytes;
    } else if (is_copy(entry.kind)) {
      (entry.kind == command_kind::h2d ? figures.h2d_bytes : figures.d2h_bytes) += entry.bytes;
    }
  }
  figures.evictions =
      static_cast<std::size_t>(std::ranges::count(run.residency, true, &buffer_stay::is_evicted));
  figures.peak_memory = planned.buffers.empty() ? peak_memory_of(run, planned, piece_ends)
                                                : std::ranges::max(peak_memory_with_buffers(run, planned));
  if (terms.tasks.empty()) return figures;

  for (const task_id id : run.rejected) piece_ends[id] = never;
  std::vector<duration> ends(terms.tasks.size());
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const auto note = [&](const task& part) {
      ends[part.source] = std::max(ends[part.source], piece_ends[id]);
    };
    note(planned.tasks[id]);
    std::ranges::for_each(planned.tasks[id].members, note);
  }
  std::vector<std::vector<task_id>> by_class(terms.classes.size());
  for (task_id id = 0; id < ends.size(); ++id) {
    if (const std::uint32_t number = terms.tasks[id].class_number; number > 0)
      by_class[number - 1].push_back(id);
  }
  static_cast<task_service&>(figures) = service_of_all(ends, terms, run.makespan);
  for (std::size_t at = 0; at < by_class.size(); ++at)
    figures.classes.emplace_back(terms.classes[at],
                                 service_among(by_class[at], terms.tasks, ends, run.makespan));
  return figures;
}

}  // namespace dovetail::detail
