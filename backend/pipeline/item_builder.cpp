#include "item_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "task_tiles.hpp"

namespace dovetail::detail {
namespace {

/// More would save next to nothing, and would keep the first of them waiting longer.
constexpr std::size_t most_members = 1'024;
constexpr std::size_t most_fused = 256;

}  // namespace

void item_builder::forget_finished() {
  const auto is_over = [&](std::uint64_t number) { return !items_->is_unfinished(number); };
  std::erase_if(using_host_memory_, is_over);
  std::erase_if(arrays_, [&](const auto& each) {
    return (!each.second.writer || is_over(*each.second.writer)) &&
           std::ranges::all_of(each.second.readers, is_over);
  });
}

bool item_builder::is_in_use(address_range memory) {
  return std::ranges::any_of(using_host_memory_, [&](std::uint64_t number) {
    return items_->is_unfinished(number) && (*items_)[number].footprint.overlaps(memory);
  });
}

void item_builder::add_items(const task_window& next, const window_plan& plan, byte_count memory) {
  forget_finished();
  window_ = &next;
  plan_ = &plan;
  memory_ = memory.count;
  stays_ = plan.first_stays;
  parts_done_.assign(next.tasks.size(), 0);
  fusing_ = nullptr;

  const std::uint64_t first = items_->size();
  std::vector<std::uint64_t> last_items;  // Of each piece.
  for (first_task_ = 0; first_task_ < next.tasks.size();
       first_task_ += static_cast<std::uint32_t>(plan.tasks)) {
    for (const planned_piece& piece : plan.pieces) {
      const std::uint64_t before = items_->size();
      add_piece(piece);
      if (!plan.reuses_memory) continue;
      last_items.push_back(items_->size() - 1);
      for (const std::uint32_t earlier :
           std::span(piece.after).first(items_->size() > before ? piece.after.size() : 0))
        (*items_)[last_items.back()].room_inputs.push_back(last_items[earlier]);
    }
  }
  for (buffer_id id = 0; id < next.handles.size(); ++id) {
    for (const device_id on : device_ids(plan.devices)) {
      if (plan.is_dropped[plan.replica_of(id, on)]) data_->end_stay(*next.handles[id], on);
    }
  }
  for (std::uint64_t number = first; number < items_->size(); ++number) complete((*items_)[number]);
  for (std::uint64_t number = first; number < items_->size(); ++number) {
    if (!(*items_)[number].footprint.empty()) using_host_memory_.push_back(number);
  }
}

/// While no room is needed twice, data keeps the one that it has. Gives whether any got a new one.
bool item_builder::open_stays(const planned_piece& piece) {
  const device_id on = piece.device.value_or(0);
  bool has_new = false;
  for (const auto& [id, stay] : piece.stays) {
    handle_state& data = *window_->handles[id];
    const bool is_other = std::exchange(stays_[plan_->replica_of(id, on)], stay) != stay;
    if (data.replicas[on].room && !(is_other && plan_->reuses_memory)) continue;
    data_->begin_stay(data, on);
    has_new = true;
  }
  return has_new;
}

/// A device may have the data from an earlier window, and the host from an earlier write-back.
void item_builder::add_copy(const planned_piece& piece) {
  handle_state& data = *window_->handles[piece.stays.front().first];
  const device_id on = piece.device.value_or(0);
  if (!piece.is_fetch) {
    if (data.replicas[on].room && !data.host_is_current) data_->add_write_back(data, on);
  } else if (open_stays(piece)) {
    work_item& item = data_->add_fetch(data, on, piece.peer);
    if (piece.peer) item.work.placed = input_lane_;
  }
}

void item_builder::add_piece(const planned_piece& piece) {
  const bool fuses = piece.is_tiny && !plan_->reuses_memory;
  if (!fuses ||
      (fusing_ != nullptr && (fusing_->tasks.size() == most_fused || fusing_->work.device != piece.device)))
    fusing_ = nullptr;
  if (!piece.tasks.empty()) open_stays(piece);
  if (piece.tasks.empty()) {
    add_copy(piece);
  } else if (first_task_ + piece.tasks.front() >= window_->tasks.size()) {
    return;  // The plan was made for more tasks.
  } else if (fuses) {
    if (fusing_ == nullptr) fusing_ = &begin_item(piece, first_task_ + piece.tasks.front());
    add_task(*fusing_, first_task_ + piece.tasks.front());
    if (fusing_->tasks.size() > 1) fusing_->form = group_form::fused;
  } else if (piece.share < 1) {
    add_tiles(piece);
  } else {
    add_groups(piece);
  }
}

/// A policy may merge tasks with different steps, which then make several groups.
void item_builder::add_groups(const planned_piece& piece) {
  std::vector<std::uint32_t> left(piece.tasks.begin(),
                                  std::ranges::lower_bound(piece.tasks, window_->tasks.size() - first_task_));
  for (std::uint32_t& index : left) index += first_task_;
  while (!left.empty()) {
    const queued_task& first = *window_->tasks[left.front()];
    work_item& item = begin_item(piece, left.front());
    item.tasks.reserve(left.size());
    std::size_t bytes = 0;
    std::erase_if(left, [&](std::uint32_t index) {
      const queued_task& next = *window_->tasks[index];
      const bool has_room = item.tasks.size() < most_members && bytes + bytes_in_group(next) <= memory_ / 2;
      if (next.form != first.form || (!item.tasks.empty() && !has_room)) return false;
      bytes += bytes_in_group(next);
      add_task(item, index);
      return true;
    });
    if (item.tasks.size() > 1) item.form = first.may_share_launches ? group_form::merged : group_form::joined;
  }
}

/// Tiles are alike, so each takes the next parts.
void item_builder::add_tiles(const planned_piece& piece) {
  const std::uint32_t index = first_task_ + piece.tasks.front();
  const queued_task& whole = *window_->tasks[index];
  std::size_t& done = parts_done_[index];
  const auto wanted =
      static_cast<std::size_t>(std::ceil(piece.share * static_cast<double>(whole.parts) - 1e-6));
  const std::size_t end = piece.is_last_tile ? whole.parts : std::min(whole.parts, done + wanted);
  const std::size_t padding = std::min(memory_, buffer_alignment * whole.buffers.count);
  const std::size_t most =
      std::max<std::size_t>(1, (memory_ - padding) / (whole.device_bytes / whole.parts + 1));
  for (std::size_t count = 0; done < end; done += count) {
    count = std::min(most, end - done);
    work_item& item = begin_item(piece, index);
    item.work.name += fmt::format("/{}", whole.items_left);
    item.own_steps = tile_of(window_->source->list, whole, done, count);
    item.own_task = &item.own_steps->tasks.front();
    add_task(item, index);
  }
}

work_item& item_builder::begin_item(const planned_piece& piece, std::uint32_t first_task) {
  work_item& item = items_->add();
  item.source = window_->source;
  item.work.name = window_->tasks[first_task]->label();
  item.work.priority = window_->tasks[first_task]->priority;
  item.work.placed = piece.placed;
  item.work.device = piece.device;
  return item;
}

void item_builder::add_task(work_item& item, std::uint32_t index) {
  queued_task& next = *window_->tasks[index];
  task_list& list = window_->source->list;
  item.tasks.push_back(&next);
  if (next.items_left++ == 0) next.first_item = item.number;
  next.end_item = item.number + 1;

  item.footprint.add(window_->accesses_of(index));
  for (const task_edge each : std::ranges::equal_range(window_->host_edges, index, {}, &task_edge::to))
    follow(item, *window_->tasks[each.from]);
  for (const std::uint64_t position : next.inputs.in(list.inputs)) {
    const auto holds_it = [&](const batch& each) {
      return position - each.first_position() < each.list.tasks.size();
    };
    if (const auto found = std::ranges::find_if(*batches_, holds_it); found != batches_->end())
      follow(item, found->list.tasks[position - found->first_position()]);
  }
  for (const queued_pointer& each : next.pointers.in(list.pointers)) {
    if (each.is_loan) order_after(arrays_[range_of(each.address, 0).first], item, each.is_written, *items_);
  }
  if (next.handle_bytes == 0) return;
  for (queued_buffer& each : next.buffers.in(list.buffers)) {
    if (each.handle == nullptr) continue;
    each.room = each.handle->replicas[item.device()].room.get();
    data_->add_use(*each.handle, item, each.mode != access_mode::read);
  }
}

void item_builder::follow(work_item& item, const queued_task& earlier) const {
  for (std::uint64_t number = std::max(earlier.first_item, items_->first());
       number < std::min(earlier.end_item, item.number); ++number)
    item.inputs.push_back(number);
}

void item_builder::complete(work_item& item) {
  if (item.tasks.size() > 1) item.work.name += fmt::format("+{}", item.tasks.size() - 1);
  for (const std::uint64_t earlier :
       std::span(using_host_memory_).first(item.footprint.empty() ? 0 : using_host_memory_.size())) {
    if ((*items_)[earlier].footprint.conflicts_with(item.footprint)) item.inputs.push_back(earlier);
  }
}

}  // namespace dovetail::detail
