#include "dovetail/backend/detail/driver.hpp"
#include "dovetail/backend/internal/handles.hpp"

namespace dovetail::detail {
namespace {

template <typename Word>
__device__ bool copy_as(const copy_piece& piece) {
  const std::uintptr_t bits =
      reinterpret_cast<std::uintptr_t>(piece.to) | reinterpret_cast<std::uintptr_t>(piece.from) | piece.bytes;
  if (bits % sizeof(Word) != 0) return false;
  for (std::size_t at = threadIdx.x; at < piece.bytes / sizeof(Word); at += copy_kernel_threads)
    reinterpret_cast<Word*>(piece.to)[at] = reinterpret_cast<const Word*>(piece.from)[at];
  return true;
}

__global__ void copy_pieces(const copy_piece* pieces, std::size_t count) {
  __shared__ std::uint64_t words[sizeof(copy_piece) / sizeof(std::uint64_t)];  // The list is across the link.
  for (std::size_t at = blockIdx.x; at < count; at += gridDim.x) {
    if (threadIdx.x < sizeof words / sizeof *words)
      words[threadIdx.x] = reinterpret_cast<const std::uint64_t*>(pieces + at)[threadIdx.x];
    __syncthreads();
    copy_piece piece;
    memcpy(&piece, words, sizeof piece);
    __syncthreads();
    static_cast<void>(copy_as<uint4>(piece) || copy_as<unsigned>(piece) || copy_as<char>(piece));
  }
}

}  // namespace

const void* copy_kernel() { return reinterpret_cast<const void*>(copy_pieces); }

}  // namespace dovetail::detail
