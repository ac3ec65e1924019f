#pragma once

#include <functional>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/backend/internal/stream_device.hpp"
#include "dovetail/kernels/detail/evidence.hpp"
#include "dovetail/kernels/detail/stand_in_sizing.hpp"
#include "dovetail/kernels/detail/workspace.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// A planned workload with real buffers and real kernels behind its commands. The checks throw `run_error`.
class bound_workload final : public command_runner {
public:
  /// All but the machine must outlive it.
  bound_workload(const workload& planned, const machine& target, gpu_context& context, workspace& memory,
                 stand_in_sizing& sizing);

  void enqueue(command_ref ref, cudaStream_t stream) override {
    detail::enqueue(binding_[number_(ref)], context_->pool().calls(), stream);
  }
  std::function<void()> cpu_job(command_ref ref) override { return binding_.cpu_job(number_(ref)); }

  /// Before each run: wipes the device's buffers and the tokens, so that nothing stale can pass for a result,
  /// and takes the real kernels' arrays out of the host's caches, so that they gain nothing from the run
  /// before.
  void reset();

  /// After a run: tokens and digests. It leaves the host's buffers and caches alone, so it suits timed runs.
  void check_evidence() const { evidence_.verify(); }

  void poison_outputs() { memory_->poison_outputs(buffers_); }

  /// Every byte that came back.
  void check_outputs() const { binding_.check_results(); }

private:
  void bind_task(task_id id);
  [[nodiscard]] bound_operation launch_for(command_ref ref);
  [[nodiscard]] built_in_job job_in(command_ref ref, const job_buffers& job, const token_link& token);
  [[nodiscard]] std::function<std::uint32_t()> cpu_work_for(command_ref ref) const;

  [[nodiscard]] stand_in_result expected_of(task_id id, const job_buffers& job, bool with_output) const;
  void check_task(task_id id) const;
  void check_stand_in(task_id id, const job_buffers& job) const;
  void check_real_kernel(const job_buffers& job) const;

  const workload* work_;
  gpu_context* context_;
  workspace* memory_;
  stand_in_sizing* sizing_;
  duration kernel_gap_;
  command_numbers number_{*work_};
  workload_buffers buffers_{*work_};
  run_evidence evidence_{*work_};
  binding binding_;
  copy_operation table_upload_;
  std::size_t real_jobs_ = 0;
  device_memory counters_;  // Two words for each of those, which stay 0 between runs.
};

}  // namespace dovetail::detail
