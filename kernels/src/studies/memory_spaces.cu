// Every variant reads each word of one table equally often, so all are checked by the same sum.

#include <bit>

#include "studies/study.cuh"

namespace dovetail::detail {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned lanes = 32;
constexpr unsigned table_words = lanes * lanes;

__constant__ word constant_table[table_words];

/// Values that the compiler cannot know, so that it can neither hoist a read nor fold the sum.
struct loop_settings {
  unsigned passes = 0;
  word zero = 0;
  word one = 1;
  word* total = nullptr;
};

__device__ void add_to_total(word value, word* total) {
  value = warp_sum(value);
  if (threadIdx.x % lanes == 0) atomicAdd(total, value);
}

/// Calls read(pass, 0 as the compiler cannot know it, step) for 32 steps in each pass.
template <typename Read>
__device__ void sum_reads(const loop_settings& loop, Read read) {
  word sums[4] = {};
  for (unsigned pass = 0; pass < loop.passes; ++pass) {
#pragma unroll
    for (unsigned step = 0; step < lanes; ++step)
      sums[step % 4] = sums[step % 4] * loop.one + read(pass, pass & loop.zero, step);
  }
  add_to_total(sums[0] + sums[1] + sums[2] + sums[3], loop.total);
}

/// A private array stays in registers as long as every index is known when compiling; otherwise it is local
/// memory.
template <bool Indexed>
__global__ void read_private(loop_settings loop, const word* table) {
  word own[lanes];
#pragma unroll
  for (unsigned step = 0; step < lanes; ++step) own[step] = table[step * lanes + threadIdx.x % lanes];
  sum_reads(loop, [&](unsigned, unsigned zero, unsigned step) { return own[step + (Indexed ? zero : 0)]; });
}

/// Along a row, a warp's words lie in 32 banks; down a column, in one.
template <bool Conflicts>
__global__ void read_shared(loop_settings loop, const word* table) {
  __shared__ word copy[table_words];
  for (unsigned at = threadIdx.x; at < table_words; at += threads) copy[at] = table[at];
  __syncthreads();
  const volatile word* own = copy + threadIdx.x % lanes * (Conflicts ? lanes : 1);
  sum_reads(loop, [&](unsigned, unsigned, unsigned step) { return own[step * (Conflicts ? 1 : lanes)]; });
}

/// The constant cache serves one address to a whole warp, and different ones in turn.
template <bool Divergent>
__global__ void read_constant(loop_settings loop) {
  sum_reads(loop, [&](unsigned pass, unsigned, unsigned step) {
    return constant_table[pass % lanes * lanes + (Divergent ? (threadIdx.x + step) % lanes : step)];
  });
}

__global__ void read_texture(loop_settings loop, cudaTextureObject_t table) {
  sum_reads(loop, [&](unsigned, unsigned zero, unsigned step) {
    return tex1Dfetch<word>(table, static_cast<int>(zero + threadIdx.x % lanes + step * lanes));
  });
}

/// Reads each word once. Not coalesced, a warp's words lie 128 bytes apart, and their neighbours are read
/// much later.
template <bool Coalesced>
__global__ void read_global(const word* words, std::uint64_t count, word* total) {
  word sum = 0;
#pragma unroll
  for (unsigned step = 0; step < lanes; ++step) {
    const std::uint64_t at = (std::uint64_t{blockIdx.x} * lanes + step) * threads + threadIdx.x;
    const std::uint64_t lines = count / lanes;  // A power of two.
    sum += words[Coalesced ? at : (at & (lines - 1)) * lanes + (at >> (63 - __clzll(lines)))];
  }
  add_to_total(sum, total);
}

class texture_view {
public:
  explicit texture_view(word* words) {
    cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
    resource.res.linear = {words, cudaCreateChannelDesc<word>(), 4 * table_words};
    const cudaTextureDesc plain{};
    check(cudaCreateTextureObject(&handle_, &resource, &plain, nullptr));
  }
  texture_view(const texture_view&) = delete;
  texture_view& operator=(const texture_view&) = delete;
  ~texture_view() { report(cudaDestroyTextureObject(handle_)); }

  [[nodiscard]] cudaTextureObject_t get() const { return handle_; }

private:
  cudaTextureObject_t handle_ = 0;
};

}  // namespace

std::vector<timed_variant> time_memory_spaces(unsigned scale, int rounds) {
  const gpu_context context;
  const std::uint64_t global_words = std::bit_floor(scale) * (std::uint64_t{1} << 21U);
  const std::uint64_t mapped_words = global_words / 16;
  const device_words words(global_words, table_words);
  const device_words total(1);
  const pinned_memory mapped = allocate_pinned({4 * mapped_words});
  check(cudaMemcpy(mapped.get(), words.get(), 4 * mapped_words, cudaMemcpyDeviceToHost));
  check(cudaMemcpyToSymbol(constant_table, mapped.get(), sizeof constant_table));
  const texture_view texture(words.get());
  word table_sum = 0;
  for (unsigned at = 0; at < table_words; ++at) table_sum += word_at(at);

  std::vector<variant_run> variants;
  const auto add = [&](std::uint64_t reads, std::function<void()> enqueue) {
    const auto expected = static_cast<word>(reads / table_words) * table_sum;
    variants.push_back({memory_spaces.at(variants.size()),
                        {4 * reads},
                        std::move(enqueue),
                        [&] { check(cudaMemset(total.get(), 0, sizeof(word))); },
                        [&total, expected] { return total.read(1)[0] == expected; }});
  };
  // Few enough threads for all their local arrays to stay in the first-level cache.
  const unsigned blocks =
      std::min(4U, scale) * static_cast<unsigned>(context.properties().multiProcessorCount);
  const loop_settings loop{.passes = lanes * (1 + scale / 4), .total = total.get()};
  const auto on_chip = [&](auto kernel, auto... arguments) {
    add(std::uint64_t{blocks} * threads * loop.passes * lanes,
        [=] { kernel<<<blocks, threads>>>(loop, arguments...); });
  };
  const auto off_chip = [&](auto kernel, const void* from, std::uint64_t count) {
    add(count, [=] {
      kernel<<<static_cast<unsigned>(count / lanes / threads), threads>>>(static_cast<const word*>(from),
                                                                          count, loop.total);
    });
  };
  on_chip(read_private<false>, words.get());
  on_chip(read_private<true>, words.get());
  on_chip(read_shared<false>, words.get());
  on_chip(read_shared<true>, words.get());
  on_chip(read_constant<false>);
  on_chip(read_constant<true>);
  on_chip(read_texture, texture.get());
  off_chip(read_global<true>, words.get(), global_words);
  off_chip(read_global<false>, words.get(), global_words);
  off_chip(read_global<true>, mapped.get(), mapped_words);
  return time_in_turns(variants, rounds);
}

}  // namespace dovetail::detail
