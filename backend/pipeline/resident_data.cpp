#include "resident_data.hpp"

#include <algorithm>
#include <cstring>

namespace dovetail::detail {

void order_after(data_users& earlier, work_item& next, bool writes, const item_sequence& items) {
  const auto follow = [&](std::uint64_t number) {
    if (number != next.number) next.data_inputs.push_back(number);
  };
  if (earlier.writer) follow(*earlier.writer);
  std::vector<std::uint64_t>& readers = earlier.readers;
  if (writes) {
    std::ranges::for_each(readers, follow);
    readers.clear();
    earlier.writer = next.number;
    return;
  }
  if (readers.size() == readers.capacity()) {
    std::erase_if(readers, [&](std::uint64_t number) { return !items.is_unfinished(number); });
    readers.reserve(2 * readers.size());
  }
  if (readers.empty() || readers.back() != next.number) readers.push_back(next.number);
}

resident_data::~resident_data() {
  for (const std::shared_ptr<handle_state>& each : resident_) each->room.reset();
}

byte_count resident_data::make_room_for(const task_window& next, std::uint64_t window_number,
                                        byte_count budget) {
  constexpr std::size_t tasks_that_overlap = 3;
  const std::size_t wanted =
      next.handle_bytes + std::min(next.own_bytes, tasks_that_overlap * next.largest_own);
  std::size_t of_others = resident_bytes_;
  for (const handle_state* each : next.handles) of_others -= each->room ? each->room->bytes : 0;
  for (auto place = resident_.begin(); of_others > 0 && of_others + wanted > budget.count;) {
    const std::shared_ptr<handle_state> oldest = *place++;
    if (oldest->window == window_number) continue;
    of_others -= oldest->room->bytes;
    bring_to_host(*oldest, true);
  }
  if (next.handle_bytes > budget.count) memory_->reserve_all();
  return {budget.count - of_others};
}

std::vector<buffer> resident_data::buffers_of(const task_window& next, std::uint64_t window_number) {
  const bool hands_back = !next.requests.empty() && next.requests.back()->kind == entry_kind::hand_back;
  std::vector<buffer> buffers;
  buffers.reserve(next.handles.size());
  for (const handle_state* each : next.handles) {
    buffers.push_back({.name = each->name,
                       .size = {round_up(each->bytes, buffer_alignment)},
                       .starts_on_device = each->room != nullptr,
                       .starts_on_both = each->room && each->host_is_current,
                       .may_end_on_device = !(hands_back && each->is_tracked)});
  }
  for (const queued_task* request : next.requests) {
    const handle_state* subject = request->extras->subject.get();
    if (subject == nullptr || subject->window != window_number) continue;
    buffers[subject->buffer].may_end_on_device = false;
    buffers[subject->buffer].is_scratch = request->kind == entry_kind::release && !subject->is_tracked;
  }
  return buffers;
}

void resident_data::begin_stay(handle_state& data) {
  end_stay(data);
  data.among_resident = resident_.insert(resident_.end(), data.shared_from_this());
  data.room = memory_->make_room(data.bytes);
  resident_bytes_ += data.room->bytes;
}

void resident_data::end_stay(handle_state& data) {
  if (!data.room) return;
  resident_bytes_ -= data.room->bytes;
  data.room.reset();
  resident_.erase(data.among_resident);
}

void resident_data::add_use(handle_state& data, work_item& user, bool writes) {
  resident_.splice(resident_.end(), resident_, data.among_resident);
  if (data.users.writer != user.number &&
      (data.users.readers.empty() || data.users.readers.back() != user.number))
    user.rooms.push_back(data.room);
  order_after(data.users, user, writes, *items_);
}

void resident_data::provide_host_memory(handle_state& data) const {
  if (data.host.first != nullptr) return;
  data.backing = {driver_->allocate(memory_space::pinned, data.bytes),
                  [calls = driver_](std::byte* memory) { calls->release(memory_space::pinned, memory); }};
  data.host.first = static_cast<std::byte*>(std::memset(data.backing.get(), 0, data.bytes));
}

/// A fetch counts as a write and a write-back as a read, which also orders what they do to the host's copy.
work_item& resident_data::add_copy(handle_state& data, bool is_fetch) {
  if (!is_fetch) provide_host_memory(data);
  work_item& item = items_->add();
  item.copied = data.shared_from_this();
  item.own_steps = std::make_unique<task_list>();
  item.own_steps->buffers.push_back({.bytes = data.bytes, .handle = &data, .room = data.room.get()});
  item.own_steps->steps.emplace_back(
      copy_step{!is_fetch, 0, 0, data.bytes, data.host.first, data.host.rows, data.host.pitch});
  item.own_task = &item.own_steps->tasks.emplace_back();
  item.own_task->kind = entry_kind::read;
  item.own_task->name = item.work.name = (is_fetch ? "fetch of " : "write-back of ") + data.name;
  item.own_task->buffers.count = item.own_task->steps.count = 1;
  add_use(data, item, is_fetch);
  data.host_is_current = true;
  if (data.host.first != nullptr) (is_fetch ? fetched : written_back).count += data.bytes;
  return item;
}

void resident_data::bring_to_host(handle_state& data, bool leaves_device) {
  if (!data.host_is_current) add_copy(data, false);
  if (leaves_device) end_stay(data);
}

void resident_data::serve(const queued_task& request) {
  handle_state* subject = request.extras->subject.get();
  if (subject == nullptr) {
    for (const std::shared_ptr<handle_state>& each : std::vector(resident_.begin(), resident_.end())) {
      if (each->is_tracked) bring_to_host(*each, !each->stays);
    }
  } else if (request.kind == entry_kind::release && !subject->is_tracked) {
    end_stay(*subject);
  } else {
    provide_host_memory(*subject);
    bring_to_host(*subject, request.kind != entry_kind::read);
  }
}

}  // namespace dovetail::detail
