#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "dovetail/backend/internal/binding.hpp"
#include "dovetail/kernels/detail/run_rooms.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Where a task's data lies, or that of one job of a merged task. On the host, the pieces of a real kernel
/// all have the arrays of their whole problem. On the device, each has only the parts that it works on.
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
  workload_buffers(const workload& planned, const machine& target);

  /// Makes the task's addresses those on that device.
  void place(task_id id, device_id on);

  /// One, unless the task is merged.
  [[nodiscard]] std::span<const job_buffers> jobs_of(task_id id) const { return jobs_[id]; }

  /// One piece of each real kernel's problem, by the task that it came from.
  [[nodiscard]] const std::map<task_id, job_buffers>& problems() const { return problems_; }

  /// For a copy in, and for a copy out. `done` is what the task's earlier ones have moved that way.
  [[nodiscard]] copy_operation upload(command_ref ref, std::size_t done) const;
  [[nodiscard]] copy_operation download(command_ref ref, std::size_t done) const;

  /// Whose room a task's copies use.
  [[nodiscard]] memory_holder copied_by(task_id id) const;

  /// A buffer has a copy on the host if it ever crosses the link, or the CPU uses it.
  [[nodiscard]] bool has_host_copy(buffer_id id) const { return host_copies_[id].base != nullptr; }
  [[nodiscard]] deferred_address host_copy(buffer_id id) const { return host_copies_[id]; }

  static constexpr std::size_t page = run_rooms::page;
  run_rooms rooms;
  memory_area input{page};  ///< Pinned, as is `output`.
  memory_area output{page};
  memory_area extras{page};  ///< On each device: what the testbed needs there, and the model does not count.
  std::vector<std::byte*> extras_by_device;  ///< Their memory. The area itself has that of the first.
  memory_area pageable_input;                ///< These have the offsets of the pinned ones.
  memory_area pageable_output;
  bool has_pageable_copies = false;

  /// One of the two buffers for all `memset` and `d2d` commands on the task's device. Nothing else reads
  /// them.
  [[nodiscard]] deferred_address spare(task_id id, std::size_t which) const {
    return among_extras(id, spare_.at(which));
  }

private:
  [[nodiscard]] deferred_address among_extras(task_id id, deferred_address place) const {
    return {&extras_by_task_[id], place.offset};
  }
  void add_host_copies(const task& piece);
  [[nodiscard]] job_buffers add_transfer(const task& work);
  [[nodiscard]] job_buffers add_stand_in(task_id id);
  [[nodiscard]] job_buffers add_real_kernel(task_id id);
  [[nodiscard]] std::vector<job_buffers> add_merged(task_id id);
  void lend_shared_inputs();

  const workload* work_;
  std::vector<std::vector<job_buffers>> jobs_;
  std::map<task_id, job_buffers> problems_;
  std::vector<deferred_address> host_copies_;
  std::vector<std::byte*> extras_by_task_;
  std::array<deferred_address, 2> spare_;
  deferred_address lone_words_;  // One for each task, for a stand-in that copies nothing.
};

}  // namespace dovetail::detail
