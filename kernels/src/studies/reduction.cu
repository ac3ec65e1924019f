// The reduction ladder: each rung removes one cost of the one before. The first three are the memory paper's.

#include <cub/device/device_reduce.cuh>

#include "studies/study.cuh"

namespace dovetail::detail {
namespace {

constexpr unsigned threads = 256;

/// Threads that work sit between threads that do not, so every warp stays busy to the end.
struct divergent {
  static constexpr unsigned per_thread = 1;
  __device__ static word sum(word* part) {
    for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
      if (threadIdx.x % (2 * stride) == 0) part[threadIdx.x] += part[threadIdx.x + stride];
      __syncthreads();
    }
    return part[0];
  }
};

/// The working threads are neighbours, but their words fall into the same banks.
struct strided {
  static constexpr unsigned per_thread = 1;
  __device__ static word sum(word* part) {
    for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
      if (const unsigned at = 2 * stride * threadIdx.x; at < blockDim.x) part[at] += part[at + stride];
      __syncthreads();
    }
    return part[0];
  }
};

/// Neighbouring threads take neighbouring words.
struct sequential {
  static constexpr unsigned per_thread = 1;
  __device__ static word sum(word* part) {
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
      if (threadIdx.x < stride) part[threadIdx.x] += part[threadIdx.x + stride];
      __syncthreads();
    }
    return part[0];
  }
};

/// No thread is idle from the first step on.
struct add_while_loading : sequential {
  static constexpr unsigned per_thread = 2;
};

/// One warp finishes in registers, with no more barriers.
struct warp_shuffles {
  static constexpr unsigned per_thread = 2;
  __device__ static word sum(const word* part) {
    if (threadIdx.x >= 32) return 0;
    word value = 0;
    for (unsigned at = threadIdx.x; at < threads; at += 32) value += part[at];
    return warp_sum(value);
  }
};

template <typename Rung>
__global__ void sum_blocks(const word* in, std::uint64_t count, word* out) {
  __shared__ word part[threads];
  word value = 0;
  for (unsigned step = 0; step < Rung::per_thread; ++step) {
    const std::uint64_t at = (std::uint64_t{blockIdx.x} * Rung::per_thread + step) * threads + threadIdx.x;
    if (at < count) value += in[at];
  }
  part[threadIdx.x] = value;
  __syncthreads();
  value = Rung::sum(part);
  if (threadIdx.x == 0) out[blockIdx.x] = value;
}

/// Passes over the blocks' sums again, until one is left.
template <typename Rung>
void climb(const word* in, std::uint64_t count, word* spare, word* total) {
  for (;;) {
    const auto blocks = static_cast<unsigned>((count - 1) / (threads * Rung::per_thread) + 1);
    sum_blocks<Rung><<<blocks, threads>>>(in, count, blocks == 1 ? total : spare);
    if (blocks == 1) return;
    in = spare;
    spare += blocks;
    count = blocks;
  }
}

constexpr unsigned vectors_per_thread = 16;

/// Each thread sums many 16-byte loads that are under way together, so the tree hardly counts; and one pass
/// does it.
__global__ void __launch_bounds__(threads) sum_tuned(const word* in, std::uint64_t count, word* total) {
  __shared__ word part[threads];
  const std::uint64_t first = std::uint64_t{blockIdx.x} * vectors_per_thread * threads;
  word value = 0;
  if (4 * (first + vectors_per_thread * threads) <= count) {
#pragma unroll
    for (unsigned step = 0; step < vectors_per_thread; ++step) {
      const uint4 four = __ldg(reinterpret_cast<const uint4*>(in) + first + step * threads + threadIdx.x);
      value += four.x + four.y + four.z + four.w;
    }
  } else {
    for (std::uint64_t at = 4 * first + threadIdx.x; at < count; at += threads) value += in[at];
  }
  part[threadIdx.x] = value;
  __syncthreads();
  value = warp_shuffles::sum(part);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

}  // namespace

std::vector<timed_variant> time_reductions(std::uint64_t elements, int rounds) {
  const gpu_context context;
  const device_words in(elements);
  const device_words spare(elements / 128 + 16);
  const device_words total(1);
  word expected = 0;
  for (std::uint64_t at = 0; at < elements; ++at) expected += word_at(at);

  std::size_t cub_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, cub_bytes, in.get(), total.get(), elements));
  const device_memory cub_storage = allocate_on_device({cub_bytes});

  const auto rung = [&](auto climber) {
    return [&, climber] { climber(in.get(), elements, spare.get(), total.get()); };
  };
  const std::array<std::function<void()>, reduction_rungs.size()> ladder{
      rung(climb<divergent>),
      rung(climb<strided>),
      rung(climb<sequential>),
      rung(climb<add_while_loading>),
      rung(climb<warp_shuffles>),
      [&] {
        check(cudaMemsetAsync(total.get(), 0, sizeof(word)));
        const auto blocks = static_cast<unsigned>((elements - 1) / (4 * vectors_per_thread * threads) + 1);
        sum_tuned<<<blocks, threads>>>(in.get(), elements, total.get());
      },
      [&] { check(cub::DeviceReduce::Sum(cub_storage.get(), cub_bytes, in.get(), total.get(), elements)); }};

  std::vector<variant_run> variants;
  for (std::size_t at = 0; at < ladder.size(); ++at) {
    variants.push_back({reduction_rungs[at],
                        {4 * elements},
                        ladder[at],
                        [&] { check(cudaMemset(total.get(), 0xA5, sizeof(word))); },
                        [&] { return total.read(1)[0] == expected; }});
  }
  return time_in_turns(variants, rounds);
}

}  // namespace dovetail::detail
