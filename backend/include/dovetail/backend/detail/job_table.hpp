#pragma once

// How the jobs of a shared launch find their arguments.

#include <cstddef>

#include "dovetail/backend/device_span.hpp"
#include "dovetail/backend/launch_shape.hpp"

namespace dovetail::detail {

/// A launch's arguments lie one after the other, each aligned for its type, from a multiple of this.
inline constexpr std::size_t argument_alignment = 16;

DOVETAIL_HOST_DEVICE constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

struct job_table {
  const std::byte* arguments = nullptr;
  const unsigned* first_blocks = nullptr;  ///< For each job, and then the end.
  unsigned jobs = 0;
  unsigned stride = 0;
  unsigned blocks_each = 0;  ///< 0 where they differ.

  [[nodiscard]] DOVETAIL_HOST_DEVICE unsigned job_of(unsigned block) const {
    if (blocks_each != 0) return block / blocks_each;
    unsigned low = 0;
    for (unsigned high = jobs; high - low > 1;) {
      const unsigned middle = (low + high) / 2;
      (first_blocks[middle] <= block ? low : high) = middle;
    }
    return low;
  }
};

/// Hands out packed arguments in their order.
class argument_reader {
public:
  DOVETAIL_HOST_DEVICE explicit argument_reader(const std::byte* first) : first_(first) {}

  template <typename T>
  [[nodiscard]] DOVETAIL_HOST_DEVICE const T& next() {
    end_ = round_up(end_, alignof(T)) + sizeof(T);
    return *reinterpret_cast<const T*>(first_ + end_ - sizeof(T));
  }

private:
  const std::byte* first_;
  std::size_t end_ = 0;
};

#ifdef __CUDACC__
#define DOVETAIL_DEVICE __device__
#else
#define DOVETAIL_DEVICE
#endif

/// Braces, unlike a call's parentheses, take their items in order.
template <typename Job, typename... Parameters>
struct call_in_order {
  DOVETAIL_DEVICE call_in_order(job_block block, const Job& job, const Parameters&... arguments) {
    job(block, arguments...);
  }
};

template <typename Job, typename... Parameters>
DOVETAIL_DEVICE void run_job_block(const job_table& table, unsigned block) {
  const unsigned job = table.job_of(block);
  const unsigned first = table.first_blocks[job];
  argument_reader arguments(table.arguments + std::size_t{job} * table.stride);
  call_in_order<Job, Parameters...>{job_block{block - first, table.first_blocks[job + 1] - first},
                                    arguments.next<Job>(), arguments.next<Parameters>()...};
}

/// Its `alone()` is a kernel that takes the job and its arguments, and its `merged()` one that takes a
/// `job_table`. Only nvcc can make them, so a file that launches a functor must be a .cu file.
template <typename Job, typename... Parameters>
struct job_kernels;

#ifdef __CUDACC__

template <typename Job, typename... Parameters>
__global__ void run_alone(const Job job, Parameters... arguments) {
  job(job_block{blockIdx.x, gridDim.x}, arguments...);
}

template <typename Job, typename... Parameters>
__global__ void run_together(const job_table table) {
  run_job_block<Job, Parameters...>(table, blockIdx.x);
}

template <typename Job, typename... Parameters>
struct job_kernels {
  static const void* alone() { return reinterpret_cast<const void*>(run_alone<Job, Parameters...>); }
  static const void* merged() { return reinterpret_cast<const void*>(run_together<Job, Parameters...>); }
};

#endif

}  // namespace dovetail::detail
