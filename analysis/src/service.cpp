#include "dovetail/analysis/internal/service.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include "dovetail/model/internal/buffers.hpp"

namespace dovetail::detail {
namespace {

/// The entries are in the order of issue, so a task's first is when it takes its memory.
byte_count peak_memory_of(const timeline& run, const workload& planned, const std::vector<duration>& ends) {
  using release = std::pair<duration, byte_count>;
  std::priority_queue<release, std::vector<release>, std::greater<>> releases;
  byte_count held;
  byte_count peak;
  for (const timeline_entry& entry : run.entries) {
    if (entry.ref.index != 0) continue;
    for (; !releases.empty() && releases.top().first <= entry.issued; releases.pop())
      held -= releases.top().second;
    const byte_count memory = memory_of(planned.tasks[entry.ref.task]);
    releases.emplace(ends[entry.ref.task], memory);
    peak = std::max(peak, held += memory);
  }
  return peak;
}

}  // namespace

std::vector<task_terms> terms_of(const workload& given) {
  std::vector<task_terms> terms(given.tasks.size());
  std::ranges::transform(given.tasks, terms.begin(), [](const task& each) {
    return task_terms{each.arrival, each.deadline ? each.arrival + *each.deadline : duration::max()};
  });
  return terms;
}

service_figures service_of(const timeline& run, const workload& planned, std::span<const task_terms> terms) {
  std::vector<duration> piece_ends(planned.tasks.size());
  for (const timeline_entry& entry : run.entries)
    piece_ends[entry.ref.task] = std::max(piece_ends[entry.ref.task], entry.end);
  service_figures figures{.peak_memory = planned.buffers.empty() ? peak_memory_of(run, planned, piece_ends)
                                                                 : peak_memory_with_buffers(run, planned)};
  if (terms.empty()) return figures;

  std::vector<duration> times(terms.size());
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    const auto note = [&](const task& part) {
      times[part.source] = std::max(times[part.source], piece_ends[id]);
    };
    note(planned.tasks[id]);
    std::ranges::for_each(planned.tasks[id].members, note);
  }
  double sum_us = 0;
  for (std::size_t at = 0; at < terms.size(); ++at) {
    figures.deadlines += terms[at].due != duration::max() ? 1 : 0;
    figures.missed_deadlines += times[at] > terms[at].due ? 1 : 0;
    sum_us += to_us(times[at] -= terms[at].arrival);
  }
  const auto count = static_cast<double>(terms.size());
  const auto p99 = times.begin() + static_cast<std::ptrdiff_t>((99 * terms.size() + 99) / 100 - 1);
  std::ranges::nth_element(times, p99);
  figures.mean_latency = from_us(sum_us / count);
  figures.p99_latency = *p99;
  figures.tasks_per_second = run.makespan > duration{} ? 1e6 * count / to_us(run.makespan) : 0;
  return figures;
}

}  // namespace dovetail::detail
