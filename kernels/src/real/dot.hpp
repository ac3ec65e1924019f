#pragma once

#include <numeric>

#include "real/tools.hpp"

namespace dovetail::detail {

/// out = the sum of a[i] * b[i]
struct dot {
  static constexpr unsigned per_block = 8192;
  static kernel_shape shape() {
    return {
        .name = "dot", .inputs = {{}, {}}, .output = output_form::sum, .granule = 1024, .block = per_block};
  }
  static void reference(const kernel_arguments& data);
  static void on_cpu(const kernel_arguments& data);
  struct on_gpu;
};

#ifdef __CUDACC__

struct dot::on_gpu {
  using shared = word;

  __device__ static void run(const kernel_arguments& data, unsigned block, shared& block_sum) {
    if (threadIdx.x == 0) block_sum = 0;
    __syncthreads();
    const std::uint64_t first = data.first + std::uint64_t{block} * per_block + 4 * threadIdx.x;
    word sum = 0;
#pragma unroll
    for (unsigned offset = 0; offset < per_block; offset += 4 * block_threads) {
      const uint4 a = load_four(data.a, first + offset, data.first + data.count);
      const uint4 b = load_four(data.b, first + offset, data.first + data.count);
      sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(&block_sum, sum);
    __syncthreads();
    if (threadIdx.x != 0) return;

    // The last block to add its part hands over the total, and both counters are back at 0.
    atomicAdd(&data.counters[0], block_sum);
    __threadfence();
    const auto last = static_cast<unsigned>((data.count - 1) / per_block);
    if (atomicInc(&data.counters[1], last) != last) return;
    __threadfence();
    *data.out = atomicExch(&data.counters[0], 0);
  }
};

#else

inline void dot::reference(const kernel_arguments& data) {
  *data.out = 0;
  for (std::uint64_t at = data.first; at < data.first + data.count; ++at)
    *data.out += data.a[at] * data.b[at];
}

inline void dot::on_cpu(const kernel_arguments& data) {
  const word* a = data.a + data.first;
  vectorised([&] { *data.out = std::inner_product(a, a + data.count, data.b + data.first, word{0}); });
}

#endif

}  // namespace dovetail::detail
