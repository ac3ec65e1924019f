#pragma once

// The library for applications against plain CUDA. docs/results.md holds the figures.

#include <cstddef>
#include <cstdint>

namespace dovetail::experiments {

struct library_benchmark {
  std::uint64_t seed = 0;
  std::size_t repeats = 21;
  std::size_t batches = 12;
};

void benchmark_equal_tasks(const library_benchmark& bench);
void benchmark_mixed_tasks(const library_benchmark& bench);
void benchmark_ordinary_tasks(const library_benchmark& bench);
void benchmark_repeated_chain(const library_benchmark& bench);
void benchmark_optics(const library_benchmark& bench);
void benchmark_submission(const library_benchmark& bench);
void benchmark_memory(const library_benchmark& bench);
void benchmark_kernel_call(const library_benchmark& bench);

}  // namespace dovetail::experiments
