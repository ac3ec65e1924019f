#pragma once

// Many jobs in one launch: the table that the host writes, and how a block finds its job in it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <vector>

#include "dovetail/backend/device_span.hpp"
#include "dovetail/backend/launch_shape.hpp"

#ifdef __CUDACC__
#define DOVETAIL_DEVICE __device__
#else
#define DOVETAIL_DEVICE
#endif

namespace dovetail::detail {

/// A launch's arguments lie one after the other, each aligned for its type, from a multiple of this.
inline constexpr std::size_t argument_alignment = 16;

DOVETAIL_HOST_DEVICE constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

struct alignas(argument_alignment) job_entry {
  unsigned row = 0;   ///< Which row holds the job's arguments.
  unsigned kind = 0;  ///< Which of the kernel's kinds of job it is.
  unsigned blocks = 1;
  unsigned first_block = 0;  ///< The `blockIdx.x` of its first block.
};

/// The one parameter of a merged launch.
struct job_table {
  const std::byte* rows = nullptr;
  const job_entry* entries = nullptr;  ///< In the order of the blocks. A large job has several in a row.
  unsigned row_bytes = 0;
  unsigned blocks_per_entry = 1;
};

/// Writes the arguments of the job with this row.
using argument_writer = std::function<void(std::size_t row, std::byte* to)>;

/// How the blocks of merged jobs make up a grid.
enum class grid_form : std::uint8_t {
  end_to_end,  ///< Along x, in the order given. One launch takes all jobs.
  layered,     ///< A job in each layer along z, so that its `blockIdx.x` and `gridDim.x` are what they would
               ///< be alone. That takes a launch for each count of blocks, and at most 65,535 jobs.
};

/// The host's side of a job table.
class merged_jobs {
public:
  /// The jobs' rows count from 0. Their `first_block` is worked out here.
  merged_jobs(std::vector<job_entry> jobs, std::size_t argument_bytes, grid_form form);

  [[nodiscard]] std::size_t table_bytes() const {
    return rows_ * row_bytes_ + sizeof(job_entry) * entries_.size();
  }
  void write_table(std::byte* to, const argument_writer& write) const;

  /// Calls `launch` for each grid that it takes, with the table at this address. Gives how many there were.
  std::size_t for_each_grid(const std::byte* on_device,
                            const std::function<void(extent, job_table)>& launch) const;

private:
  struct grid {
    extent blocks;
    std::size_t first_entry = 0;
    unsigned blocks_per_entry = 0;
  };

  std::size_t rows_;
  std::size_t row_bytes_;
  std::vector<job_entry> entries_;
  std::vector<grid> grids_;
};

/// A kind of job, whose row holds a functor and then the arguments for it.
template <typename Job, typename... Parameters>
class job_kind {
public:
  DOVETAIL_DEVICE job_kind(const std::byte* row, job_block block) : row_(row) {
    call{block, next<Job>(),
         next<Parameters>()...};  // Braces, unlike parentheses, take their items in order.
  }

private:
  /// A small functor is copied into registers, so that its own stores do not make it read its row again.
  using functor = std::conditional_t<(sizeof(Job) <= 128), const Job, const Job&>;

  struct call {
    DOVETAIL_DEVICE call(job_block block, functor job, const Parameters&... arguments) {
      job(block, arguments...);
    }
  };

  template <typename T>
  [[nodiscard]] DOVETAIL_DEVICE const T& next() {
    end_ = round_up(end_, alignof(T)) + sizeof(T);
    return *reinterpret_cast<const T*>(row_ + end_ - sizeof(T));
  }

  const std::byte* row_;
  std::size_t end_ = 0;
};

/// Runs the block at this place in a grid of either form.
template <typename... Kinds>
DOVETAIL_DEVICE void run_job_block(const job_table& table, unsigned x, unsigned z) {
  const job_entry entry = table.entries[z + x / table.blocks_per_entry];
  const std::byte* row = table.rows + std::size_t{entry.row} * table.row_bytes;
  const job_block block{x - entry.first_block, entry.blocks};
  unsigned kind = 0;
  ((sizeof...(Kinds) == 1 || entry.kind == kind++ ? static_cast<void>(Kinds(row, block)) : void()), ...);
}

/// Its `alone()` is a kernel that takes the job and its arguments, and its `merged()` one that takes a
/// `job_table` in a layered grid. Only nvcc can make them, so a file that launches a functor must be a .cu
/// file.
template <typename Job, typename... Parameters>
struct job_kernels;

#ifdef __CUDACC__

template <typename Job, typename... Parameters>
__global__ void run_alone(const Job job, Parameters... arguments) {
  job(job_block{blockIdx.x, gridDim.x}, arguments...);
}

template <unsigned Threads, typename... Jobs>
__global__ void __launch_bounds__(Threads) run_end_to_end(const job_table table) {
  run_job_block<job_kind<Jobs>...>(table, blockIdx.x, 0);
}

template <typename Job, typename... Parameters>
__global__ void run_layered(const job_table table) {
  // The layer is read in a way that the compiler cannot see through. It is then told that the grid is flat,
  // so that a job which reads `blockIdx.z` or `gridDim.z` also gets what it would alone.
  unsigned layer = 0;
  asm volatile("mov.u32 %0, %%ctaid.z;" : "=r"(layer));
  __builtin_assume(blockIdx.z == 0);
  __builtin_assume(gridDim.z == 1);
  run_job_block<job_kind<Job, Parameters...>>(table, blockIdx.x, layer);
}

template <typename Job, typename... Parameters>
struct job_kernels {
  static const void* alone() { return reinterpret_cast<const void*>(run_alone<Job, Parameters...>); }
#ifdef __CUDACC_DEBUG__
  // With -G the job is not inlined, so it would see the real `blockIdx.z`. It then always runs alone.
  static const void* merged() { return nullptr; }
#else
  static const void* merged() { return reinterpret_cast<const void*>(run_layered<Job, Parameters...>); }
#endif
};

#endif

}  // namespace dovetail::detail
