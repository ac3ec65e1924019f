#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/backend/internal/stream_device.hpp"
#include "dovetail/kernels/detail/layout.hpp"
#include "dovetail/kernels/detail/stand_in_sizing.hpp"
#include "dovetail/kernels/detail/workspace.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

/// A planned workload with real buffers and real kernels behind its commands. The checks throw `run_error`.
class bound_workload final : public binding {
public:
  /// All but the machine must outlive it.
  bound_workload(const workload& planned, const machine& target, gpu_context& context, workspace& memory,
                 stand_in_sizing& sizing);

  void enqueue(command_ref ref, cudaStream_t stream) override;
  std::function<void()> cpu_job(command_ref ref) override {
    return [this, ref] { run_on_cpu(ref); };
  }

  /// Before each run: wipes the device's buffers and the tokens, so that nothing stale can pass for a result,
  /// and takes the real kernels' arrays out of the host's caches, so that they gain nothing from the run
  /// before.
  void reset();

  /// After a run: tokens and digests. It leaves the host's buffers and caches alone, so it suits timed runs.
  void check_evidence() const;

  void poison_outputs();

  /// Every byte that came back.
  void check_outputs() const;

private:
  /// What a kernel or CPU command leaves behind.
  struct evidence {
    std::uint32_t token = 0;
    std::uint32_t digest = 0;
  };

  void run_on_cpu(command_ref ref);
  void place_tokens();
  void size_stand_ins(duration gap);
  void expect_digests(task_id id);
  void prepare_merged_launches();
  void evict_real_arrays() const;
  void combine(const job_layout& job) const;
  [[nodiscard]] kernel_call call_for(std::size_t job, std::size_t step, std::size_t holder) const;
  [[nodiscard]] evidence* evidence_at(std::size_t holder, bool on_host) const;
  [[nodiscard]] kernel_arguments arguments_for(const job_layout& job, bool on_device) const;

  [[nodiscard]] std::span<const std::byte> input_of(std::size_t job) const;
  [[nodiscard]] stand_in_result expected_of(task_id id, std::size_t job) const;
  void check_stand_in(task_id id, std::size_t job) const;
  void check_real_kernel(const job_layout& job) const;

  const workload* work_;
  gpu_context* context_;
  workspace* memory_;
  stand_in_sizing* sizing_;
  launcher launcher_;
  command_numbers number_;
  layout layout_;
  std::vector<token_holder> holders_;
  std::vector<token_link> links_;                  // By holder.
  std::vector<std::uint32_t> digests_;             // By holder.
  std::vector<std::uint32_t> holder_of_;           // By command number.
  std::vector<std::vector<stand_in_size>> sizes_;  // By job, and position in its chain.

  device_memory device_evidence_;
  pinned_memory host_evidence_;
  device_memory source_table_;
  device_memory counters_;
  std::map<task_id, std::function<void(cudaStream_t)>> merged_launches_;
  const std::byte* merged_for_ =
      nullptr;  // Their tables hold addresses in this area, which moves when it grows.
};

}  // namespace dovetail::detail
