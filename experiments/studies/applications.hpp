#pragma once

// The example applications against their rivals. Each study checks its results and throws `run_error` for a
// wrong one, and throws `no_gpu_error` where there is no GPU. Times are in microseconds.

#include <array>
#include <cstddef>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::experiments {

inline constexpr std::array optics_versions{"one stream",         "best plain streams", "best CUDA graph",
                                            "pipeline, priority", "pipeline, unmerged", "pipeline, merged",
                                            "merged, scattered",  "merged, pageable"};

struct optics_times {
  std::vector<double> per_task;  ///< For each of `optics_versions`, with submission.
  std::size_t best_streams = 0;
  byte_count device_memory;  ///< That the merged pipeline held.
};

/// The best plain streams and the merged versions run all tasks; the others, up to 2,000.
[[nodiscard]] optics_times time_optics(std::size_t tasks, std::size_t rounds);

/// The uploads and downloads in so many steps of boids by brute force: if only the last frame is drawn, if
/// every frame is, and if every array crosses both ways for each kernel that takes it.
[[nodiscard]] std::array<double, 3> count_boids_transfers(std::size_t steps);

/// The neighbour search's kernel: by brute force, the same with shared memory, and on the grid. And last, the
/// grid with all that the host does for it.
[[nodiscard]] std::vector<double> time_boids_searches(std::size_t boids, std::size_t rounds);

struct grid_times {
  double step = 0;      ///< All of one, on the C++ layer.
  double raw_step = 0;  ///< The same in plain CUDA.
  double flat = 0;      ///< Flattening the grid and sending it.
  double nested = 0;    ///< Sending each cell by itself.
};

[[nodiscard]] grid_times time_boids_grid(std::size_t boids, std::size_t rounds);

}  // namespace dovetail::experiments
