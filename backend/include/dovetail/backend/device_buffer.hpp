#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dovetail/backend/detail/array_loans.hpp"
#include "dovetail/backend/detail/gpu_state.hpp"
#include "dovetail/backend/device_span.hpp"

namespace dovetail {

/// An array on the device. A copy of it is a new array with the same content. Each of its own operations has
/// ended when it returns, and throws `run_error` if it failed. They first wait for the tasks of pipelines
/// that were given the array.
template <typename T>
class device_buffer {
  static_assert(std::is_trivially_copyable_v<T>, "elements cross the link byte by byte");

public:
  /// Of zeros.
  device_buffer(const gpu& card, std::size_t size) : device_buffer(card, size, unfilled{}) {
    detail::state_of(card_).zero(data(), bytes());
    card_.synchronize();
  }

  /// A copy of these values.
  device_buffer(const gpu& card, std::span<const T> values) : device_buffer(card, values.size(), unfilled{}) {
    upload(values);
  }

  template <std::input_iterator Iterator>
  device_buffer(const gpu& card, Iterator first, Iterator last)
      : device_buffer(card, std::vector<T>(first, last)) {}

  device_buffer(const device_buffer& other) : device_buffer(other.card_, other.size_, unfilled{}) {
    other.wait_for_tasks();
    detail::state_of(card_).copy_within(data(), other.data(), bytes());
    card_.synchronize();
  }

  device_buffer(device_buffer&& other) noexcept
      : card_(other.card_),
        memory_(std::move(other.memory_)),
        loans_(other.loans_),
        size_(std::exchange(other.size_, 0)) {}

  device_buffer& operator=(device_buffer other) noexcept {
    std::swap(card_, other.card_);
    std::swap(memory_, other.memory_);
    std::swap(loans_, other.loans_);
    std::swap(size_, other.size_);
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// An address on the device, which the host must not read through.
  [[nodiscard]] T* data() { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }

  /// From element `first` on. These throw `input_error` for a range past the end.
  void upload(std::span<const T> values, std::size_t first = 0) {
    check_range(first, values.size());
    wait_for_tasks();
    detail::state_of(card_).upload(data() + first, values.data(), values.size_bytes());
    card_.synchronize();
  }
  void download(std::span<T> values, std::size_t first = 0) const {
    check_range(first, values.size());
    wait_for_tasks();
    detail::state_of(card_).download(values.data(), data() + first, values.size_bytes());
  }

  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size_);
    download(values);
    return values;
  }

  /// For a kernel of this handle. Another handle's stream would not wait for it, so that is an `input_error`.
  [[nodiscard]] device_span<const T> read_on(const gpu& card) const {
    check_owner(card);
    wait_for_tasks();
    return {data(), size_};
  }
  [[nodiscard]] device_span<T> write_on(const gpu& card) {
    check_owner(card);
    wait_for_tasks();
    return {data(), size_};
  }

  /// For a pipeline on this handle, which orders its tasks itself.
  [[nodiscard]] detail::lent_array<T> lend(const gpu& card, bool /*is_written*/) const {
    check_owner(card);
    return {{reinterpret_cast<T*>(memory_.get()), size_}, loans_};
  }

private:
  struct unfilled {};

  void wait_for_tasks() const { loans_->wait(); }

  device_buffer(const gpu& card, std::size_t size, unfilled /*tag*/)
      : card_(card),
        memory_(detail::state_of(card).allocate(detail::bytes_of(size, sizeof(T)))),
        size_(size) {}

  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void check_range(std::size_t first, std::size_t count) const {
    if (first <= size_ && count <= size_ - first) return;
    throw input_error(std::to_string(count) + " elements from " + std::to_string(first) +
                      " on do not fit a device_buffer of " + std::to_string(size_));
  }

  void check_owner(const gpu& card) const {
    if (card != card_) throw input_error("this device_buffer was made with another gpu handle");
  }

  gpu card_;
  detail::memory_block memory_;
  std::shared_ptr<detail::array_loans> loans_ = std::make_shared<detail::array_loans>();
  std::size_t size_;
};

template <std::ranges::contiguous_range Range>
device_buffer(const gpu&, const Range&) -> device_buffer<std::ranges::range_value_t<Range>>;

/// Its copies share one array, which goes with the last of them. Kernels take it as they take the array.
template <typename T>
using shared_buffer = std::shared_ptr<device_buffer<T>>;

template <typename T, typename... Arguments>
[[nodiscard]] shared_buffer<T> make_shared_buffer(const gpu& card, Arguments&&... arguments) {
  return std::make_shared<device_buffer<T>>(card, std::forward<Arguments>(arguments)...);
}

}  // namespace dovetail
