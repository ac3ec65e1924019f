#pragma once

// What the examples that are also benchmarks share.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <cuda_runtime_api.h>

#include "dovetail/model/errors.hpp"

namespace example {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw dovetail::run_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// For cuBLAS and cuSOLVER, whose status is 0 on success.
inline void check_library(int status) {
  if (status != 0) throw dovetail::run_error("a library call failed with status " + std::to_string(status));
}

/// Calls `visit` with each number below `count`, on all processors.
void for_each_in_parallel(std::size_t count, const auto& visit) {
  const std::size_t threads = std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::jthread> workers;
  for (std::size_t first = 0; first < threads; ++first) {
    workers.emplace_back([=, &visit] {
      for (std::size_t at = first * count / threads; at < (first + 1) * count / threads; ++at) visit(at);
    });
  }
}

/// One way to do an example's work.
struct version {
  std::string name;
  std::function<void()> run;  ///< It returns when the results are there.
  std::vector<double> milliseconds;

  /// Of the runs after the first.
  [[nodiscard]] double median() const {
    std::vector<double> later(milliseconds.begin() + 1, milliseconds.end());
    std::ranges::sort(later);
    return (later[(later.size() - 1) / 2] + later[later.size() / 2]) / 2;
  }
};

/// Runs the versions in turns, since the link's rate drifts, and prints their times against the first
/// version's. `prepare` comes before each run, and `is_right` after each version's first and last. Neither is
/// timed.
inline bool compare(std::vector<version>& versions, std::size_t rounds, const std::function<void()>& prepare,
                    const std::function<bool()>& is_right) {
  bool are_all_right = true;
  for (std::size_t round = 0; round <= rounds; ++round) {
    for (version& each : versions) {
      prepare();
      const auto start = std::chrono::steady_clock::now();
      each.run();
      each.milliseconds.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
      if ((round != 0 && round != rounds) || is_right()) continue;
      std::printf("%s: WRONG\n", each.name.c_str());
      are_all_right = false;
    }
  }
  std::printf("%-32s %10s %10s %10s %8s\n", "ms", "first run", "second", "median", "ratio");
  for (const version& each : versions) {
    std::printf("%-32s %10.1f %10.1f %10.1f %8.3f\n", each.name.c_str(), each.milliseconds[0],
                each.milliseconds[1], each.median(), each.median() / versions.front().median());
  }
  std::puts(are_all_right ? "right" : "wrong");
  return are_all_right;
}

}  // namespace example
