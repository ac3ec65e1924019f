#pragma once

#include <vector>

#include "product_grid.hpp"

namespace dovetail::detail {

/// A way to cut a product's results into blocks. Each block stays on the device while its inputs stream by.
struct blocking {
  std::uint32_t down = 1;    ///< How many blocks there are, from top to bottom,
  std::uint32_t across = 1;  ///< and from left to right.
  /// So many of a block's first and last steps go row by row. Its rows then come and go one after another,
  /// and the link can keep up with that.
  std::uint32_t skew = 0;
};

/// Orders of a plan's pieces that reuse data as a blocked matrix product does.
class blocked_orders {
public:
  /// Both must outlive it.
  blocked_orders(std::span<const task> tasks, std::span<const buffer> buffers);

  /// Up to `most` whose blocks fit into the memory, those with the least traffic first. There are none unless
  /// the pieces have the shape of a product.
  [[nodiscard]] std::vector<blocking> fitting(byte_count memory, std::size_t most) const;

  /// A piece that is no part of the product goes right before the first that needs it.
  [[nodiscard]] std::vector<task_id> order(blocking how) const;

private:
  std::span<const task> tasks_;
  std::span<const buffer> buffers_;
  product_grid grid_;
};

}  // namespace dovetail::detail
