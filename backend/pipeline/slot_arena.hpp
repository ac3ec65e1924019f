#pragma once

#include <vector>

#include <boost/icl/interval_set.hpp>

#include "dovetail/backend/detail/driver.hpp"

namespace dovetail::detail {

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
  void give_back(std::span<std::byte> slot);

  [[nodiscard]] byte_count peak() const { return {peak_}; }

private:
  using range = boost::icl::right_open_interval<std::size_t>;

  struct chunk {
    std::byte* first = nullptr;
    std::size_t size = 0;
    boost::icl::interval_set<std::size_t, std::less, range> holes{range(0, size)};

    [[nodiscard]] bool is_idle() const { return boost::icl::length(holes) == size; }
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
