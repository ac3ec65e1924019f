#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "dovetail/backend/internal/binding.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Where a task's data lies, or that of one job of a merged task. The pieces of a real kernel all have the
/// buffers of their whole problem.
struct job_buffers {
  const task* work = nullptr;
  std::array<deferred_address, 2> input;
  std::array<deferred_address, 2> device_input;
  deferred_address device_output;
  deferred_address output;

  // Of a stand-in, on the device. Unless it is merged, the two are one buffer.
  std::size_t input_words = 0;
  std::size_t output_words = 0;
};

/// Which buffers the tasks of a planned workload have, and what their copies move.
class workload_buffers {
public:
  /// The workload must outlive it.
  explicit workload_buffers(const workload& planned);

  /// One, unless the task is merged.
  [[nodiscard]] std::span<const job_buffers> jobs_of(task_id id) const { return jobs_[id]; }

  /// One piece of each real kernel's problem, by the task that it came from.
  [[nodiscard]] const std::map<task_id, job_buffers>& problems() const { return problems_; }

  /// For a copy in, and for a copy out. `done` is what the task's earlier ones have moved that way.
  [[nodiscard]] copy_operation upload(command_ref ref, std::size_t done) const;
  [[nodiscard]] copy_operation download(command_ref ref, std::size_t done) const;

  static constexpr std::size_t page = 4096;
  memory_area input{page};  ///< Pinned, as is `output`.
  memory_area output{page};
  memory_area device{page};
  memory_area pageable_input;  ///< These have the offsets of the pinned ones.
  memory_area pageable_output;
  bool has_pageable_copies = false;
  std::array<deferred_address, 2> spare;  ///< For all `memset` and `d2d` commands. Nothing else reads them.

private:
  [[nodiscard]] job_buffers add_stand_in(const task& work);
  [[nodiscard]] job_buffers add_real_kernel(const task& work);
  [[nodiscard]] std::vector<job_buffers> add_merged(const std::vector<task>& members);

  const workload* work_;
  std::vector<std::vector<job_buffers>> jobs_;
  std::map<task_id, job_buffers> problems_;
};

}  // namespace dovetail::detail
