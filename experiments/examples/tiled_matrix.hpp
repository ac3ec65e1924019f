#pragma once

#include <string>
#include <vector>

#include "dovetail/backend/pipeline.hpp"

namespace example {

/// A handle for each square tile of a square matrix that is stored by columns.
class tiled_matrix {
public:
  tiled_matrix(dovetail::pipeline& pipe, const std::string& name, double* first, std::size_t side,
               std::size_t tile)
      : count_(side / tile) {
    for (std::size_t row = 0; row < count_; ++row) {
      for (std::size_t column = 0; column < count_; ++column) {
        const std::string label = name + '(' + std::to_string(row) + ',' + std::to_string(column) + ')';
        tiles_.push_back(
            pipe.track_tile(first + (column * side + row) * tile, tile, tile, side, {.name = label}));
      }
    }
  }

  /// Along one side.
  [[nodiscard]] std::size_t tiles() const { return count_; }
  [[nodiscard]] const dovetail::data_handle<double>& operator()(std::size_t row, std::size_t column) const {
    return tiles_[row * count_ + column];
  }

private:
  std::size_t count_;
  std::vector<dovetail::data_handle<double>> tiles_;
};

}  // namespace example
