#include "resident_data.hpp"

#include <algorithm>
#include <cstring>

namespace dovetail::detail {
namespace {

copy_step copy_with_host(const handle_state& data, bool is_output) {
  return {.is_output = is_output,
          .bytes = data.bytes,
          .host = data.host.first,
          .rows = data.host.rows,
          .pitch = data.host.pitch};
}

}  // namespace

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
  for (const device_id on : device_ids(devices_.size())) {
    for (const std::shared_ptr<handle_state>& each : devices_[on].resident) each->replicas[on].room.reset();
  }
}

/// Gives the bytes of what the window does not use, and is left on the device.
std::size_t resident_data::evict_for(const task_window& next, std::uint64_t window_number,
                                     std::size_t most_of_others, device_id on) {
  std::size_t of_others = devices_[on].bytes;
  for (const handle_state* each : next.handles)
    of_others -= each->replicas[on].room ? each->replicas[on].room->bytes : 0;
  for (auto place = devices_[on].resident.begin(); of_others > most_of_others;) {
    const std::shared_ptr<handle_state> oldest = *place++;
    if (oldest->window == window_number) continue;
    of_others -= oldest->replicas[on].room->bytes;
    if (!oldest->host_is_current) add_write_back(*oldest, on);
    end_stay(*oldest, on);
  }
  return of_others;
}

byte_count resident_data::make_room_for(const task_window& next, std::uint64_t window_number,
                                        byte_count budget) {
  constexpr std::size_t tasks_that_overlap = 3;
  const std::size_t wanted =
      next.handle_bytes + std::min(next.own_bytes, tasks_that_overlap * next.largest_own);
  std::size_t left = budget.count;
  for (const device_id on : device_ids(devices_.size())) {
    left = std::min(left, budget.count - evict_for(next, window_number,
                                                   budget.count - std::min(wanted, budget.count), on));
    if (next.handle_bytes > budget.count) memory_->reserve_all(on);
  }
  // A plan knows of only one room for each handle, so others can stay only where memory does not matter.
  if (devices_.size() > 1 && next.own_bytes + next.handle_bytes > left) {
    for (handle_state* each : next.handles) end_stays(*each, each->first_device());
  }
  return {left};
}

std::vector<buffer> resident_data::buffers_of(const task_window& next, std::uint64_t window_number) {
  const bool hands_back = !next.requests.empty() && next.requests.back()->kind == entry_kind::hand_back;
  std::vector<buffer> buffers;
  buffers.reserve(next.handles.size());
  for (const handle_state* each : next.handles) {
    const std::optional<device_id> on = each->first_device();
    buffers.push_back({.name = each->name,
                       .size = {round_up(each->bytes, buffer_alignment)},
                       .starts_on_device = on.has_value(),
                       .starts_on_both = on && each->host_is_current,
                       .may_end_on_device = !(hands_back && each->is_tracked),
                       .device = on.value_or(0)});
  }
  for (const queued_task* request : next.requests) {
    const handle_state* subject = request->extras->subject.get();
    if (subject == nullptr || subject->window != window_number) continue;
    buffers[subject->buffer].may_end_on_device = false;
    buffers[subject->buffer].is_scratch = request->kind == entry_kind::release && !subject->is_tracked;
  }
  return buffers;
}

void resident_data::begin_stay(handle_state& data, device_id on) {
  end_stay(data, on);
  device_contents& own = devices_[on];
  data.replicas[on] = {.room = memory_->make_room(data.bytes, on),
                       .among_resident = own.resident.insert(own.resident.end(), data.shared_from_this())};
  own.bytes += data.replicas[on].room->bytes;
}

void resident_data::end_stay(handle_state& data, device_id on) {
  replica& gone = data.replicas[on];
  if (!gone.room) return;
  devices_[on].bytes -= gone.room->bytes;
  gone.room.reset();
  devices_[on].resident.erase(gone.among_resident);
}

