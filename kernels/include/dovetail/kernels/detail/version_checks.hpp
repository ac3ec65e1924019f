#pragma once

#include <functional>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/kernels/detail/version_probes.hpp"
#include "dovetail/kernels/detail/workload_buffers.hpp"

namespace dovetail::detail {

/// Carries out a workload's version probes in its runs.
class version_checks {
public:
  /// All must outlive it.
  version_checks(const workload& planned, const workload_buffers& buffers, gpu_context& context);

  [[nodiscard]] version_link link_of(command_ref ref) const;

  /// Before each run, once the device's memory is wiped: gives each buffer its first version.
  void reset();

  /// Before each command. Where rooms are shared, its probes get their addresses only now.
  void prepare(command_ref ref);

  /// Probes the host's copies around a CPU command's work.
  void run_on_cpu(command_ref ref, const std::function<void()>& work) const;

  /// Throws `run_error` for the first command that saw a wrong version, or the first result that was lost.
  void verify() const;

private:
  [[nodiscard]] std::span<const planned_probe> probes_of(command_ref ref) const;
  [[nodiscard]] version_probe with_address(const planned_probe& probe) const;
  [[nodiscard]] version_probe* table() const { return reinterpret_cast<version_probe*>(table_.get()); }

  const workload* work_;
  const workload_buffers* buffers_;
  gpu_context* context_;
  version_plan plan_;
  byte_count table_size_{sizeof(version_probe) * plan_.of_commands.size()};
  pinned_memory table_;
  device_memory table_on_device_;  // Only if rooms are not shared, and all devices reach the first.
  pinned_memory faults_;
};

}  // namespace dovetail::detail
