#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "dovetail/backend/gpu_properties.hpp"
#include "dovetail/backend/launch_shape.hpp"
#include "dovetail/backend/recording.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail {

class gpu;

namespace detail {
class driver;
class gpu_state;
[[nodiscard]] gpu_state& state_of(const gpu& card);
}  // namespace detail

/// What has gone through a `gpu` handle and its copies.
struct transfer_counts {
  std::uint64_t uploads = 0;
  std::uint64_t downloads = 0;
  byte_count uploaded;
  byte_count downloaded;
  std::uint64_t launches = 0;
};

/// A GPU, and a stream on it in which all that is done through this handle takes its turn. Copies of a handle
/// share the stream. They, and the memory made with them, are for one thread at a time.
class gpu {
public:
  /// The first one that meets the requirements. Throws a `no_gpu_error` that says what each one lacks.
  explicit gpu(const gpu_requirements& wanted = {});
  explicit gpu(std::shared_ptr<detail::driver> calls);

  // Never empty, so moving copies.
  gpu(const gpu&) = default;
  gpu& operator=(const gpu&) = default;

  [[nodiscard]] const gpu_properties& properties() const;

  /// For launches and libraries of your own.
  [[nodiscard]] stream_ref stream() const;

  /// Waits for all that was done through this handle. A kernel's fault shows here, as a `run_error`.
  void synchronize() const;

  [[nodiscard]] transfer_counts transfers() const;

  /// Times each transfer and launch from now on, which adds microseconds to each.
  void start_recording() const;

  /// Waits for that work, and gives it. Throws `input_error` if it was not recording.
  [[nodiscard]] recording stop_recording() const;

  friend bool operator==(const gpu&, const gpu&) = default;

private:
  friend detail::gpu_state& detail::state_of(const gpu& card);

  std::shared_ptr<detail::gpu_state> state_;
};

/// Cuts a card's multiprocessors into so many equal parts, each of which acts as a GPU. They share the card's
/// memory and its link. Throws `input_error` if it cannot be cut so.
[[nodiscard]] std::vector<gpu> cut_into_parts(const gpu& card, unsigned count);

}  // namespace dovetail
