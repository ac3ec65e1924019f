#include "dovetail/kernels/detail/run_rooms.hpp"

#include <algorithm>
#include <utility>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/buffers.hpp"

namespace dovetail::detail {

run_rooms::run_rooms(const workload& planned)
    : work_(&planned), number_(planned), holders_(planned.tasks.size() + planned.stays.size()) {
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    holders_[id].accounted = memory_of(planned.tasks[id]).count;
    holders_[id].is_anywhere = !planned.tasks[id].device;
    holders_[id].on = planned.tasks[id].device.value_or(0);
  }
  for (stay_id id = 0; id < planned.stays.size(); ++id) {
    holder& stay = holders_[number_of({.id = id})];
    stay.accounted = planned.buffers[planned.stays[id].buffer].size.count;
    stay.most_pieces = SIZE_MAX;
    stay.on = planned.stays[id].device;
    static_cast<void>(stay.area.add(stay.accounted));
  }
  for (const memory_handover& each : planned.handovers)
    holders_[number_of(each.to)].givers.emplace_back(number_of(each.from),
                                                     round_up(each.bytes.count, buffer_alignment));
}

template <typename Visit>
void run_rooms::for_each_holder(command_ref ref, Visit visit) {
  const task& work = work_->tasks[ref.task];
  if (!runs_on_gpu(work.commands[ref.index].kind)) return;
  visit(holders_[ref.task]);
  if (const auto owner = borrowed_.find(number_(ref)); owner != borrowed_.end())
    visit(holders_[owner->second]);
  for (const task& job : jobs_in(work)) {
    for (const buffer_access& access : job.accesses) {
      visit(holders_[number_of({.id = access.stay})]);
      if (access.source != no_stay) visit(holders_[number_of({.id = access.source})]);
    }
  }
}

/// Where a plan hands memory over, a holder takes all that the model counts, so that it can pass that on.
std::size_t run_rooms::bytes_wanted(const holder& taker) const {
  return std::max(taker.area.size(), work_->stays.empty() ? 0 : round_up(taker.accounted, buffer_alignment));
}

/// What a plan takes of memory that has not been used before. Without a plan of handovers, that is
/// everything.
std::size_t run_rooms::most_held(device_id on) const {
  std::size_t bytes = 0;
  for (const holder& each : holders_) bytes += each.is_anywhere || each.on == on ? each.accounted : 0;
  for (const memory_handover& each : work_->handovers)
    bytes -= device_of(each.to) == on ? each.bytes.count : 0;
  return bytes;
}

std::size_t run_rooms::size_for_all(device_id on) const {
  memory_area all_at_once{page};
  for (const holder& each : holders_) {
    if (each.is_anywhere || each.on == on) static_cast<void>(all_at_once.add(each.area.size()));
  }
  return all_at_once.size();
}

std::size_t run_rooms::size_if_shared(device_id on, std::optional<byte_count> memory) const {
  std::size_t unaccounted = 0;  // Alignment, and the copies of tasks whose `memory` is less than those.
  double worst_ratio = 0;
  for (const holder& each : holders_) {
    const std::size_t excess = bytes_wanted(each) - std::min(bytes_wanted(each), each.accounted);
    if (excess == 0 || (!each.is_anywhere && each.on != on)) continue;
    unaccounted += excess;
    worst_ratio = std::max(worst_ratio, static_cast<double>(excess) / static_cast<double>(each.accounted));
  }
  if (!memory) return most_held(on) + unaccounted;
  const double most_at_once = worst_ratio * static_cast<double>(memory->count);
  // Handovers are rounded up too. Some slack keeps that from pausing the run.
  constexpr double slack = 1 << 20;
  return std::min(memory->count, most_held(on)) +
         static_cast<std::size_t>(std::min(static_cast<double>(unaccounted), slack + most_at_once));
}