void resident_data::end_stays(handle_state& data, std::optional<device_id> except) {
  for (const device_id on : device_ids(devices_.size())) {
    if (on != except) end_stay(data, on);
  }
}

void resident_data::use_room(handle_state& data, device_id on, work_item& user) {
  const replica& own = data.replicas[on];
  devices_[on].resident.splice(devices_[on].resident.end(), devices_[on].resident, own.among_resident);
  user.rooms.push_back(own.room);
  if (own.fetch && items_->is_unfinished(*own.fetch)) user.data_inputs.push_back(*own.fetch);
}

void resident_data::add_use(handle_state& data, work_item& user, bool writes) {
  if (data.users.writer != user.number &&
      (data.users.readers.empty() || data.users.readers.back() != user.number))
    use_room(data, user.device(), user);
  order_after(data.users, user, writes, *items_);
  if (!writes) return;
  data.host_is_current = false;
  end_stays(data, user.device());
}

void resident_data::provide_host_memory(handle_state& data) const {
  if (data.host.first != nullptr) return;
  data.backing = {driver_->allocate(memory_space::pinned, data.bytes),
                  [calls = driver_](std::byte* memory) { calls->release(memory_space::pinned, memory); }};
  data.host.first = static_cast<std::byte*>(std::memset(data.backing.get(), 0, data.bytes));
}

work_item& resident_data::add_copy(handle_state& data, device_id on, const copy_step& step) {
  work_item& item = items_->add();
  item.copied = data.shared_from_this();
  if (devices_.size() > 1) item.work.device = on;
  item.own_steps = std::make_unique<task_list>();
  item.own_steps->buffers.push_back(
      {.bytes = data.bytes, .handle = &data, .room = data.replicas[on].room.get()});
  item.own_steps->steps.emplace_back(step);
  item.own_task = &item.own_steps->tasks.emplace_back();
  item.own_task->kind = entry_kind::read;
  item.own_task->name = item.work.name = (step.is_output ? "write-back of " : "fetch of ") + data.name;
  item.own_task->buffers.count = item.own_task->steps.count = 1;
  add_use(data, item, false);
  return item;
}

work_item& resident_data::add_fetch(handle_state& data, device_id on, std::optional<device_id> peer) {
  work_item& item = add_copy(
      data, on, peer ? copy_step{.is_from_peer = true, .bytes = data.bytes} : copy_with_host(data, false));
  data.replicas[on].fetch = item.number;
  if (peer) {
    item.own_steps->buffers.push_back(
        {.bytes = data.bytes, .handle = &data, .room = data.replicas[*peer].room.get()});
    ++item.own_task->buffers.count;
    use_room(data, *peer, item);
    moved_between_devices.count += data.bytes;
    return item;
  }
  if (data.write_back) item.data_inputs.push_back(*data.write_back);
  if (data.host.first != nullptr) fetched.count += data.bytes;
  return item;
}

void resident_data::add_write_back(handle_state& data, device_id on) {
  provide_host_memory(data);
  data.write_back = add_copy(data, on, copy_with_host(data, true)).number;
  data.host_is_current = true;
  written_back.count += data.bytes;
}

void resident_data::bring_to_host(handle_state& data, bool leaves_devices) {
  if (const std::optional<device_id> on = data.first_device(); on && !data.host_is_current)
    add_write_back(data, *on);
  if (leaves_devices) end_stays(data);
}

void resident_data::serve(const queued_task& request) {
  handle_state* subject = request.extras->subject.get();
  if (subject == nullptr) {
    for (const device_contents& own : devices_) {
      for (const std::shared_ptr<handle_state>& each :
           std::vector(own.resident.begin(), own.resident.end())) {
        if (each->is_tracked) bring_to_host(*each, !each->stays);
      }
    }
  } else if (request.kind == entry_kind::release && !subject->is_tracked) {
    end_stays(*subject);
  } else {
    provide_host_memory(*subject);
    bring_to_host(*subject, request.kind != entry_kind::read);
  }
}

}  // namespace dovetail::detail
