#pragma once

// Runs many independent jobs, of any mix of kinds, in one launch. Each block looks up its job by its index.
//
//   struct scale {
//     float* data;
//     __device__ void operator()(dovetail::job_block block) const {
//       data[block.index * blockDim.x + threadIdx.x] *= 2;
//     }
//   };
//   dovetail::merged_launch<256, scale, other_kind> jobs;
//   jobs.add(scale{data}, {.blocks = 4});
//   jobs.launch(stream);

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/backend/internal/job_table.hpp"

namespace dovetail {

struct job_options {
  unsigned blocks = 1;
  int priority = 0;  ///< Higher ones get the lower block indexes, which the GPU starts first.
};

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
    detail::job_entry added{.row = static_cast<unsigned>(jobs_.size()), .blocks = options.blocks};
    static_cast<void>(((!std::is_same_v<Kind, Kinds> && ++added.kind) && ...));
    rows_.resize(row_bytes * (added.row + 1));
    std::memcpy(&rows_[row_bytes * added.row], &job, sizeof job);
    priorities_.resize(added.row + 1, options.priority);
    jobs_.push_back(added);
    blocks_ += options.blocks;
    prepared_.reset();
  }

  /// Copies the table of jobs to the device, and waits for the device. `launch` does it if jobs have been
  /// added since.
  void prepare() {
    std::stable_sort(jobs_.begin(), jobs_.end(),
                     [&](const auto& a, const auto& b) { return priorities_[a.row] > priorities_[b.row]; });
    detail::merged_jobs all(jobs_, row_bytes, detail::grid_form::end_to_end);
    std::vector<std::byte> table(all.table_bytes());
    all.write_table(table.data(), [&](std::size_t row, std::byte* to) {
      std::memcpy(to, &rows_[row_bytes * row], row_bytes);
    });
    table_ = detail::copy_to_device(table);
    detail::allow_shared_memory(reinterpret_cast<const void*>(detail::run_end_to_end<Threads, Kinds...>),
                                shared_bytes_);
    detail::check(cudaDeviceSynchronize());
    prepared_ = std::move(all);
  }

  /// Runs every job once. May be called again.
  void launch(cudaStream_t stream = nullptr) {
    if (blocks_ == 0) return;
    if (!prepared_) prepare();
    prepared_->for_each_grid(table_.get(), [&](extent blocks, detail::job_table table) {
      detail::run_end_to_end<Threads, Kinds...><<<blocks.x, Threads, shared_bytes_, stream>>>(table);
    });
    detail::check(cudaGetLastError());
  }

private:
  static constexpr unsigned max_blocks = 0x7FFFFFFF;
  static constexpr std::size_t row_bytes =
      detail::round_up(std::max({sizeof(Kinds)...}), std::max({alignof(Kinds)...}));

  std::size_t shared_bytes_;
  std::vector<detail::job_entry> jobs_;
  std::vector<std::byte> rows_;
  std::vector<int> priorities_;  // By row.
  unsigned blocks_ = 0;
  std::optional<detail::merged_jobs> prepared_;
  detail::device_memory table_;
};

}  // namespace dovetail
