#pragma once

#include <vector>

#include "dovetail/backend/internal/room_pool.hpp"
#include "dovetail/model/command.hpp"

namespace dovetail::detail {

/// The slot in which a handle's data stays for a while.
struct device_room {
  std::size_t bytes = 0;       ///< A multiple of `buffer_alignment`.
  std::byte* first = nullptr;  ///< Null until a work item that uses it is admitted.
  device_id device = 0;
};

/// Memory for tasks, reused from one to the next. It grows as needed, in few steps, up to a budget.
class slot_arena {
public:
  slot_arena(driver& calls, memory_space space, byte_count budget)
      : driver_(&calls), space_(space), budget_(budget.count) {}
  slot_arena(const slot_arena&) = delete;
  slot_arena& operator=(const slot_arena&) = delete;
  ~slot_arena() {
    for (const chunk& each : chunks_) driver_->release(space_, each.first);
  }

  /// Empty if there is no room until a slot is given back. With none taken it never is: it then goes past the
  /// budget if it must, or throws `run_error`.
  [[nodiscard]] std::span<std::byte> take(std::size_t bytes);
  void give_back(std::span<std::byte> slot) noexcept;

  /// Grows to so many bytes in one step, as far as the budget and the driver allow.
  void reserve(std::size_t bytes);

  /// If its one chunk has so many bytes free, moves the rooms until they are in one piece, and waits for
  /// that. Otherwise it gives false. No other slot may be taken, and nothing may use the rooms meanwhile.
  /// `relay` is other memory that the GPU reaches.
  [[nodiscard]] bool try_to_compact(std::span<device_room* const> rooms, std::size_t wanted,
                                    std::span<std::byte> relay, stream_ref stream);

  [[nodiscard]] byte_count peak() const { return {peak_}; }

private:
  struct chunk {
    std::byte* first = nullptr;
    std::size_t size = 0;
    room_pool holes{size};

    [[nodiscard]] bool is_idle() const { return holes.largest_free() == size; }
  };

  [[nodiscard]] std::span<std::byte> cut(std::size_t bytes);
  [[nodiscard]] bool try_to_grow(std::size_t bytes);
  void grow(std::size_t bytes);
  [[nodiscard]] std::size_t idle_bytes() const;
  void release_idle();

  driver* driver_;
  memory_space space_;
  std::size_t budget_;
  std::vector<chunk> chunks_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t slots_taken_ = 0;
  bool is_exhausted_ = false;  // The driver has refused, so it is not asked again until all slots are back.
};

}  // namespace dovetail::detail
