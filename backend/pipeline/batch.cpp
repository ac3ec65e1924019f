#include "batch.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

/// More would save next to nothing, and would keep the first of them waiting longer.
constexpr std::size_t most_members = 1024;

bool is_same_step(const queued_step& one, const queued_step& other) {
  if (one.index() != other.index()) return false;
  if (const auto* copy = std::get_if<copy_step>(&one)) {
    const auto& twin = std::get<copy_step>(other);
    return copy->is_output == twin.is_output && copy->buffer == twin.buffer;
  }
  const auto& launch = std::get<launch_step>(one);
  const auto& twin = std::get<launch_step>(other);
  return launch.merged_entry == twin.merged_entry && launch.shape.threads == twin.shape.threads &&
         launch.shape.shared_bytes == twin.shape.shared_bytes;
}

bool can_share(const task_list& list, const queued_task& one, const queued_task& other) {
  return one.priority == other.priority &&
         std::ranges::equal(one.steps.in(list.steps), other.steps.in(list.steps), is_same_step) &&
         std::ranges::equal(one.buffers.in(list.buffers), other.buffers.in(list.buffers), {},
                            &queued_buffer::alignment, &queued_buffer::alignment);
}

bool costs_the_same(const queued_step& one, const queued_step& other) {
  if (one.index() != other.index()) return false;
  if (const auto* copy = std::get_if<copy_step>(&one)) {
    const auto& twin = std::get<copy_step>(other);
    return copy->is_output == twin.is_output && copy->bytes == twin.bytes;
  }
  if (const auto* call = std::get_if<call_step>(&one)) return call->kind == std::get<call_step>(other).kind;
  const auto& launch = std::get<launch_step>(one);
  const auto& twin = std::get<launch_step>(other);
  return launch.entry == twin.entry && launch.shape.blocks == twin.shape.blocks &&
         launch.shape.work == twin.shape.work;
}

/// No less than it adds to a group: its buffers, and its rows in the launches' tables.
std::size_t bytes_in_group(const queued_task& member) {
  return member.device_bytes + member.bytes.count +
         (argument_alignment + sizeof(job_entry)) * member.steps.count;
}

}  // namespace

bool next_are_alike(const batch& from, std::size_t count) {
  const task_list& list = from.list;
  const auto rest = std::span(list.tasks).subspan(from.grouped);
  return std::ranges::all_of(rest.first(std::min(count, rest.size())), [&](const queued_task& each) {
    return each.priority == rest.front().priority && each.is_mergeable == rest.front().is_mergeable &&
           std::ranges::equal(each.steps.in(list.steps), rest.front().steps.in(list.steps), costs_the_same);
  });
}

std::vector<formed_group> next_groups(batch& from, std::size_t most_groups, std::size_t most_bytes,
                                      driver& calls) {
  std::vector<formed_group> groups;
  access_finder finder(from.list, calls);
  for (; from.grouped < from.list.tasks.size(); ++from.grouped) {
    const queued_task& next = from.list.tasks[from.grouped];
    const std::size_t bytes = bytes_in_group(next);
    const std::span<const host_access> accesses = finder.accesses_of(next);
    // The first group that can take it, of those behind the last that it conflicts with.
    std::size_t chosen = groups.size();
    for (std::size_t at = next.is_mergeable ? 0 : groups.size(); at < groups.size(); ++at) {
      const formed_group& group = groups[at];
      if (chosen == groups.size() && group.room > bytes && group.members.size() < most_members &&
          can_share(from.list, *group.members.front(), next))
        chosen = at;
      if (chosen <= at && group.footprint.conflicts_with(accesses)) chosen = groups.size();
    }
    if (chosen == most_groups) break;
    if (chosen == groups.size()) groups.push_back({.room = next.is_mergeable ? most_bytes : 0});
    formed_group& group = groups[chosen];
    group.members.push_back(&next);
    group.footprint.add(accesses);
    group.room -= std::min(group.room, bytes);
  }
  return groups;
}

}  // namespace dovetail::detail
