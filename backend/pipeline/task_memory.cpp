#include "task_memory.hpp"

#include <algorithm>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr byte_count most_pinned = mebibytes(1024);

}  // namespace

task_memory::task_memory(driver& calls, byte_count budget)
    : driver_(&calls),
      budget_(budget.count),
      device_(calls, memory_space::device, {budget_}),
      pinned_(calls, memory_space::pinned, std::min(most_pinned, byte_count{budget_})) {}

std::shared_ptr<device_room> task_memory::make_room(std::size_t bytes) {
  return {new device_room{round_up(bytes, buffer_alignment)}, [this](device_room* gone) {
            const std::unique_ptr<device_room> owned(gone);
            placed_.erase(gone);
            if (gone->first != nullptr) device_.give_back({gone->first, gone->bytes});
          }};
}

bool task_memory::try_to_place(work_item& next) {
  for (const std::shared_ptr<device_room>& each : next.rooms) {
    if (each->first != nullptr) continue;
    each->first = device_.take(each->bytes).data();
    if (each->first == nullptr) return false;
    placed_.insert(each.get());
  }
  const auto take = [](slot_arena& arena, std::size_t bytes, std::span<std::byte>& slot) {
    if (slot.size() < bytes) slot = arena.take(bytes);
    return slot.size() >= bytes;
  };
  if (!take(device_, next.bound->device_bytes(), next.device_slot) ||
      !take(pinned_, next.bound->pinned_bytes(), next.pinned_slot))
    return false;
  next.bound->move_to(next.device_slot.data(), next.pinned_slot.data());
  return true;
}

void task_memory::gather_for(work_item& next, stream_ref stream) {
  give_back_slots(next);
  std::size_t wanted = next.bound->device_bytes();
  for (const std::shared_ptr<device_room>& each : next.rooms)
    wanted += each->first == nullptr ? each->bytes : 0;
  const std::vector<device_room*> rooms(placed_.begin(), placed_.end());
  next.pinned_slot = pinned_.take(std::min(budget_, mebibytes(1).count));
  if (!device_.try_to_compact(rooms, wanted, next.pinned_slot, stream))
    move_through_host(rooms, wanted, stream);
  give_back_slots(next);
}

/// The rooms lie in several chunks, which one is to replace. The budget has no room for both.
void task_memory::move_through_host(std::span<device_room* const> rooms, std::size_t wanted,
                                    stream_ref stream) {
  std::vector<std::vector<std::byte>> contents;
  for (const device_room* each : rooms) {
    driver_->copy({contents.emplace_back(each->bytes).data(), each->first, each->bytes}, {}, stream);
    wanted += each->bytes;
  }
  driver_->synchronize(stream);
  for (device_room* each : rooms) device_.give_back({std::exchange(each->first, nullptr), each->bytes});
  device_.reserve(budget_);
  device_.reserve(wanted);  // In case the driver has less than the budget.
  for (std::size_t at = 0; device_room * each : rooms) {
    each->first = device_.take(each->bytes).data();
    if (each->first == nullptr)
      throw run_error("another user of the GPU has taken the memory that held the data of handles");
    driver_->copy({each->first, contents[at++].data(), each->bytes}, {}, stream);
  }
  driver_->synchronize(stream);
}

void task_memory::give_back_slots(work_item& done) {
  device_.give_back(std::exchange(done.device_slot, {}));
  pinned_.give_back(std::exchange(done.pinned_slot, {}));
}

void task_memory::give_back(work_item& done) {
  give_back_slots(done);
  done.rooms.clear();
}

}  // namespace dovetail::detail
