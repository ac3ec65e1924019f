#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// A task that writes one buffer from two others, as C(row, column) += A(row, step) B(step, column) does.
struct grid_task {
  task_id id = 0;
  std::array<buffer_id, 3> buffers{};  ///< A, B and C.
  std::uint32_t row = 0;
  std::uint32_t column = 0;
  std::uint32_t step = 0;
};

struct product_grid {
  std::vector<grid_task> tasks;  ///< In their given order.
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
};

/// Finds the shape of a matrix product in the way in which tasks share buffers. Tasks are in one row if a
/// chain of shared A or C leads from one to the other, and likewise for columns and steps. Each kind is
/// numbered as it first appears. The grid is empty if two tasks would have the same place.
[[nodiscard]] product_grid find_product_grid(std::span<const task> tasks, std::size_t buffers);

}  // namespace dovetail::detail
