#pragma once

// Runs many independent jobs, of any mix of kinds, in one launch. Each block looks up its job by its index.
//
//   struct scale {
//     float* data;
//     __device__ void operator()(dovetail::job_block block) const { data[block.index * blockDim.x +
//     threadIdx.x] *= 2; }
//   };
//   dovetail::merged_launch<256, scale, other_kind> jobs;
//   jobs.add(scale{data}, {.blocks = 4});
//   jobs.launch(stream);

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/backend/launch_shape.hpp"

namespace dovetail {

struct job_options {
  unsigned blocks = 1;
  int priority = 0;  ///< Higher ones get the lower block indexes, which the GPU starts first.
};

namespace detail {

template <typename... Kinds>
struct job_entry {
  alignas(Kinds...) unsigned char job[std::max({sizeof(Kinds)...})];
  unsigned kind;
  unsigned first_block;
  job_options options;
};

template <typename Kind, typename Entry>
__device__ bool run_job(const Entry& entry) {
  const Kind job = *reinterpret_cast<const Kind*>(entry.job);
  job(job_block{blockIdx.x - entry.first_block, entry.options.blocks});
  return true;
}

template <unsigned Threads, typename... Kinds>
__global__ void __launch_bounds__(Threads)
    run_merged(const job_entry<Kinds...>* entries, const unsigned* job_of_block) {
  const job_entry<Kinds...>& entry = entries[job_of_block[blockIdx.x]];
  unsigned kind = 0;
  static_cast<void>(((entry.kind == kind++ && run_job<Kinds>(entry)) || ...));
}

}  // namespace detail

/// Every block has `Threads` threads, and takes as many registers as the largest kind needs. CUDA errors
/// throw `run_error`.
template <unsigned Threads, typename... Kinds>
class merged_launch {
  static_assert((std::is_trivially_copyable_v<Kinds> && ...), "a job is copied to the device byte by byte");

public:
  /// `shared_bytes` is the dynamic shared memory of every block.
  explicit merged_launch(std::size_t shared_bytes = 0) : shared_bytes_(shared_bytes) {}

  template <typename Kind>
    requires(std::is_same_v<Kind, Kinds> || ...)
  void add(const Kind& job, job_options options = {}) {
    if (options.blocks > max_blocks - blocks_)
      throw std::length_error("a launch has at most 2^31 - 1 blocks");
    entry added{.options = options};
    static_cast<void>(((!std::is_same_v<Kind, Kinds> && ++added.kind) && ...));
    std::memcpy(added.job, &job, sizeof job);
    entries_.push_back(added);
    blocks_ += options.blocks;
    is_prepared_ = false;
  }

  /// Copies the table of jobs to the device, and waits for the device. `launch` does it if jobs have been
  /// added since.
  void prepare() {
    std::stable_sort(entries_.begin(), entries_.end(),
                     [](const entry& a, const entry& b) { return a.options.priority > b.options.priority; });
    std::vector<unsigned> job_of_block;
    for (unsigned job = 0; job < entries_.size(); ++job) {
      entries_[job].first_block = static_cast<unsigned>(job_of_block.size());
      job_of_block.insert(job_of_block.end(), entries_[job].options.blocks, job);
    }
    device_entries_ = upload(entries_);
    device_job_of_block_ = upload(job_of_block);
    detail::check(cudaFuncSetAttribute(detail::run_merged<Threads, Kinds...>,
                                       cudaFuncAttributeMaxDynamicSharedMemorySize, allowance()));
    detail::check(cudaDeviceSynchronize());
    is_prepared_ = true;
  }

  /// Runs every job once. May be called again.
  void launch(cudaStream_t stream = nullptr) {
    if (blocks_ == 0) return;
    if (!is_prepared_) prepare();
    detail::run_merged<Threads, Kinds...><<<blocks_, Threads, shared_bytes_, stream>>>(
        reinterpret_cast<const entry*>(device_entries_.get()),
        reinterpret_cast<const unsigned*>(device_job_of_block_.get()));
    detail::check(cudaGetLastError());
  }

private:
  using entry = detail::job_entry<Kinds...>;
  static constexpr unsigned max_blocks = 0x7FFFFFFF;

  template <typename T>
  static detail::device_memory upload(const std::vector<T>& items) {
    detail::device_memory memory = detail::allocate_on_device({sizeof(T) * items.size()});
    detail::check(cudaMemcpy(memory.get(), items.data(), sizeof(T) * items.size(), cudaMemcpyHostToDevice));
    return memory;
  }

  /// The limit belongs to the kernel, which other launches of this type share, so it is never lowered.
  int allowance() const {
    cudaFuncAttributes kernel{};
    detail::check(cudaFuncGetAttributes(&kernel, detail::run_merged<Threads, Kinds...>));
    return std::max(kernel.maxDynamicSharedSizeBytes, static_cast<int>(shared_bytes_));
  }

  std::size_t shared_bytes_;
  std::vector<entry> entries_;
  unsigned blocks_ = 0;
  bool is_prepared_ = false;
  detail::device_memory device_entries_;
  detail::device_memory device_job_of_block_;
};

}  // namespace dovetail
