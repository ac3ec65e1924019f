#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/backend/internal/worker_pool.hpp"
#include "dovetail/kernels/detail/real_kernel.hpp"
#include "dovetail/kernels/detail/workload_buffers.hpp"

namespace dovetail::detail {

/// The memory that every run uses in turn. Pinning takes most of a second per GiB, so it is kept; and rivals
/// that use the very same pages cannot differ by where their memory happens to lie.
///
/// An input word depends only on the seed and its offset. So inputs survive growth, though addresses do not.
class workspace {
public:
  /// The context must outlive it.
  workspace(gpu_context& context, std::uint64_t seed)
      : context_(&context), seed_(seed), devices_(context.devices()) {}

  /// Moves the buffers' areas into its memory, which grows if it must. Throws `input_error` if there is not
  /// that much.
  void serve(workload_buffers& buffers);

  /// The same, but the rooms get new memory of just their size. Gives the most that the driver took for that
  /// on one device.
  [[nodiscard]] byte_count serve_anew(workload_buffers& buffers);

  /// Takes their real kernels' arrays out of the host's caches, and also those of the workload that ran
  /// before. All use the same memory, and a copy takes up to twice as long if it reads what a CPU thread has
  /// in its cache.
  void evict_arrays(const workload_buffers& buffers);

  /// Fills their outputs with what no run writes.
  void poison_outputs(workload_buffers& buffers);

  /// The reference output for a problem whose inputs lie here. One that takes long to work out is kept.
  [[nodiscard]] std::shared_ptr<const std::vector<std::uint32_t>> expected_output(
      const real_kernel& code, const kernel_arguments& whole);

private:
  struct on_device {
    std::size_t rooms_size = 0;
    std::size_t extras_size = 0;
    device_memory rooms;
    device_memory extras;
  };

  void serve_rooms(workload_buffers& buffers, device_id on);

  gpu_context* context_;
  std::uint64_t seed_;
  std::vector<on_device> devices_;
  std::size_t input_size_ = 0;
  std::size_t output_size_ = 0;
  pinned_memory input_;
  pinned_memory output_;
  std::vector<std::span<const std::byte>> last_arrays_;  // In those two.
  std::vector<std::byte> pageable_input_;
  std::vector<std::byte> pageable_output_;
  std::tuple<std::size_t, std::uint64_t, std::ptrdiff_t, std::ptrdiff_t> kept_problem_;
  std::shared_ptr<const std::vector<std::uint32_t>> kept_output_;
};

}  // namespace dovetail::detail
