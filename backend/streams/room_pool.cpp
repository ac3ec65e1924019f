#include "dovetail/backend/internal/room_pool.hpp"

#include <algorithm>
#include <functional>

namespace dovetail::detail {
namespace {

/// Gives the taker the front of a piece, up to the bytes that it still wants, and returns the rest.
pool_piece cut_for(room& taker, pool_piece whole, std::size_t& wanted) {
  const std::size_t taken = std::min(wanted, whole.bytes);
  taker.push_back({whole.offset, taken});
  wanted -= taken;
  return {whole.offset + taken, whole.bytes - taken};
}

/// Only for a room whose contents do not matter, since its pieces change their order.
void join_neighbours(room& held) {
  if (held.size() < 2) return;
  std::ranges::sort(held, {}, &pool_piece::offset);
  std::size_t last = 0;
  for (const pool_piece& each : std::span(held).subspan(1)) {
    if (held[last].offset + held[last].bytes == each.offset) {
      held[last].bytes += each.bytes;
    } else {
      held[++last] = each;
    }
  }
  held.resize(last + 1);
  std::ranges::sort(held, std::greater<>(), &pool_piece::bytes);
}

}  // namespace

std::size_t bytes_in(const room& held, std::size_t pieces) {
  std::size_t bytes = 0;
  for (const pool_piece& each : std::span(held).first(std::min(pieces, held.size()))) bytes += each.bytes;
  return bytes;
}

pool_piece room_pool::remove_free(free_pieces::iterator place) {
  const pool_piece removed{place->first, place->second};
  by_size_.erase({removed.bytes, removed.offset});
  by_offset_.erase(place);
  return removed;
}

void room_pool::add_free(pool_piece freed) {
  if (freed.bytes == 0) return;
  if (const auto above = by_offset_.find(freed.offset + freed.bytes); above != by_offset_.end())
    freed.bytes += remove_free(above).bytes;
  if (auto below = by_offset_.lower_bound(freed.offset); below != by_offset_.begin()) {
    --below;
    if (below->first + below->second == freed.offset) freed = {below->first, below->second + freed.bytes};
    if (below->first == freed.offset) remove_free(below);
  }
  by_offset_.emplace(freed.offset, freed.bytes);
  by_size_.emplace(freed.bytes, freed.offset);
}

void room_pool::take(room& taker, std::size_t bytes) {
  while (bytes > 0 && !by_size_.empty()) {
    auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) --best;
    add_free(cut_for(taker, remove_free(by_offset_.find(best->second)), bytes));
  }
  join_neighbours(taker);
}

void room_pool::take_from(room& giver, room& taker, std::size_t bytes) {
  while (bytes > 0 && !giver.empty()) {
    auto best = std::ranges::find_if(giver, [&](pool_piece each) { return each.bytes < bytes; });
    if (best != giver.begin()) --best;
    *best = cut_for(taker, *best, bytes);
    if (best->bytes == 0) giver.erase(best);
  }
  join_neighbours(giver);
  join_neighbours(taker);
}

void room_pool::release(room& held) {
  for (const pool_piece& each : held) add_free(each);
  held.clear();
}

std::vector<pool_move> room_pool::compact(std::span<room* const> rooms, std::size_t wanted) {
  std::vector<pool_piece*> pieces;
  for (room* held : rooms) {
    for (pool_piece& each : *held) pieces.push_back(&each);
  }
  std::ranges::sort(pieces, {}, &pool_piece::offset);
  std::vector<pool_move> moves;
  for (pool_piece* each : pieces) {
    if (by_offset_.size() <= 1 || largest_free() >= wanted) break;
    if (each->offset < by_offset_.begin()->first) continue;
    const pool_piece gap = remove_free(by_offset_.begin());
    moves.push_back({each->offset, gap.offset, each->bytes});
    each->offset = gap.offset;
    add_free({gap.offset + each->bytes, gap.bytes});
  }
  return moves;
}

std::size_t enqueue(const pool_move& move, std::byte* pool, std::span<std::byte> relay, driver& calls,
                    stream_ref stream) {
  const bool is_relayed = move.from - move.to < std::min(move.bytes, relay.size());
  const std::size_t step = is_relayed ? relay.size() : move.from - move.to;
  std::size_t copies = 0;
  for (std::size_t done = 0; done < move.bytes; done += step, copies += is_relayed ? 2 : 1) {
    const copy_piece next{pool + move.to + done, pool + move.from + done, std::min(step, move.bytes - done)};
    if (is_relayed) calls.copy({relay.data(), next.from, next.bytes}, {}, stream);
    calls.copy({next.to, is_relayed ? relay.data() : next.from, next.bytes}, {}, stream);
  }
  return copies;
}

}  // namespace dovetail::detail
