#pragma once

// Buffers are laid out before there is memory for them, since their size decides which memory they get.

#include <cstddef>
#include <vector>

#include "dovetail/backend/internal/job_table.hpp"

namespace dovetail::detail {

/// As `cudaMalloc` aligns.
inline constexpr std::size_t buffer_alignment = 256;

/// An address that is not known yet, or that may change: an offset from whatever `base` holds when it is
/// used.
struct deferred_address {
  std::byte* const* base = nullptr;
  std::size_t offset = 0;

  template <typename T = std::byte>
  [[nodiscard]] T* get() const {
    return reinterpret_cast<T*>(*base + offset);
  }
  [[nodiscard]] deferred_address operator+(std::size_t bytes) const { return {base, offset + bytes}; }
};

/// One stretch of memory, which is cut into buffers from its start. It must outlive their addresses.
class memory_area {
public:
  /// A buffer of at least `page` bytes starts at a multiple of that.
  explicit memory_area(std::size_t page = buffer_alignment) : page_(page) {}
  memory_area(const memory_area&) = delete;
  memory_area& operator=(const memory_area&) = delete;

  [[nodiscard]] deferred_address add(std::size_t bytes) {
    const std::size_t offset = bytes >= page_ ? round_up(size_, page_) : size_;
    size_ = round_up(offset + bytes, buffer_alignment);
    return at(offset);
  }

  /// Appends to `buffers` one for each member of a group. They have no gaps between them, so that one copy
  /// can move them all.
  void add_side_by_side(const auto& members, auto bytes_of, std::vector<deferred_address>& buffers) {
    std::size_t total = 0;
    for (const auto& each : members) total += bytes_of(each);
    deferred_address next = add(total);
    for (const auto& each : members) {
      buffers.push_back(next);
      next.offset += bytes_of(each);
    }
  }

  [[nodiscard]] deferred_address at(std::size_t offset) const { return {&first_, offset}; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Gives it its memory, or other memory.
  void move_to(std::byte* first) { first_ = first; }

private:
  std::size_t page_;
  std::size_t size_ = 0;
  std::byte* first_ = nullptr;
};

}  // namespace dovetail::detail
