#pragma once

#include <span>
#include <utility>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"

namespace dovetail {

/// Kernels fill one frame while the frame before it crosses the link and the host reads it.
///
///   step(card, frames.back());   // frame n + 1
///   draw(frames.front());        // frame n
///   frames.swap();
template <typename T>
class double_buffer {
public:
  /// All frames begin as zeros.
  double_buffer(const gpu& card, std::size_t size)
      : card_(card), back_(card, size), previous_(card, size), front_(card, size) {}

  double_buffer(const double_buffer&) = delete;
  double_buffer& operator=(const double_buffer&) = delete;

  ~double_buffer() {
    try {
      await_front();
    } catch (const std::exception& error) {
      detail::report_lost(error.what());
    }
  }

  /// For kernels to fill. It still holds the frame before the front one.
  [[nodiscard]] device_buffer<T>& back() { return back_; }

  /// The front frame on the device, for kernels that go on from it.
  [[nodiscard]] const device_buffer<T>& previous() const { return previous_; }

  /// The front frame on the host, good until the next `swap`. It waits for that frame, not for later kernels.
  [[nodiscard]] std::span<const T> front() const {
    await_front();
    return front_;
  }

  /// The back frame becomes the front one, and sets off for the host once its kernels have ended.
  void swap() {
    if (back_.read_on(card_).size() != front_.size())
      throw input_error("a double_buffer's frames must keep their size");
    await_front();  // The frame that is filled next may still be on its way.
    std::swap(back_, previous_);
    detail::state_of(card_).download_aside(front_.data(), previous_.data(), sizeof(T) * front_.size(),
                                           arrived_.get());
  }

private:
  [[nodiscard]] detail::driver& calls() const { return *detail::state_of(card_).calls(); }
  void await_front() const { calls().synchronize(arrived_.get()); }

  gpu card_;
  device_buffer<T> back_;
  device_buffer<T> previous_;
  pinned_buffer<T> front_;
  detail::owned_event arrived_ = detail::own_event(calls(), false);
};

}  // namespace dovetail
