#pragma once

#include <memory>
#include <string>

#include "dovetail/backend/detail/stream_pool.hpp"
#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/model/internal/seeded_random.hpp"

namespace dovetail::detail {

/// The first GPU that CUDA shows, as the testbed uses it.
class gpu_context {
public:
  /// Throws `no_gpu_error`.
  gpu_context();

  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] const std::string& driver() const { return driver_; }

  [[nodiscard]] stream_pool& pool() { return pool_; }
  [[nodiscard]] cudaStream_t stream(stream_id number) { return pool_.stream(number); }
  [[nodiscard]] worker_pool& workers() { return pool_.workers(); }

  /// Makes a graph, ready to launch, of what `enqueue` puts on the stream that it is given.
  [[nodiscard]] owned_graph capture(const std::function<void(cudaStream_t)>& enqueue);

  /// Which copy queues the driver hands out next depends on those it used last, and decides in which order
  /// plain streams are served. This picks the last ones at random, so that repeats do not all get the same
  /// order. It always enqueues the same number of copies, as tracing needs.
  void shuffle_copy_queues();

private:
  std::unique_ptr<detail::driver> calls_;
  cudaDeviceProp properties_{};
  std::string driver_;
  pinned_memory spare_on_host_;
  device_memory spare_on_device_;
  seeded_random random_{0};
  stream_pool pool_;
};

}  // namespace dovetail::detail
