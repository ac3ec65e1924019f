#include "tracked_memory.hpp"

#include <algorithm>
#include <bit>

namespace dovetail::detail {
namespace {

std::uintptr_t address_of(const host_rows& memory) { return reinterpret_cast<std::uintptr_t>(memory.first); }

bool reaches_into(std::uintptr_t first, std::size_t bytes, const host_rows& other) {
  const std::uintptr_t first_row_end = address_of(other) + other.row_bytes;
  if (first >= address_of(other) + other.extent()) return false;
  const std::size_t next_row = first < first_row_end ? 0 : (first - first_row_end) / other.pitch + 1;
  return address_of(other) + next_row * other.pitch < first + bytes;
}

bool share_a_byte(const host_rows& one, const host_rows& other) {
  const auto& [lower, upper] = std::minmax(
      one, other, [](const host_rows& a, const host_rows& b) { return address_of(a) < address_of(b); });
  // At one pitch, each row of the upper lies to the lower's as its first does.
  const std::size_t rows = lower.pitch == upper.pitch ? 1 : upper.rows;
  for (std::size_t row = 0; row < rows; ++row) {
    if (reaches_into(address_of(upper) + row * upper.pitch, upper.row_bytes, lower)) return true;
  }
  return false;
}

}  // namespace

const handle_state* tracked_memory::find(const host_rows& memory, bool is_written) const {
  const std::uintptr_t first = address_of(memory);
  for (const auto& [reach, handles] : by_extent_) {
    for (auto next = handles.lower_bound(first - std::min(first, reach));
         next != handles.end() && next->first < first + memory.extent(); ++next) {
      if ((is_written || !next->second->is_read_only) && share_a_byte(memory, next->second->host))
        return next->second;
    }
  }
  return nullptr;
}

std::optional<std::string> tracked_memory::try_add(const handle_state& added) {
  const std::scoped_lock lock(mutex_);
  if (const handle_state* other = find(added.host, !added.is_read_only)) return other->name;
  by_extent_[std::bit_ceil(added.host.extent())].emplace(address_of(added.host), &added);
  ++count_;
  return std::nullopt;
}

void tracked_memory::remove(const handle_state& gone) {
  const std::scoped_lock lock(mutex_);
  auto& handles = by_extent_.at(std::bit_ceil(gone.host.extent()));
  auto place = handles.lower_bound(address_of(gone.host));
  while (place->second != &gone) ++place;
  handles.erase(place);
  --count_;
}

std::optional<std::string> tracked_memory::conflict_with(const host_rows& memory, bool is_written) const {
  const std::scoped_lock lock(mutex_);
  const handle_state* found = find(memory, is_written);
  return found == nullptr ? std::nullopt : std::optional(found->name);
}

}  // namespace dovetail::detail
