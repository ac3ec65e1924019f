#pragma once

#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "dovetail/backend/detail/gpu_state.hpp"

namespace dovetail {

namespace detail {
template <typename T>
class mirror;
}

/// An object on the device, which a kernel takes by reference. Copies refer to the same object.
template <typename T>
class device_reference {
  static_assert(std::is_trivially_copyable_v<T>, "it crosses the link byte by byte; give it a device_type");

public:
  device_reference(const gpu& card, const T& value)
      : card_(card), memory_(detail::state_of(card).allocate(sizeof(T))) {
    const T pageable = value;  // A pinned original would be read later, when it may have changed.
    detail::state_of(card).upload(memory_.get(), &pageable, sizeof(T));
  }

  /// Waits for the kernels so far, and copies it back.
  [[nodiscard]] T get() const {
    if (fetched_) return *fetched_;
    std::array<std::byte, sizeof(T)> bytes{};
    detail::state_of(card_).download(bytes.data(), memory_.get(), sizeof(T));
    return std::bit_cast<T>(bytes);
  }

  [[nodiscard]] T* address() const { return reinterpret_cast<T*>(memory_.get()); }

private:
  template <typename>
  friend class detail::mirror;

  /// To an element of an array that has come back as a whole.
  device_reference(const gpu& card, detail::memory_block element, const T& fetched)
      : card_(card), memory_(std::move(element)), fetched_(fetched) {}

  gpu card_;
  detail::memory_block memory_;
  std::optional<T> fetched_;
};

}  // namespace dovetail
