#pragma once

// Each sets Dovetail against a rival in the same run, and prints the ratio. docs/results.md holds their
// figures.

#include <string>

#include "dovetail/experiments/internal/cuda_testbed.hpp"
#include "dovetail/experiments/measurement.hpp"
#include "dovetail/experiments/shipped.hpp"

namespace dovetail::experiments {

/// A program that is ready on the GPU, and the schedule that predicts it.
struct rival {
  std::shared_ptr<const schedule> planned;
  std::shared_ptr<program> runs;
};

struct benchmark {
  machine target;
  cuda_testbed* gpu = nullptr;
  meter* instrument = nullptr;
  std::uint64_t seed = 0;
  std::string save_to;  ///< A folder for the runs; may be empty.

  [[nodiscard]] rival load(schedule planned) const;
  /// Loads `hand_written`, which `in-order` on as many streams predicts.
  [[nodiscard]] rival load_by_hand(const workload& work, const machine& current, std::size_t streams) const;
  /// Throws for any fault.
  [[nodiscard]] std::vector<measurement> measure(const std::vector<rival>& rivals) const;
  void save(const std::string& name, const workload& work, const rival& ran, const measurement& result) const;
};

/// The loop that a CUDA programmer would write: task after task on plain streams in turn, with no dispatcher
/// and no events, on the same buffers and kernels. The workload must outlive it.
[[nodiscard]] std::unique_ptr<program> hand_written(const benchmark& bench, const workload& work,
                                                    std::size_t streams);

void benchmark_mix(const benchmark& bench);
void benchmark_search(const benchmark& bench);
void benchmark_split(const benchmark& bench);
void benchmark_merge(const benchmark& bench);
void benchmark_kernels(const benchmark& bench);
void benchmark_launches(const benchmark& bench);

}  // namespace dovetail::experiments
