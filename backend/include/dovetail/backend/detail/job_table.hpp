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

/// A row of arguments for each job of a shared launch. The launch's grid has the jobs' own blocks along x and
/// the jobs along z, so that `blockIdx.x` and `gridDim.x` are what they would be in a job's own launch.
struct job_table {
  const std::byte* arguments = nullptr;
  unsigned stride = 0;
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
DOVETAIL_DEVICE void run_job_block(const job_table& table, unsigned job, job_block block) {
  argument_reader arguments(table.arguments + std::size_t{job} * table.stride);
  call_in_order<Job, Parameters...>{block, arguments.next<Job>(), arguments.next<Parameters>()...};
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
  // The job's number is read in a way that the compiler cannot see through. It is then told that the grid is
  // flat, so that a job which reads `blockIdx.z` or `gridDim.z` also gets what it would alone.
  unsigned job = 0;
  asm volatile("mov.u32 %0, %%ctaid.z;" : "=r"(job));
  __builtin_assume(blockIdx.z == 0);
  __builtin_assume(gridDim.z == 1);
  run_job_block<Job, Parameters...>(table, job, job_block{blockIdx.x, gridDim.x});
}

template <typename Job, typename... Parameters>
struct job_kernels {
  static const void* alone() { return reinterpret_cast<const void*>(run_alone<Job, Parameters...>); }
#ifdef __CUDACC_DEBUG__
  // With -G the job is not inlined, so it would see the real `blockIdx.z`. It then always runs alone.
  static const void* merged() { return nullptr; }
#else
  static const void* merged() { return reinterpret_cast<const void*>(run_together<Job, Parameters...>); }
#endif
};

#endif

}  // namespace dovetail::detail
