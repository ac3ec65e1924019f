#include "dovetail/backend/internal/job_table.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace dovetail::detail {

merged_jobs::merged_jobs(std::vector<job_entry> jobs, std::size_t argument_bytes, grid_form form)
    : rows_(jobs.size()), row_bytes_(round_up(argument_bytes, argument_alignment)) {
  std::erase_if(jobs, [](const job_entry& job) { return job.blocks == 0; });
  if (form == grid_form::layered) {
    entries_ = std::move(jobs);
    if (!std::ranges::is_sorted(entries_, {}, &job_entry::blocks))
      std::ranges::stable_sort(entries_, {}, &job_entry::blocks);
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      const unsigned blocks = entries_[at].blocks;
      if (grids_.empty() || grids_.back().blocks.x != blocks) grids_.push_back({{blocks, 1, 0}, at, blocks});
      ++grids_.back().blocks.z;
    }
  } else if (!jobs.empty()) {
    grid& all = grids_.emplace_back(grid{.blocks = 0});
    for (const job_entry& job : jobs) all.blocks_per_entry = std::gcd(all.blocks_per_entry, job.blocks);
    for (job_entry& job : jobs) {
      job.first_block = all.blocks.x;
      all.blocks.x += job.blocks;
      entries_.insert(entries_.end(), job.blocks / all.blocks_per_entry, job);
    }
  }
}

void merged_jobs::write_table(std::byte* to, const argument_writer& write) const {
  for (std::size_t row = 0; row < rows_; ++row) write(row, to + row * row_bytes_);
  std::ranges::copy(std::as_bytes(std::span(entries_)), to + rows_ * row_bytes_);
}

std::size_t merged_jobs::for_each_grid(const std::byte* on_device,
                                       const std::function<void(extent, job_table)>& launch) const {
  const auto* entries = reinterpret_cast<const job_entry*>(on_device + rows_ * row_bytes_);
  for (const grid& each : grids_)
    launch(each.blocks,
           {on_device, entries + each.first_entry, static_cast<unsigned>(row_bytes_), each.blocks_per_entry});
  return grids_.size();
}

}  // namespace dovetail::detail
