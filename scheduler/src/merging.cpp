#include "merging.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include <fmt/core.h>

#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"

namespace dovetail::detail {
namespace {

/// One job's part in a merged launch.
struct job_kernel {
  const task* job;
  const command* kernel;
};

/// The kernel at this position among each job's kernels, for the jobs that have so many.
std::vector<job_kernel> kernels_at(const std::vector<task>& jobs, std::size_t position) {
  std::vector<job_kernel> found;
  for (const task& job : jobs) {
    const std::size_t index = kernel_index(job) + position;
    if (index < job.commands.size() && job.commands[index].kind == command_kind::kernel)
      found.push_back({&job, &job.commands[index]});
  }
  return found;
}

double traffic_of(job_kernel part, const machine& target) {
  const command& kernel = *part.kernel;
  if (part.job->use) return static_cast<double>(memory_of(*part.job).count);
  if (!kernel.memory_bound) return static_cast<double>(kernel.bytes.count);
  return traffic_rate(target, kernel.share).bytes_per_second * to_us(kernel.time) / 1e6;
}

/// Jobs start in block order as room comes free. But the launch cannot end before memory has served them all.
command merged_kernel(std::span<const job_kernel> jobs, const machine& target) {
  using running = std::pair<duration, std::int64_t>;
  std::priority_queue<running, std::vector<running>, std::greater<>> ends;
  std::int64_t free_parts = parts_per_slot;
  duration now{};
  command launch{.kind = command_kind::kernel, .share = 0};
  double traffic = 0;
  for (const job_kernel& job : jobs) {
    const double share = effective_share(target, job.kernel->share);
    const std::int64_t parts = parts_of({.share = share});
    for (; free_parts < parts; ends.pop()) {
      now = ends.top().first;
      free_parts += ends.top().second;
    }
    free_parts -= parts;
    const duration end = now + time_alone(target, *job.kernel);
    ends.emplace(end, parts);
    launch.time = std::max(launch.time, end);
    launch.share = std::min(1.0, launch.share + share);
    traffic += traffic_of(job, target);
  }
  launch.bytes = {static_cast<std::uint64_t>(traffic)};
  return launch;
}

/// Launches that follow each other in one stream, as one command whose call takes as long as all of theirs.
command kernels_in_a_row(const std::vector<task>& jobs, const machine& target) {
  command all{.kind = command_kind::kernel, .share = 0, .call = -target.host.launch};
  for (const task& job : jobs) {
    for (const command& each : job.commands) {
      if (each.kind != command_kind::kernel) continue;
      all.time += time_alone(target, each);
      all.share = std::max(all.share, each.share);
      all.call += target.host.launch;
    }
  }
  return all;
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

std::string_view obstacle_to_merging(const task& work, const machine& target) {
  if ((work.use && target.multiprocessors > 0 && blocks_of(*work.use) > target.multiprocessors) ||
      std::ranges::any_of(work.commands, [](const command& each) { return each.waves > 1; }))
    return "its kernel has more blocks than the GPU runs at once";
  if (std::ranges::any_of(work.commands, &command::pageable)) return "it copies pageable memory";
  if (work.device && target.device_count() > 1) return "it has a device of its own";
  if (std::ranges::any_of(work.commands, [](const command& each) { return each.sends.count > 0; }))
    return "it sends to another device";
  if (std::ranges::any_of(work.commands, &command::pieces)) return "it has a batched copy";
  if (!std::ranges::all_of(work.commands, [](const command& each) {
        return is_copy(each.kind) || each.kind == command_kind::kernel;
      }))
    return "it has a command that is neither a kernel nor a copy across the link";
  if (!std::ranges::is_sorted(work.commands, {}, &command::kind))
    return "its commands are not in the order of inputs, kernels and outputs";
  return {};
}

task merge_jobs(std::vector<task> jobs, const machine& target) {
  const task& first = jobs.front();
  task merged{.name = fmt::format("{}+{}", first.name, jobs.size() - 1),
              .arrival = first.arrival,
              .priority = first.priority,
              .line = first.line,
              .source = first.source,
              .thread = first.thread};
  const byte_count in = packed_size(jobs, command_kind::h2d);
  const byte_count out = packed_size(jobs, command_kind::d2h);
  if (in.count > 0) merged.commands.push_back({.kind = command_kind::h2d, .bytes = in});
  std::vector<job_kernel> kernels = kernels_at(jobs, 0);
  if (!kernels.empty() && std::ranges::any_of(jobs, &task::launches_apart)) {
    merged.commands.push_back(kernels_in_a_row(jobs, target));
  } else {
    for (std::size_t position = 1; !kernels.empty(); kernels = kernels_at(jobs, position++))
      merged.commands.push_back(merged_kernel(kernels, target));
  }
  if (out.count > 0) merged.commands.push_back({.kind = command_kind::d2h, .bytes = out});

  byte_count memory;
  for (task& job : jobs) {
    memory += memory_of(job);
    merged.priority = std::max(merged.priority, job.priority);
    merged.urgent |= job.urgent;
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
