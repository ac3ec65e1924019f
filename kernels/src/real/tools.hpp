#pragma once

// What the real kernels are written with.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "dovetail/kernels/detail/real_kernel.hpp"

#if defined(__x86_64__) && !defined(__CUDACC__)
#include <emmintrin.h>
#endif

namespace dovetail::detail {

using word = std::uint32_t;

#ifdef __CUDACC__

struct no_shared_memory {};

/// Only the warp's first thread gets the whole sum.
__device__ inline word warp_sum(word value) {
  for (unsigned distance = 16; distance > 0; distance /= 2)
    value += __shfl_down_sync(0xFFFFFFFF, value, distance);
  return value;
}

/// The four words from `at`, a multiple of 4. Those from `end` on read as 0.
__device__ inline uint4 load_four(const word* from, std::uint64_t at, std::uint64_t end) {
  if (at + 4 <= end) return *reinterpret_cast<const uint4*>(from + at);
  return {at < end ? from[at] : 0, at + 1 < end ? from[at + 1] : 0, at + 2 < end ? from[at + 2] : 0, 0};
}

/// A thread's share of the block's words from `first`: every `block_threads`-th group of four. Where the
/// block is whole, no branch stands between the loads, so that all are under way together.
template <unsigned Steps>
__device__ void load_share(const word* from, std::uint64_t first, std::uint64_t end, uint4 (&to)[Steps]) {
  if (first + 4 * Steps * block_threads <= end) {
    for (unsigned step = 0; step < Steps; ++step)
      to[step] = reinterpret_cast<const uint4*>(from + first)[step * block_threads + threadIdx.x];
  } else {
    for (unsigned step = 0; step < Steps; ++step)
      to[step] = load_four(from, first + 4 * (step * block_threads + threadIdx.x), end);
  }
}

/// One 16-byte store. Written as an assignment, the compiler may split it into four to share code with an
/// edge case.
__device__ inline void store_vector(word* to, uint4 value) { __stwb(reinterpret_cast<uint4*>(to), value); }

__device__ inline void store_four(word* to, std::uint64_t at, std::uint64_t end, uint4 value) {
  if (at + 4 <= end) {
    store_vector(to + at, value);
    return;
  }
  if (at < end) to[at] = value.x;
  if (at + 1 < end) to[at + 1] = value.y;
  if (at + 2 < end) to[at + 2] = value.z;
}

#else

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(Loop loop) {
  loop();
}
#endif

/// Runs the loop compiled for the widest vectors that pay on this processor, and makes its output visible.
template <typename Loop>
void vectorised(Loop loop) {
#ifdef __x86_64__
  __builtin_cpu_supports("avx2") != 0 ? run_with_avx2(loop) : loop();
  _mm_sfence();
#else
  loop();
#endif
}

/// Writes past the cache where whole lines allow, which spares reading each line first. For use within
/// `vectorised`.
inline void write_through(word* to, const word* from, std::size_t count) {
  std::size_t done = 0;
#ifdef __x86_64__
  for (; reinterpret_cast<std::uintptr_t>(to) % 64 == 0 && done + 4 <= count / 16 * 16; done += 4) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
#endif
  std::copy(from + done, from + count, to + done);
}

/// Sets out[at] to value(at) for each `at` in [first, end).
template <typename Value>
void fill_through(word* out, std::uint64_t first, std::uint64_t end, Value value) {
  vectorised([=] {
    std::array<word, 64> lines{};
    std::uint64_t at = first;
    for (; at < end && at % lines.size() != 0; ++at) out[at] = value(at);
    for (; at + lines.size() <= end; at += lines.size()) {
      for (std::size_t offset = 0; offset < lines.size(); ++offset) lines[offset] = value(at + offset);
      write_through(out + at, lines.data(), lines.size());
    }
    for (; at < end; ++at) out[at] = value(at);
  });
}

#endif

}  // namespace dovetail::detail
