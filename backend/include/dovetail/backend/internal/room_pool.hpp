#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "dovetail/backend/detail/driver.hpp"

namespace dovetail::detail {

/// A stretch of a pool's bytes.
struct pool_piece {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// The pieces of a pool that one holder has, the largest first.
using room = std::vector<pool_piece>;

/// Bytes that a compaction has moved to a lower offset. The two stretches may overlap.
struct pool_move {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t bytes = 0;
};

/// Cuts one block of device memory into rooms. It keeps offsets only, and all sizes are multiples of
/// `buffer_alignment`.
class room_pool {
public:
  explicit room_pool(std::size_t capacity = 0) { add_free({0, capacity}); }

  /// Takes that many free bytes in as few pieces as it can, or all of them if there are fewer.
  void take(room& taker, std::size_t bytes);

  [[nodiscard]] std::size_t largest_free() const { return by_size_.empty() ? 0 : by_size_.rbegin()->first; }

  /// As `take`, from another room.
  static void take_from(room& giver, room& taker, std::size_t bytes);

  /// Empties the room.
  void release(room& held);
  void add_free(pool_piece freed);

  /// Moves rooms down, from the lowest on, until one free piece has `wanted` bytes or all free bytes. It must
  /// be given every room that is not empty. The caller copies their contents, in the order of the result.
  [[nodiscard]] std::vector<pool_move> compact(std::span<room* const> rooms, std::size_t wanted);

private:
  using free_pieces = std::map<std::size_t, std::size_t>;

  pool_piece remove_free(free_pieces::iterator place);

  free_pieces by_offset_;                                  // To their sizes. No two touch.
  std::set<std::pair<std::size_t, std::size_t>> by_size_;  // The same, as size and offset.
};

/// The bytes in a room's first pieces.
[[nodiscard]] std::size_t bytes_in(const room& held, std::size_t pieces = SIZE_MAX);

/// Carries out a move within `pool`. Where its two stretches lie closer than the size of `relay`, which is
/// other device memory, the bytes pass through that. Gives how many copies it took.
std::size_t enqueue(const pool_move& move, std::byte* pool, std::span<std::byte> relay, driver& calls,
                    stream_ref stream);

}  // namespace dovetail::detail
