#include "slot_arena.hpp"

#include <algorithm>

#include "dovetail/backend/internal/layout.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

/// The driver hands out device memory in pages of this size.
constexpr std::size_t page = mebibytes(2).count;

}  // namespace

std::span<std::byte> slot_arena::take(std::size_t bytes) {
  bytes = round_up(bytes, buffer_alignment);
  if (const auto slot = cut(bytes); !slot.empty()) return slot;
  if (slots_taken_ == 0) is_exhausted_ = false;
  const std::size_t needed = round_up(bytes, page);
  // Chunks that are too small give way, or they would keep a part of the budget idle for good.
  if (held_ + needed > budget_ && held_ - idle_bytes() + needed <= budget_) release_idle();
  const std::size_t left = budget_ - std::min(budget_, held_);
  if (needed <= left && !is_exhausted_) {
    if (try_to_grow(std::max(needed, std::min(held_, left / page * page))) || try_to_grow(needed))
      return cut(bytes);
    is_exhausted_ = true;
  }
  if (slots_taken_ > 0) return {};

  // No chunk is large enough, so one takes the place of all.
  const std::size_t together = std::max(bytes, std::min(budget_, held_ + needed));
  release_idle();
  if (!try_to_grow(together)) grow(bytes);
  return cut(bytes);
}

std::span<std::byte> slot_arena::cut(std::size_t bytes) {
  for (chunk& each : chunks_) {
    if (each.holes.largest_free() < bytes) continue;
    room taken;
    each.holes.take(taken, bytes);
    ++slots_taken_;
    return {each.first + taken.front().offset, bytes};
  }
  return {};
}

void slot_arena::give_back(std::span<std::byte> slot) noexcept try {
  if (slot.empty()) return;
  const auto offset_in = [&](const chunk& each) {
    return reinterpret_cast<std::uintptr_t>(slot.data()) - reinterpret_cast<std::uintptr_t>(each.first);
  };
  chunk& own = *std::ranges::find_if(chunks_, [&](const chunk& each) { return offset_in(each) < each.size; });
  --slots_taken_;
  own.holes.add_free({offset_in(own), slot.size()});
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the slot is lost, and the pipeline about
                                   // to stop.
}

void slot_arena::reserve(std::size_t bytes) {
  bytes = std::min(bytes, budget_);
  if (slots_taken_ == 0 && (held_ < bytes || chunks_.size() > 1)) release_idle();
  if (held_ < bytes) static_cast<void>(try_to_grow(bytes - held_));
}

bool slot_arena::try_to_compact(std::span<device_room* const> rooms, std::size_t wanted,
                                std::span<std::byte> relay, stream_ref stream) {
  std::size_t in_use = 0;
  for (const device_room* each : rooms) in_use += each->bytes;
  if (chunks_.size() != 1 || in_use + wanted > held_) return false;
  chunk& own = chunks_.front();
  std::vector<room> places(rooms.size());
  std::vector<room*> all(rooms.size());
  for (std::size_t at = 0; at < rooms.size(); ++at) {
    places[at] = {{static_cast<std::size_t>(rooms[at]->first - own.first), rooms[at]->bytes}};
    all[at] = &places[at];
  }
  const std::vector<pool_move> moves = own.holes.compact(all, wanted);
  for (std::size_t at = 0; at < rooms.size(); ++at) rooms[at]->first = own.first + places[at].front().offset;
  for (const pool_move& each : moves) enqueue(each, own.first, relay, *driver_, stream);
  driver_->synchronize(stream);
  return true;
}

bool slot_arena::try_to_grow(std::size_t bytes) {
  try {
    grow(bytes);
    return true;
  } catch (const run_error&) {
    return false;
  }
}

void slot_arena::grow(std::size_t bytes) {
  std::byte* first = driver_->allocate(space_, bytes);
  chunks_.push_back({first, bytes});
  held_ += bytes;
  peak_ = std::max(peak_, held_);
}

std::size_t slot_arena::idle_bytes() const {
  std::size_t bytes = 0;
  for (const chunk& each : chunks_) bytes += each.is_idle() ? each.size : 0;
  return bytes;
}

void slot_arena::release_idle() {
  held_ -= idle_bytes();
  for (const chunk& each : chunks_) {
    if (each.is_idle()) driver_->release(space_, each.first);
  }
  std::erase_if(chunks_, [](const chunk& each) { return each.is_idle(); });
}

}  // namespace dovetail::detail
