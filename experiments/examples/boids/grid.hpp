#pragma once

// A uniform grid with two forms: one that the host fills easily, and one that crosses the link quickly.

#include "dovetail/backend/lazy_vector.hpp"
#include "flock.hpp"

namespace boids {

/// Cells are as wide as a boid sees.
DOVETAIL_HOST_DEVICE inline int cell_along(float coordinate, int side) {
  return static_cast<int>(fminf(coordinate, static_cast<float>(side - 1)));
}

/// What kernels see: all cells' boids in one array, and where each cell begins.
struct flat_grid {
  const unsigned* members = nullptr;
  const unsigned* starts = nullptr;

  DOVETAIL_HOST_DEVICE dovetail::device_span<const unsigned> operator[](std::size_t cell) const {
    return {members + starts[cell], starts[cell + 1] - starts[cell]};
  }
};

class grid {
public:
  using device_type = flat_grid;

  void fill(std::span<const boid> flock) {
    const auto side = static_cast<int>(side_for(flock.size()));
    cells_.resize(static_cast<std::size_t>(side) * side * side);
    for (std::vector<unsigned>& cell : cells_) cell.clear();
    for (unsigned index = 0; index < flock.size(); ++index) {
      const auto [x, y, z] = flock[index].position;
      cells_[(cell_along(z, side) * side + cell_along(y, side)) * side + cell_along(x, side)].push_back(
          index);
    }
  }

  [[nodiscard]] const std::vector<std::vector<unsigned>>& cells() const { return cells_; }

  /// Called for each kernel that takes the grid.
  [[nodiscard]] flat_grid transform(const dovetail::gpu& card) {
    std::vector<unsigned>& members = members_.edit();
    std::vector<unsigned>& starts = starts_.edit();
    members.clear();
    starts.assign(1, 0);
    for (const std::vector<unsigned>& cell : cells_) {
      members.insert(members.end(), cell.begin(), cell.end());
      starts.push_back(static_cast<unsigned>(members.size()));
    }
    return {members_.read_on(card).data(), starts_.read_on(card).data()};
  }

private:
  std::vector<std::vector<unsigned>> cells_;
  dovetail::lazy_vector<unsigned> members_;
  dovetail::lazy_vector<unsigned> starts_;
};

}  // namespace boids
