#include "task_memory.hpp"

#include <algorithm>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr byte_count most_pinned = mebibytes(1024);

}  // namespace

task_memory::task_memory(stream_pool& pool, byte_count budget)
    : pool_(&pool),
      budget_(budget.count),
      pinned_(pool.calls(), memory_space::pinned, std::min(most_pinned, byte_count{budget_})) {
  for (const device_id on : device_ids(pool.devices())) devices_.emplace_back(pool.calls(on), budget);
}

byte_count task_memory::device_peak() const {
  byte_count most;
  for (const on_device& each : devices_) most = std::max(most, each.arena.peak());
  return most;
}

std::shared_ptr<device_room> task_memory::make_room(std::size_t bytes, device_id on) {
  return {new device_room{.bytes = round_up(bytes, buffer_alignment), .device = on},
          [&own = devices_[on]](device_room* gone) {
            const std::unique_ptr<device_room> owned(gone);
            own.placed.erase(gone);
            if (gone->first != nullptr) own.arena.give_back({gone->first, gone->bytes});
          }};
}

bool task_memory::try_to_place(work_item& next) {
  for (const std::shared_ptr<device_room>& each : next.rooms) {
    if (each->first != nullptr) continue;
    each->first = devices_[each->device].arena.take(each->bytes).data();
    if (each->first == nullptr) return false;
    devices_[each->device].placed.insert(each.get());
  }
  const auto take = [](slot_arena& arena, std::size_t bytes, std::span<std::byte>& slot) {
    if (slot.size() < bytes) slot = arena.take(bytes);
    return slot.size() >= bytes;
  };
  if (!take(devices_[next.device()].arena, next.bound->device_bytes(), next.device_slot) ||
      !take(pinned_, next.bound->pinned_bytes(), next.pinned_slot))
    return false;
  next.bound->move_to(next.device_slot.data(), next.pinned_slot.data());
  return true;
}

void task_memory::gather_for(work_item& next) {
  const device_id on = next.device();
  give_back_slots(next);
  std::size_t wanted = next.bound->device_bytes();
  for (const std::shared_ptr<device_room>& each : next.rooms)
    wanted += each->first == nullptr && each->device == on ? each->bytes : 0;
  const std::vector<device_room*> rooms(devices_[on].placed.begin(), devices_[on].placed.end());
  next.pinned_slot = pinned_.take(std::min(budget_, mebibytes(1).count));
  if (!devices_[on].arena.try_to_compact(rooms, wanted, next.pinned_slot, pool_->stream(0, on)))
    move_through_host(rooms, wanted, on);
  give_back_slots(next);
}

/// The rooms lie in several chunks, which one is to replace. The budget has no room for both.
void task_memory::move_through_host(std::span<device_room* const> rooms, std::size_t wanted, device_id on) {
  driver& calls = pool_->calls(on);
  stream_ref stream = pool_->stream(0, on);
  slot_arena& arena = devices_[on].arena;
  std::vector<std::vector<std::byte>> contents;
  for (const device_room* each : rooms) {
    calls.copy({contents.emplace_back(each->bytes).data(), each->first, each->bytes}, {}, stream);
    wanted += each->bytes;
  }
  calls.synchronize(stream);
  for (device_room* each : rooms) arena.give_back({std::exchange(each->first, nullptr), each->bytes});
  arena.reserve(budget_);
  arena.reserve(wanted);  // In case the driver has less than the budget.
  for (std::size_t at = 0; device_room * each : rooms) {
    each->first = arena.take(each->bytes).data();
    if (each->first == nullptr)
      throw run_error("another user of the GPU has taken the memory that held the data of handles");
    calls.copy({each->first, contents[at++].data(), each->bytes}, {}, stream);
  }
  calls.synchronize(stream);
}

void task_memory::give_back_slots(work_item& done) {
  devices_[done.device()].arena.give_back(std::exchange(done.device_slot, {}));
  pinned_.give_back(std::exchange(done.pinned_slot, {}));
}

void task_memory::give_back(work_item& done) {
  give_back_slots(done);
  done.rooms.clear();
}

}  // namespace dovetail::detail
