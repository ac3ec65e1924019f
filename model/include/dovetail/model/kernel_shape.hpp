#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail {

/// How the tiles of a real kernel use one of its inputs.
struct input_array {
  bool shared = false;     ///< Every tile needs all of it.
  std::uint64_t halo = 0;  ///< Elements that a tile needs on either side of its range.
};

/// How the tiles' outputs make up the whole.
enum class output_form : std::uint8_t {
  like_input,  ///< A tile gives its own range.
  transposed,  ///< A tile of rows gives those columns.
  sum,         ///< A tile gives one element, and a last step adds them up.
};

/// All that tiling and simulation need to know of a real kernel. The machine holds its cost.
struct kernel_shape {
  std::string name;
  std::vector<input_array> inputs;
  output_form output = output_form::like_input;
  bool square = false;        ///< Its arrays are matrices with `size` as their side, and a range counts rows.
  bool cubic = false;         ///< Each element takes `size` steps, not one.
  std::uint64_t granule = 1;  ///< A range starts at a multiple of this.
  std::uint64_t block = 1;    ///< A block of threads does this many elements, or a square with this side.
  byte_count element{4};
};

/// The real kernels that a workload may name.
using kernel_catalog = std::vector<std::shared_ptr<const kernel_shape>>;

/// What a piece of a tiled real kernel does.
enum class kernel_step : std::uint8_t {
  range,          ///< Computes its range.
  shared_inputs,  ///< Copies in what all tiles need, and keeps it there until they are done.
  combine,        ///< Adds up the tiles' results.
};

/// The range [first, first + count) of a real kernel's problem.
struct kernel_use {
  std::shared_ptr<const kernel_shape> shape;
  std::uint64_t size = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  kernel_step step = kernel_step::range;

  [[nodiscard]] bool is_whole() const { return step == kernel_step::range && count == size; }
};

}  // namespace dovetail