void run_rooms::give_fixed_places() {
  for (holder& each : holders_) {
    if (!each.is_anywhere) continue;
    for (memory_area& pool : pools) each.held = {{pool.add(each.area.size()).offset, each.area.size()}};
  }
  for (holder& each : holders_) {
    if (!each.is_anywhere) each.held = {{pools[each.on].add(each.area.size()).offset, each.area.size()}};
  }
}

void run_rooms::lay_out(const machine& target) {
  for (const device_id on : device_ids(target.device_count())) {
    pools.emplace_back(page);
    const std::optional<byte_count> memory = target.memory_on(on);
    is_shared_ |= memory && std::max(memory->count, size_if_shared(on, memory)) < size_for_all(on);
  }
  if (!is_shared_) return give_fixed_places();
  for (const device_id on : device_ids(pools.size()))
    static_cast<void>(pools[on].add(size_if_shared(on, target.memory_on(on))));
  for (task_id id = 0; id < work_->tasks.size(); ++id) {
    for (std::uint32_t index = 0; index < work_->tasks[id].commands.size(); ++index)
      for_each_holder({id, index}, [](holder& used) { ++used.commands; });
  }
}

void run_rooms::point_to_room(holder& owner) const {
  if (!owner.held.empty()) owner.area.move_to(pools[owner.on].at(owner.held.front().offset).get());
}

void run_rooms::reset() {
  pauses_ = 0;
  free_.clear();
  for (const memory_area& each : pools) free_.emplace_back(each.size());
  for (holder& each : holders_) {
    if (is_shared_) each.held.clear();
    point_to_room(each);
    each.is_open = false;
    each.unissued = each.unfinished = each.commands;
  }
  for (stay_id id = 0; is_shared_ && id < work_->stays.size(); ++id) {
    holder& stay = holders_[number_of({.id = id})];
    if (work_->stays[id].is_initial && stay.commands > 0) static_cast<void>(try_open(stay));
  }
}

void run_rooms::place(task_id id, device_id on) {
  holders_[id].on = on;
  point_to_room(holders_[id]);
}

bool run_rooms::try_open(holder& taker) {
  const auto lacking = [&] { return bytes_wanted(taker) - bytes_in(taker.held); };
  for (const auto& [giver, bytes] : taker.givers)
    room_pool::take_from(holders_[giver].held, taker.held, std::min(bytes, lacking()));
  free_[taker.on].take(taker.held, lacking());
  point_to_room(taker);
  return taker.is_open = bytes_in(taker.held, taker.most_pieces) >= taker.area.size();
}

void run_rooms::open_after_pause(holder& taker, const drain_function& drain, const move_function& move) {
  ++pauses_;
  drain();
  std::vector<room*> in_use;
  for (holder& each : holders_) {
    if (each.on != taker.on) continue;
    if (!each.is_open || each.unissued == 0) free_[each.on].release(each.held);
    if (!each.held.empty()) in_use.push_back(&each.held);
  }
  if (try_open(taker)) return;
  free_[taker.on].release(taker.held);
  std::ranges::for_each(free_[taker.on].compact(in_use, bytes_wanted(taker)), move);
  for (holder& each : holders_) point_to_room(each);
  if (!try_open(taker)) throw run_error("the schedule holds more device memory than the machine has");
}

void run_rooms::prepare(command_ref ref, const drain_function& drain, const move_function& move) {
  if (!is_shared_) return;
  for_each_holder(ref, [&](holder& used) {
    if (!used.is_open && !try_open(used)) open_after_pause(used, drain, move);
  });
  for_each_holder(ref, [](holder& used) { --used.unissued; });
}

void run_rooms::finished(command_ref ref) {
  if (!is_shared_) return;
  for_each_holder(ref, [&](holder& used) {
    if (--used.unfinished == 0) free_[used.on].release(used.held);
  });
}

std::span<std::byte> run_rooms::bytes_at(memory_holder owner, std::size_t offset) const {
  auto piece = room_of(owner).begin();
  for (; offset >= piece->bytes; ++piece) offset -= piece->bytes;
  return {pools[device_of(owner)].at(piece->offset + offset).get(), piece->bytes - offset};
}

}  // namespace dovetail::detail
