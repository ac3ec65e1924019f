#include "slot_arena.hpp"

#include <algorithm>

#include "dovetail/backend/detail/job_table.hpp"
#include "dovetail/model/errors.hpp"
#include "task_list.hpp"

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
        std::ranges::find_if(each.holes, [&](const auto& found) { return found.second >= bytes; });
    if (hole == each.holes.end()) continue;
    const auto [first, size] = *hole;
    if (size > bytes) each.holes.emplace(first + bytes, size - bytes);
    each.holes.erase(hole);
    ++slots_taken_;
    return {first, bytes};
  }
  return {};
}

void slot_arena::give_back(std::span<std::byte> slot) {
  if (slot.empty()) return;
  auto& holes =
      std::ranges::find_if(chunks_, [&](const chunk& each) {
        return std::less_equal()(each.first, slot.data()) && std::less()(slot.data(), each.first + each.size);
      })->holes;
  const auto hole = holes.emplace(slot.data(), slot.size()).first;
  const auto join_with_next = [&](auto earlier) {
    const auto later = std::next(earlier);
    if (later == holes.end() || earlier->first + earlier->second != later->first) return;
    earlier->second += later->second;
    holes.erase(later);
  };
  join_with_next(hole);
  if (hole != holes.begin()) join_with_next(std::prev(hole));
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
  chunks_.push_back({first, bytes, {{first, bytes}}});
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

slot_arena::~slot_arena() {
  for (const chunk& each : chunks_) driver_->release(space_, each.first);
}

}  // namespace dovetail::detail
