#include "batch.hpp"

#include <algorithm>

#include "dovetail/backend/detail/job_table.hpp"

namespace dovetail::detail {
namespace {

/// With the limit on a mergeable launch's blocks, this keeps a shared launch below 2^31 of them.
constexpr std::size_t most_members = 1024;

bool is_same_step(const queued_step& one, const queued_step& other) {
  if (one.index() != other.index()) return false;
  if (const auto* copy = std::get_if<copy_step>(&one)) {
    const auto& twin = std::get<copy_step>(other);
    return copy->kind == twin.kind && copy->buffer == twin.buffer;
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
    return copy->kind == twin.kind && copy->bytes == twin.bytes;
  }
  if (const auto* call = std::get_if<call_step>(&one)) return call->kind == std::get<call_step>(other).kind;
  const auto& launch = std::get<launch_step>(one);
  const auto& twin = std::get<launch_step>(other);
  return launch.entry == twin.entry && launch.shape.blocks == twin.shape.blocks &&
         launch.shape.work == twin.shape.work;
}

/// No less than it adds to a group: its buffers, and its rows in the launches' tables.
std::size_t bytes_in_group(const queued_task& member) {
  return member.device_bytes + member.bytes.count + 2 * argument_alignment * member.steps.count;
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

std::vector<task_group> next_groups(batch& from, std::size_t most_groups, std::size_t most_bytes) {
  std::vector<task_group> groups;
  std::vector<std::size_t> room;
  for (; from.grouped < from.list.tasks.size(); ++from.grouped) {
    const queued_task& next = from.list.tasks[from.grouped];
    const std::size_t bytes = bytes_in_group(next);
    std::size_t at = next.is_mergeable ? 0 : groups.size();
    while (at < groups.size() && (room[at] <= bytes || groups[at].size() == most_members ||
                                  !can_share(from.list, *groups[at].front(), next)))
      ++at;
    if (at == most_groups) break;
    if (at == groups.size()) {
      groups.emplace_back();
      room.push_back(next.is_mergeable ? most_bytes : 0);
    }
    groups[at].push_back(&next);
    room[at] -= std::min(room[at], bytes);
  }
  return groups;
}

}  // namespace dovetail::detail
