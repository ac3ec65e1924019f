#pragma once

#include <array>
#include <functional>
#include <map>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/backend/internal/stream_device.hpp"
#include "dovetail/kernels/detail/evidence.hpp"
#include "dovetail/kernels/detail/stand_in_sizing.hpp"
#include "dovetail/kernels/detail/version_checks.hpp"
#include "dovetail/kernels/detail/workspace.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// A planned workload with real buffers and real kernels behind its commands. The checks throw `run_error`.
class bound_workload final : public command_runner {
public:
  /// All but the machine must outlive it.
  bound_workload(const workload& planned, const machine& target, gpu_context& context, workspace& memory,
                 stand_in_sizing& sizing);

  void enqueue(command_ref ref, cudaStream_t stream, device_id on) override;
  std::function<void()> cpu_job(command_ref ref) override;
  void finished(command_ref ref) override { buffers_.rooms.finished(ref); }

  /// Set if the machine's memory cannot hold all of the workload at once: what the driver gave for the rooms
  /// on one device.
  [[nodiscard]] std::optional<byte_count> shared_memory() const { return shared_memory_; }

  /// How often the last run waited for the GPU to drain, because the free room lay in too many pieces.
  [[nodiscard]] std::size_t pauses() const { return buffers_.rooms.pauses(); }

  /// Before each run: wipes the device's buffers and the tokens, so that nothing stale can pass for a result,
  /// and takes the real kernels' arrays out of the host's caches, so that they gain nothing from the run
  /// before.
  void reset();

  /// After a run, before its checks: these tasks, which must be sorted, did not run.
  void leave_out(std::vector<task_id> rejected) { rejected_ = std::move(rejected); }

  /// After a run: the versions of buffers, tokens and digests. It leaves the host's buffers and caches alone,
  /// so it suits timed runs.
  void check_evidence() const {
    versions_.verify();
    evidence_.verify(rejected_);
  }

  void poison_outputs() { memory_->poison_outputs(buffers_); }

  /// Every byte that came back.
  void check_outputs() const { binding_.check_results(); }

private:
  void bind_task(task_id id);
  void refuse_what_cannot_run(const machine& target) const;
  void capture_graphs();
  void find_rooms(command_ref ref, cudaStream_t stream, device_id on);
  [[nodiscard]] device_id device_of(task_id id) const { return buffers_.rooms.device_of({true, id}); }
  void enqueue_in_pieces(command_ref ref, copy_operation copy, cudaStream_t stream);
  [[nodiscard]] bound_operation launch_for(command_ref ref);
  [[nodiscard]] built_in_job job_in(command_ref ref, const job_buffers& job, std::size_t index,
                                    const token_link& token);
  [[nodiscard]] std::function<std::uint32_t()> cpu_work_for(command_ref ref) const;

  [[nodiscard]] static kernel_arguments arguments_on_host(const job_buffers& job);
  [[nodiscard]] stand_in_result expected_of(task_id id, const job_buffers& job, bool with_output) const;
  void check_task(task_id id) const;
  void check_stand_in(task_id id, const job_buffers& job) const;
  void check_real_kernel(const job_buffers& job) const;

  const workload* work_;
  gpu_context* context_;
  workspace* memory_;
  stand_in_sizing* sizing_;
  duration kernel_gap_;
  bool has_several_devices_;
  command_numbers number_{*work_};
  workload_buffers buffers_;
  run_evidence evidence_{*work_, *context_, buffers_.rooms.pools.size()};
  version_checks versions_{*work_, buffers_, *context_};
  binding binding_;
  copy_operation table_upload_;
  std::size_t real_jobs_ = 0;
  std::vector<device_memory> counters_;  // By device: two words for each of those, which stay 0 between runs.
  deferred_address relay_;               // For the moves of a compaction.
  std::optional<byte_count> shared_memory_;
  std::map<std::pair<task_id, device_id>, owned_graph> graphs_;
  std::vector<const std::byte*> captured_areas_;  // Where the memory lay that those graphs name.
  std::vector<task_id> rejected_;
};

}  // namespace dovetail::detail
