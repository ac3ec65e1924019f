// Where a group's buffers lie, and which commands it takes.

#include "group_layout.hpp"

#include <algorithm>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t largest_pitch = (std::size_t{1} << 31U) - 1;

/// Pageable memory gets the bounds of a device's page, which saves asking for each of its neighbours.
memory_region region_of(const copy_step& copy, driver& calls) {
  constexpr std::size_t page = mebibytes(2).count;
  const memory_region region = calls.locate(copy.host);
  if (region.space == memory_space::device) throw run_error("a copy's host memory is on the device");
  if (region.space == memory_space::pinned) return region;
  return {memory_space::pageable, reinterpret_cast<std::uintptr_t>(copy.host) / page * page, page};
}

}  // namespace

group_layout::group_layout(const task_list& list, task_group members, driver& calls)
    : list_(&list), members_(std::move(members)) {
  place_buffers();
  const std::span<const queued_step> steps = members_.front()->steps.in(list.steps);
  std::vector<std::size_t> table_offsets(steps.size());
  for (std::uint32_t step = 0; members_.size() > 1 && step < steps.size(); ++step) {
    table_offsets[step] = table_bytes_;
    if (std::holds_alternative<launch_step>(steps[step])) table_bytes_ += table_size(step);
  }
  pinned_bytes_ = table_bytes_;
  device_bytes_ += table_bytes_;
  if (table_bytes_ > 0) add({.way = route::tables}, {.kind = command_kind::h2d, .bytes = {table_bytes_}});

  for (std::uint32_t step = 0; step < steps.size(); ++step) {
    if (const auto* call = std::get_if<call_step>(&steps[step])) {
      add({.way = route::call, .step = step, .load = {call->kind, 1.0 + static_cast<double>(device_bytes_)}},
          {.kind = command_kind::kernel});
    } else if (std::holds_alternative<copy_step>(steps[step])) {
      add_copy(step, calls);
    } else {
      add_launch(step, table_offsets[step]);
    }
  }
  add_staging();
}

void group_layout::place_buffers() {
  const std::uint32_t buffers = members_.front()->buffers.count;
  offsets_.reserve(buffers * members_.size());
  for (std::uint32_t buffer = 0; buffer < buffers; ++buffer) {
    for (const queued_task* member : members_) {
      offsets_.push_back(device_bytes_);
      device_bytes_ += list_->buffers[member->buffers.first + buffer].bytes;
    }
    device_bytes_ = round_up(device_bytes_, buffer_alignment);
  }
}

std::size_t group_layout::reserve_pinned(std::size_t bytes) {
  const std::size_t offset = round_up(pinned_bytes_, buffer_alignment);
  pinned_bytes_ = offset + bytes;
  return offset;
}

void group_layout::add(const action& how, const command& what) {
  actions_.push_back(how);
  commands_.push_back(what);
}

void group_layout::add_copy(std::uint32_t step, driver& calls) {
  const auto address_in = [&](std::size_t member) {
    return reinterpret_cast<std::uintptr_t>(step_of<copy_step>(member, step).host);
  };
  const auto& first = step_of<copy_step>(0, step);
  const std::size_t pitch = members_.size() > 1 ? address_in(1) - address_in(0) : first.bytes;
  bool is_pinned = true;
  bool is_in_one_piece = true;
  bool is_in_rows = pitch >= first.bytes && pitch <= largest_pitch;
  std::size_t bytes = 0;
  std::size_t pieces = 0;
  // What the driver says of an address holds only while these tasks keep it in use.
  memory_region region;
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& copy = step_of<copy_step>(member, step);
    if (!region.holds(copy.host, copy.bytes)) {
      region = region_of(copy, calls);
      is_pinned = is_pinned && region.space == memory_space::pinned && region.holds(copy.host, copy.bytes);
      if (member > 0) is_in_one_piece = is_in_rows = false;
    }
    is_in_one_piece = is_in_one_piece && address_in(member) == address_in(0) + bytes;
    is_in_rows =
        is_in_rows && copy.bytes == first.bytes && address_in(member) == address_in(0) + member * pitch;
    bytes += copy.bytes;
    pieces += (copy.bytes + largest_piece - 1) / largest_piece;
  }

  action how{.step = step};
  if (!is_pinned) {
    how = {.way = route::staged, .step = step, .offset = reserve_pinned(bytes)};
  } else if (!is_in_one_piece && is_in_rows) {
    how = {.step = step, .count = members_.size(), .pitch = pitch};
  } else if (!is_in_one_piece) {
    how = {.way = route::scattered,
           .step = step,
           .count = pieces,
           .offset = reserve_pinned(pieces * sizeof(copy_piece))};
  }
  add(how, {.kind = first.kind, .bytes = {bytes}});
}

void group_layout::add_launch(std::uint32_t step, std::size_t table_offset) {
  const auto& first = step_of<launch_step>(0, step);
  action how{.way = route::launch,
             .step = step,
             .offset = table_offset,
             .load = {members_.size() > 1 ? first.merged_entry : first.entry, 0}};
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const launch_shape& shape = step_of<launch_step>(member, step).shape;
    if (shape.blocks.count() > 0)
      how.load.work +=
          shape.work > 0 ? shape.work : std::max(1.0, shape.blocks.count() * shape.threads.count());
  }
  if (how.load.work > 0) add(how, {.kind = command_kind::kernel});
}

/// Puts the CPU's part before each run of copies in, and behind each run of copies out.
void group_layout::add_staging() {
  constexpr bandwidth memcpy_rate{8e9};
  if (std::ranges::count(actions_, route::staged, &action::way) == 0) return;
  const std::vector<action> actions = std::exchange(actions_, {});
  const std::vector<command> commands = std::exchange(commands_, {});
  for (std::size_t first = 0, end = 0; first < actions.size(); first = end) {
    const command_kind kind = commands[first].kind;
    byte_count staged;
    for (; end < actions.size() && commands[end].kind == kind; ++end) {
      if (actions[end].way == route::staged) staged += commands[end].bytes;
    }
    const auto add_cpu_part = [&](command_kind wanted, std::size_t served) {
      if (kind != wanted || staged.count == 0) return;
      add({.way = route::staging, .step = static_cast<std::uint32_t>(served), .count = end - first},
          {.kind = command_kind::cpu, .time = memcpy_rate.time_for(staged)});
    };
    add_cpu_part(command_kind::h2d, actions_.size() + 1);
    for (std::size_t at = first; at < end; ++at) add(actions[at], commands[at]);
    add_cpu_part(command_kind::d2h, actions_.size() - (end - first));
  }
}

}  // namespace dovetail::detail
