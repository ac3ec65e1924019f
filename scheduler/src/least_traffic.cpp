#include "least_traffic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "product_grid.hpp"

namespace dovetail::detail {
namespace {

bool must_use_gpu(const task& work) { return uses_gpu(work) && !work.cpu_time; }

/// Small and pageable copies do not.
bool moves_at_link_rate(const buffer& copied, command_kind direction, const machine& target) {
  return !copied.pageable && !link_for(target, direction).is_small({.kind = direction, .bytes = copied.size});
}

/// What no plan can shorten.
double fixed_kernel_us(const task& work, const machine& target) {
  double time_us = 0;
  for (const command& each : work.commands) {
    if (each.kind == command_kind::kernel && !work.divisible && !work.cpu_time)
      time_us += to_us(time_alone(target, each));
  }
  return time_us;
}

/// The longest chain in which each task runs after the one before, from its last task to its first.
std::vector<task_id> longest_chain_backward(const workload& work, const machine& target) {
  std::vector<double> length_us(work.tasks.size());
  std::vector<task_id> before(work.tasks.size());
  for (task_id id = 0; id < before.size(); ++id) {
    before[id] = id;
    for (const task_id earlier : work.tasks[id].after) {
      if (earlier < id && length_us[earlier] >= length_us[before[id]]) before[id] = earlier;
    }
    length_us[id] = length_us[before[id]] + fixed_kernel_us(work.tasks[id], target);
  }
  std::vector<task_id> chain{static_cast<task_id>(std::ranges::max_element(length_us) - length_us.begin())};
  while (before[chain.back()] != chain.back()) chain.push_back(before[chain.back()]);
  return chain;
}

/// Belady's rule, applied to single bytes: no order of evictions has fetched fewer by any point of the chain.
double fetches_along_chain_us(const workload& work, const machine& target,
                              const std::vector<bool>& is_counted, bandwidth rate) {
  struct read_in_chain {
    buffer_id buffer;
    std::size_t next_read;  // Counted from the end, with 0 for none.
    double rest_us;         // Of the chain, with this read's task.
  };
  std::vector<read_in_chain> reads;
  std::vector<std::size_t> next_read(work.buffers.size());
  double rest_us = 0;
  for (const task_id id : longest_chain_backward(work, target)) {
    rest_us += fixed_kernel_us(work.tasks[id], target);
    for (const buffer_access& access : work.tasks[id].accesses) {
      if (is_counted[access.buffer] && must_use_gpu(work.tasks[id]))
        reads.push_back({access.buffer, std::exchange(next_read[access.buffer], reads.size() + 1), rest_us});
    }
  }
  const byte_count memory = target.memory.value_or(byte_count{UINT64_MAX});
  std::set<std::pair<std::size_t, buffer_id>> by_next_read;
  std::vector<byte_count> held(work.buffers.size());
  byte_count all_held;
  byte_count fetched;
  double bound_us = 0;
  for (; !reads.empty(); reads.pop_back()) {
    const read_in_chain& read = reads.back();
    by_next_read.erase({reads.size(), read.buffer});
    const byte_count missing = work.buffers[read.buffer].size - held[read.buffer];
    for (all_held += missing; all_held > memory && !by_next_read.empty();) {
      byte_count& furthest = held[by_next_read.begin()->second];
      const byte_count dropped = std::min(furthest, all_held - memory);
      all_held -= dropped;
      furthest -= dropped;
      if (furthest.count == 0) by_next_read.erase(by_next_read.begin());
    }
    held[read.buffer] += missing;
    by_next_read.emplace(read.next_read, read.buffer);
    bound_us = std::max(bound_us, to_us(rate.time_for(fetched += missing)) + read.rest_us);
  }
  return bound_us;
}

/// After Hong and Kung. Cut a run into spans of 2S fetches, where S buffers fit into the memory. A span sees
/// at most 3S buffers. By the inequality of Loomis and Whitney, those allow at most S^1.5 tasks of a product,
/// if each buffer has one of the three roles.
double fetches_of_product_us(const workload& work, const machine& target) {
  byte_count all;
  for (const buffer& each : work.buffers) all += each.size;
  if (all <= target.memory.value_or(all)) return 0;
  double tasks = 0;
  std::vector<std::uint8_t> roles(work.buffers.size());  // A bit for each.
  for (const grid_task& each : find_product_grid(work.tasks, work.buffers.size()).tasks) {
    if (!must_use_gpu(work.tasks[each.id])) continue;
    ++tasks;
    for (unsigned role = 0; role < 3; ++role)
      roles[each.buffers.at(role)] |= static_cast<std::uint8_t>(1U << role);
  }
  if (tasks == 0) return 0;

  byte_count smallest = all;
  int most_roles = 1;
  double without_fetch = 0;  // How often a buffer may come to be on the device without one.
  for (buffer_id id = 0; id < roles.size(); ++id) {
    if (roles[id] == 0) continue;
    if (!moves_at_link_rate(work.buffers[id], command_kind::h2d, target)) return 0;
    smallest = std::min(smallest, work.buffers[id].size);
    most_roles = std::max(most_roles, std::popcount(roles[id]));
    without_fetch += work.buffers[id].starts_on_device ? 1 : 0;
  }
  for (const task& each : work.tasks) {
    for (const buffer_access& access : each.accesses)
      without_fetch += !access.reads() && roles[access.buffer] != 0 ? 1 : 0;
  }
  const auto room =
      static_cast<double>(std::max<std::uint64_t>(1, target.memory.value_or(all).count / smallest.count));
  const double spans = tasks / std::pow(most_roles * room, 1.5);
  // The last span may have fewer fetches, and the first has S more, since the memory starts empty.
  const double fetches = spans > 1 ? 2 * room * (spans - 1) + room - without_fetch : 0;
  return std::max(0.0, fetches) * to_us(link_for(target, command_kind::h2d).alone.time_for(smallest));
}

/// Which buffers cross the link at least once under any plan.
struct needed_copies {
  explicit needed_copies(const workload& work)
      : is_fetched(work.buffers.size()),
        is_written_back(work.buffers.size()),
        last_writer(work.buffers.size()) {
    for (const task_id id : with_inputs_first(work.tasks, {})) {
      for (const buffer_access& access : work.tasks[id].accesses)
        add(work.tasks[id], access, work.buffers[access.buffer]);
    }
    for (buffer_id id = 0; id < work.buffers.size(); ++id) {
      if (last_writer[id] != nullptr && must_use_gpu(*last_writer[id]) && work.buffers[id].ends_on_host())
        is_written_back[id] = true;
    }
  }

