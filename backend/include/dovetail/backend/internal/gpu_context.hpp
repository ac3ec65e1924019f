#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "dovetail/backend/detail/stream_pool.hpp"
#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/model/internal/seeded_random.hpp"

namespace dovetail::detail {

/// The GPUs that the testbed uses. The first is current for the thread that makes it.
class gpu_context {
public:
  /// Throws `no_gpu_error`, or `input_error` for a list that makes no sense.
  explicit gpu_context(const gpu_list& wanted = {});

  [[nodiscard]] std::size_t devices() const { return drivers_.size(); }
  [[nodiscard]] bool is_in_parts() const { return drivers_.front()->properties().parts > 1; }
  /// Whether each device can use the memory of every other directly.
  [[nodiscard]] bool has_peer_access() const { return has_peer_access_; }

  /// Of the first device. If that is a part of a card, they count only its own multiprocessors.
  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] const std::string& driver() const { return driver_; }

  [[nodiscard]] stream_pool& pool() { return pool_; }
  [[nodiscard]] cudaStream_t stream(stream_id number, device_id on = 0) { return pool_.stream(number, on); }
  [[nodiscard]] worker_pool& workers() { return pool_.workers(); }

  /// Makes calls of CUDA's runtime with that device current.
  void call_on(device_id on, const std::function<void()>& calls) { pool_.calls(on).run_checked(calls); }

  /// Throws `input_error` where the memory runs out.
  [[nodiscard]] device_memory allocate(device_id on, byte_count size);

  /// Sets each byte of some of a device's memory, in its stream 0.
  void fill(device_id on, std::byte* first, std::size_t bytes, std::uint8_t value);

  /// Waits for all work on all devices.
  void drain();

  /// Makes a graph, ready to launch, of what `enqueue` puts on the stream that it is given.
  [[nodiscard]] owned_graph capture(device_id on, const std::function<void(cudaStream_t)>& enqueue);

  /// Which copy queue each stream gets depends on those that the driver used last, and decides in which order
  /// plain streams are served. This deals them out to the first streams at random, so that repeats do not all
  /// get the same order, and then reads that order.
  void shuffle_copy_queues();

  /// For `h2d` or `d2h`: those streams as the engine went round them after the last shuffle, from stream 0.
  [[nodiscard]] const std::vector<std::uint32_t>& queue_order(command_kind direction) const {
    return queue_orders_.at(direction == command_kind::h2d ? 0 : 1);
  }

  /// Makes a few launches and a small copy, and waits for them. A thread's first calls after other work take
  /// several times as long, since the driver's code has left its caches. Any thread may call it after a
  /// shuffle.
  void warm_up_calls();

private:
  [[nodiscard]] std::vector<std::uint32_t> read_queue_order(copy_piece large, std::size_t small_bytes);

  std::vector<std::unique_ptr<detail::driver>> drivers_;
  detail::driver* first_driver_ = drivers_.front().get();
  bool has_peer_access_ = true;
  cudaDeviceProp properties_{};
  std::string driver_;
  pinned_memory spare_on_host_;
  device_memory spare_on_device_;
  seeded_random random_{0};
  std::array<std::vector<std::uint32_t>, 2> queue_orders_;
  stream_pool pool_;
};

}  // namespace dovetail::detail
