#pragma once

// The built-in kernels as jobs, which run the same in a launch of their own and in a merged one.

#include <cstdint>
#include <functional>
#include <vector>

#include <cuda_runtime_api.h>

#include "dovetail/backend/internal/binding.hpp"
#include "dovetail/kernels/detail/real_kernel.hpp"
#include "dovetail/kernels/detail/stand_in.hpp"

namespace dovetail::detail {

/// What memory-bound stand-ins read: 256 MiB of 16-byte vectors, several times any card's cache.
inline constexpr std::uint64_t scratch_vectors = std::uint64_t{1} << 24U;

struct stand_in_call {
  stand_in_size size;
  const std::uint32_t* in = nullptr;
  std::uint64_t in_words = 0;
  std::uint32_t* out = nullptr;
  std::uint64_t out_words = 0;
  std::uint32_t* digest = nullptr;
  const void* scratch = nullptr;
  std::uint32_t first_vector = 0;
  std::uint64_t known_words = UINT64_MAX;  ///< The later words of `in` count as 0.
  stand_in_pieces pieces;                  ///< Only where `in` and `out` are one buffer.
};

struct built_in_job {
  unsigned kind = 0;
  unsigned blocks = 0;
  std::function<void(std::byte*)> write;
  std::function<void(std::byte*)> write_light;  ///< Set if a kernel of one thread can run it alone.
};

// The function is asked for the job's arguments each time that they are written.
[[nodiscard]] built_in_job job_for(const stand_in_size& size, std::function<stand_in_call()> call,
                                   const token_link& token);
[[nodiscard]] built_in_job job_for(const kernel_use& use, std::function<kernel_arguments()> data,
                                   const token_link& token);

/// Takes the address of a 32-bit word for each thread, and adds 1 to each.
[[nodiscard]] const void* shortest_kernel();

/// For the current device. A driver's launch would ask for that only once it has failed, which spoils the
/// capture of a graph.
void allow_shared_memory_for_jobs(const cudaDeviceProp& card);

// A block of a stand-in or of a merged launch holds over half of a multiprocessor's shared memory. So no two
// share one, and a kernel fills just the part of the GPU that the workload says. A light one holds none.
[[nodiscard]] launch_operation launch_of(const built_in_job& job, const cudaDeviceProp& card);
[[nodiscard]] merged_operation launch_of(std::vector<built_in_job> jobs, const cudaDeviceProp& card,
                                         binding& tables);

}  // namespace dovetail::detail
