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
    const auto hole =
        std::ranges::find_if(each.holes, [&](range found) { return boost::icl::length(found) >= bytes; });
    if (hole == each.holes.end()) continue;
    const std::size_t offset = hole->lower();
    each.holes -= range(offset, offset + bytes);
    ++slots_taken_;
    return {each.first + offset, bytes};
  }
  return {};
}

void slot_arena::give_back(std::span<std::byte> slot) {
  if (slot.empty()) return;
  const auto offset_in = [&](const chunk& each) {
    return reinterpret_cast<std::uintptr_t>(slot.data()) - reinterpret_cast<std::uintptr_t>(each.first);
  };
  chunk& own = *std::ranges::find_if(chunks_, [&](const chunk& each) { return offset_in(each) < each.size; });
  own.holes += range(offset_in(own), offset_in(own) + slot.size());
  --slots_taken_;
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
