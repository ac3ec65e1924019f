#include "dovetail/model/internal/buffers.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr task_id no_task = UINT64_MAX;

/// The tasks so far that use one buffer.
struct buffer_history {
  std::uint32_t version = 0;
  task_id writer = no_task;
  std::vector<task_id> readers;  ///< Of this version.
  task_id last_user = no_task;
  std::size_t last_position = 0;  ///< Among that task's accesses.

  void add(task& next, task_id id, buffer_access& access) {
    access.version = version;
    if (access.writes() && !readers.empty()) {
      next.after.insert(next.after.end(), readers.begin(), readers.end());  // They all follow the writer.
    } else if (writer != no_task) {
      next.after.push_back(writer);
    }
    if (!access.writes()) return readers.push_back(id);
    readers.clear();
    writer = id;
    ++version;
  }
};

/// To read a buffer and to write it is to update it.
void join_repeated_accesses(task& next, task_id id, const workload& work,
                            std::vector<buffer_history>& histories) {
  std::size_t kept = 0;
  for (const buffer_access access : next.accesses) {
    if (access.buffer >= histories.size())
      throw input_error(place_of(work, next) + ": it uses a buffer that does not exist");
    buffer_history& history = histories[access.buffer];
    if (std::exchange(history.last_user, id) != id) {
      history.last_position = kept;
      next.accesses[kept++] = access;
    } else if (access_mode& mode = next.accesses[history.last_position].mode; mode != access.mode) {
      mode = access_mode::update;
    }
  }
  next.accesses.resize(kept);
  // A file lists them in this order, which is also that of their fetches.
  if (!std::ranges::is_sorted(next.accesses, {}, &buffer_access::mode))
    std::ranges::stable_sort(next.accesses, {}, &buffer_access::mode);
}

std::vector<data_edge> edges_through_buffers(const workload& resolved) {
  std::vector<data_edge> edges;
  std::vector<task_id> writers(resolved.buffers.size(), no_task);
  for (task_id id = 0; id < resolved.tasks.size(); ++id) {
    for (const buffer_access& access : resolved.tasks[id].accesses) {
      task_id& writer = writers[access.buffer];
      if (access.reads() && writer != no_task)
        edges.push_back({writer, id, resolved.buffers[access.buffer].size});
      if (access.writes()) writer = id;
    }
  }
  return edges;
}

}  // namespace

void order_by_buffers(workload& work) {
  for (const buffer& each : work.buffers) {
    if (each.size.count == 0)
      throw input_error(fmt::format("{}: buffer {} has no size", printable(work.origin), quote(each.name)));
  }
  std::vector<buffer_history> histories(work.buffers.size());
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    task& next = work.tasks[id];
    if (next.accesses.empty()) continue;
    join_repeated_accesses(next, id, work, histories);
    next.after.reserve(next.after.size() + 2 * next.accesses.size());
    for (buffer_access& access : next.accesses) histories[access.buffer].add(next, id, access);
    std::ranges::sort(next.after);
    next.after.erase(std::unique(next.after.begin(), next.after.end()), next.after.end());
  }
}

void add_edge_buffers(workload& resolved) {
  const std::vector<data_edge> through_buffers = edges_through_buffers(resolved);
  std::unordered_set<std::string> names;
  for (const buffer& each : resolved.buffers) {
    if (each.name.find("->") != std::string::npos) names.insert(each.name);
  }
  std::map<std::pair<task_id, byte_count>, buffer_id> results;
  for (const data_edge& edge : resolved.data) {
    if (edge.bytes.count == 0) continue;
    const auto [result, is_new] = results.try_emplace({edge.from, edge.bytes}, resolved.buffers.size());
    if (is_new) {
      std::string name = resolved.tasks[edge.from].name + "->" + resolved.tasks[edge.to].name;
      while (!names.insert(name).second) name += '\'';
      resolved.buffers.push_back(
          {.name = std::move(name), .size = edge.bytes, .is_scratch = true, .is_edge = true});
      resolved.tasks[edge.from].accesses.push_back({.buffer = result->second, .mode = access_mode::write});
    }
    resolved.tasks[edge.to].accesses.push_back({.buffer = result->second, .version = 1});
  }
  resolved.data.insert(resolved.data.end(), through_buffers.begin(), through_buffers.end());
  if (!std::ranges::is_sorted(resolved.data, {}, &data_edge::to))
    std::ranges::stable_sort(resolved.data, {}, &data_edge::to);
}

byte_count memory_with_buffers(const task& work, std::span<const buffer> buffers) {
  byte_count memory = memory_of(work);
  for (const buffer_access& access : work.accesses) memory += buffers[access.buffer].size;
  return memory;
}

}  // namespace dovetail::detail
