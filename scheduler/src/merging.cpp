#include "merging.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include <fmt/core.h>

#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/real_kernels.hpp"

namespace dovetail::detail {
namespace {

const command& kernel_of(const task& job) { return job.commands[kernel_index(job)]; }

double traffic_of(const task& job, const machine& target) {
  const command& kernel = kernel_of(job);
  if (job.use) return static_cast<double>(memory_of(job).count);
  if (!kernel.memory_bound) return static_cast<double>(kernel.bytes.count);
  return traffic_rate(target, kernel.share).bytes_per_second * to_us(kernel.time) / 1e6;
}

/// Jobs start in block order as room comes free. But the launch cannot end before memory has served them all.
command merged_kernel(const std::vector<task>& jobs, const machine& target) {
  using running = std::pair<duration, std::int64_t>;
  std::priority_queue<running, std::vector<running>, std::greater<>> ends;
  std::int64_t free_parts = parts_per_slot;
  duration now{};
  command launch{.kind = command_kind::kernel, .share = 0};
  double traffic = 0;
  for (const task& job : jobs) {
    const double share = effective_share(target, kernel_of(job).share);
    const std::int64_t parts = parts_of({.share = share});
    for (; free_parts < parts; ends.pop()) {
      now = ends.top().first;
      free_parts += ends.top().second;
    }
    free_parts -= parts;
    const duration end = now + time_alone(target, kernel_of(job));
    ends.emplace(end, parts);
    launch.time = std::max(launch.time, end);
    launch.share = std::min(1.0, launch.share + share);
    traffic += traffic_of(job, target);
  }
  launch.bytes = {static_cast<std::uint64_t>(traffic)};
  return launch;
}

byte_count packed_size(const std::vector<task>& jobs, command_kind direction) {
  byte_count total;
  for (const task& job : jobs) {
    for (const command& each : job.commands) {
      if (each.kind == direction)
        total.count += (each.bytes.count + merged_alignment - 1) / merged_alignment * merged_alignment;
    }
  }
  return total;
}

}  // namespace

bool has_mergeable_form(const task& work, const machine& target) {
  const auto fits = [](const command& each) {
    return each.kind == command_kind::kernel || (is_copy(each.kind) && !each.pageable);
  };
  if (work.use && target.multiprocessors > 0 && blocks_of(*work.use) > target.multiprocessors) return false;
  return std::ranges::all_of(work.commands, fits) &&
         std::ranges::is_sorted(work.commands, {}, &command::kind) &&
         std::ranges::count(work.commands, command_kind::kernel, &command::kind) == 1;
}

task merge_jobs(std::vector<task> jobs, const machine& target) {
  const task& first = jobs.front();
  task merged{.name = fmt::format("{}+{}", first.name, jobs.size() - 1),
              .arrival = first.arrival,
              .priority = first.priority,
              .line = first.line,
              .source = first.source};
  const byte_count in = packed_size(jobs, command_kind::h2d);
  const byte_count out = packed_size(jobs, command_kind::d2h);
  if (in.count > 0) merged.commands.push_back({.kind = command_kind::h2d, .bytes = in});
  merged.commands.push_back(merged_kernel(jobs, target));
  if (out.count > 0) merged.commands.push_back({.kind = command_kind::d2h, .bytes = out});

  byte_count memory;
  for (task& job : jobs) {
    memory += memory_of(job);
    merged.priority = std::max(merged.priority, job.priority);
    if (job.deadline) merged.deadline = std::min(*job.deadline, merged.deadline.value_or(*job.deadline));
    merged.after.insert(merged.after.end(), job.after.begin(), job.after.end());
    job.after.clear();
  }
  std::ranges::sort(merged.after);
  merged.after.erase(std::unique(merged.after.begin(), merged.after.end()), merged.after.end());
  merged.memory = memory;
  merged.members = std::move(jobs);
  return merged;
}

}  // namespace dovetail::detail
