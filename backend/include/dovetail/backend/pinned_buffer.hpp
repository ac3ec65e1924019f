#pragma once

#include <memory>
#include <span>
#include <utility>

#include "dovetail/backend/detail/gpu_state.hpp"

namespace dovetail {

/// An array on the host that the GPU copies from and to directly. Pinning is slow, so keep it and reuse it.
template <typename T>
class pinned_buffer {
  static_assert(std::is_trivially_copyable_v<T>, "elements cross the link byte by byte");

public:
  /// Its elements are value-initialised. Throws `run_error` if so much cannot be pinned.
  pinned_buffer(const gpu& card, std::size_t size)
      : memory_(detail::state_of(card).allocate_pinned(detail::bytes_of(size, sizeof(T)))), size_(size) {
    std::uninitialized_value_construct_n(data(), size_);
  }

  pinned_buffer(pinned_buffer&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}

  pinned_buffer& operator=(pinned_buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] T* data() { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  T& operator[](std::size_t at) { return data()[at]; }

  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  const T& operator[](std::size_t at) const { return data()[at]; }

private:
  detail::memory_block memory_;
  std::size_t size_;
};

}  // namespace dovetail
