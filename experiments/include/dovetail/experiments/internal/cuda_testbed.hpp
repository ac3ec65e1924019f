#pragma once

#include "dovetail/experiments/testbed.hpp"
#include "dovetail/kernels/internal/bound_workload.hpp"

namespace dovetail::experiments {

class cuda_testbed final : public testbed {
public:
  explicit cuda_testbed(std::uint64_t seed, const gpu_list& wanted = {});

  [[nodiscard]] gpu_identity identity() const override;
  [[nodiscard]] std::optional<duration> time_shortest_kernels() override;
  [[nodiscard]] std::unique_ptr<program> load(schedule planned, machine target) override;

  // For a rival that makes its own CUDA calls on the same buffers and kernels.
  [[nodiscard]] detail::gpu_context& context() { return context_; }
  [[nodiscard]] std::unique_ptr<detail::bound_workload> bind(const workload& planned, const machine& target);

private:
  detail::gpu_context context_;
  detail::workspace memory_;
  detail::stand_in_sizing sizing_{context_};
  byte_count usable_memory_;
};

}  // namespace dovetail::experiments