  void add(const task& user, const buffer_access& access, const buffer& used) {
    const task* writer = last_writer[access.buffer];
    const bool is_only_on_host =
        writer == nullptr ? access.version == 0 && !used.starts_on_device : !uses_gpu(*writer);
    if (access.reads() && must_use_gpu(user) && is_only_on_host) is_fetched[access.buffer] = true;
    if (access.reads() && !uses_gpu(user) && writer != nullptr && must_use_gpu(*writer))
      is_written_back[access.buffer] = true;
    if (access.writes()) last_writer[access.buffer] = &user;
  }

  std::vector<bool> is_fetched;
  std::vector<bool> is_written_back;
  std::vector<const task*> last_writer;
};

least_traffic traffic_of_buffers(const workload& work, const machine& target) {
  const needed_copies needed(work);
  least_traffic least;
  std::vector<bool> is_only_read(work.buffers.size());
  std::vector<bool> is_pageable_input(work.buffers.size());
  for (buffer_id id = 0; id < work.buffers.size(); ++id) {
    const buffer& each = work.buffers[id];
    const auto time_us = [&](command_kind direction) {
      return moves_at_link_rate(each, direction, target)
                 ? to_us(link_for(target, direction).alone.time_for(each.size))
                 : 0;
    };
    const double fetch_us = needed.is_fetched[id] ? time_us(command_kind::h2d) : 0;
    least.fetches_us += fetch_us;
    if (needed.is_written_back[id]) least.write_backs_us += time_us(command_kind::d2h);
    if (needed.last_writer[id] != nullptr) continue;
    is_only_read[id] = fetch_us > 0;
    is_pageable_input[id] = needed.is_fetched[id] && each.pageable && each.size > target.h2d.staged_up_to;
  }
  least.fetches_us = std::max(least.fetches_us, fetches_of_product_us(work, target));
  least.along_chain_us = fetches_along_chain_us(work, target, is_only_read, target.h2d.alone);
  // The fetch for a tile could be so small that it is staged.
  if (std::ranges::count(is_pageable_input, true) > 0 && std::ranges::none_of(work.tasks, &task::divisible)) {
    least.along_chain_us = std::max(least.along_chain_us,
                                    fetches_along_chain_us(work, target, is_pageable_input,
                                                           target.h2d.pageable.value_or(target.h2d.alone)));
  }
  return least;
}

}  // namespace

least_traffic least_traffic_of(const workload& resolved, const machine& target) {
  if (resolved.tasks.empty() || (resolved.buffers.empty() && resolved.data.empty())) return {};
  if (resolved.data.empty()) return traffic_of_buffers(resolved, target);
  workload with_edges = resolved;
  add_edge_buffers(with_edges);
  return traffic_of_buffers(with_edges, target);
}

}  // namespace dovetail::detail
