#include "task_tiles.hpp"

#include <cstring>

namespace dovetail::detail {

std::unique_ptr<task_list> tile_of(const task_list& list, const queued_task& whole, std::size_t first,
                                   std::size_t count) {
  auto tile = std::make_unique<task_list>();
  const auto copy = [](index_range range, const auto& from, auto& to) {
    to.assign(range.in(from).begin(), range.in(from).end());
    return index_range{0, range.count};
  };
  queued_task& own = tile->tasks.emplace_back();
  own.buffers = copy(whole.buffers, list.buffers, tile->buffers);
  own.steps = copy(whole.steps, list.steps, tile->steps);
  own.arguments = copy(whole.arguments, list.arguments, tile->arguments);
  own.bytes = copy(whole.bytes, list.bytes, tile->bytes);

  const auto share_of = [&](std::size_t all) { return all / whole.parts * count; };
  for (queued_buffer& each : tile->buffers) each.bytes = share_of(each.bytes);
  for (queued_step& step : tile->steps) {
    if (auto* moved = std::get_if<copy_step>(&step)) {
      moved->host += moved->bytes / whole.parts * first;
      moved->bytes = share_of(moved->bytes);
      continue;
    }
    auto& launch = std::get<launch_step>(step);
    __extension__ using wide = unsigned __int128;
    launch.shape.blocks.x =
        static_cast<unsigned>((wide{launch.shape.blocks.x} * count + whole.parts - 1) / whole.parts);
    launch.shape.work *= static_cast<double>(count) / static_cast<double>(whole.parts);
    for (const queued_argument& each : tile->arguments_of(own, launch)) {
      if (!each.is_span) continue;
      std::byte* place = &tile->bytes[launch.bytes.first + each.position + sizeof(void*)];
      std::size_t elements = 0;
      std::memcpy(&elements, place, sizeof elements);
      elements = share_of(elements);
      std::memcpy(place, &elements, sizeof elements);
    }
  }
  return tile;
}

}  // namespace dovetail::detail
