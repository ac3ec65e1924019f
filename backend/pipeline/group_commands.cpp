// What a group's commands do, once it has its memory.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "group_layout.hpp"

namespace dovetail::detail {
namespace {

copy_piece piece_for(command_kind kind, std::byte* on_host, std::byte* other, std::size_t bytes) {
  return kind == command_kind::h2d ? copy_piece{other, on_host, bytes} : copy_piece{on_host, other, bytes};
}

}  // namespace

void group_layout::bind(std::byte* on_device, std::byte* pinned) {
  on_device_ = on_device;
  pinned_ = pinned;
  for (const action& each : actions_) {
    if (each.way == route::launch && members_.size() > 1) write_table(each);
    if (each.way == route::scattered) write_pieces(each);
  }
}

void group_layout::write_arguments(std::size_t member, std::uint32_t step, std::byte* to) const {
  const auto& launch = step_of<launch_step>(member, step);
  const queued_task& owner = *members_[member];
  std::ranges::copy(owner.bytes.in(list_->bytes).subspan(launch.bytes.first, launch.bytes.count), to);
  for (const queued_argument& each :
       owner.arguments.in(list_->arguments).subspan(launch.arguments.first, launch.arguments.count)) {
    if (each.buffer == queued_argument::no_buffer) continue;
    std::size_t offset = 0;
    std::memcpy(&offset, to + each.position, sizeof offset);
    const std::byte* address = address_of(member, each.buffer) + offset;
    std::memcpy(to + each.position, static_cast<const void*>(&address), sizeof address);
  }
}

std::vector<std::size_t> group_layout::table_rows(std::uint32_t step) const {
  std::vector<std::size_t> rows(members_.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto blocks = [&](std::size_t member) { return blocks_of(member, step); };
  if (!std::ranges::is_sorted(rows, {}, blocks)) std::ranges::stable_sort(rows, {}, blocks);
  return rows;
}

void group_layout::write_table(const action& launch) const {
  std::byte* row = pinned_ + launch.offset;
  for (const std::size_t member : table_rows(launch.step)) {
    write_arguments(member, launch.step, row);
    row += stride_of(launch.step);
  }
}

void group_layout::write_pieces(const action& copy) const {
  auto* next = reinterpret_cast<copy_piece*>(pinned_ + copy.offset);
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& own = step_of<copy_step>(member, copy.step);
    for (std::size_t done = 0; done < own.bytes; done += largest_piece) {
      *next++ = piece_for(own.kind, own.host + done, address_of(member, own.buffer) + done,
                          std::min(largest_piece, own.bytes - done));
    }
  }
}

void group_layout::stage(std::uint32_t index) const {
  for (const action& each : std::span(actions_).subspan(actions_[index].step, actions_[index].count)) {
    std::byte* staged = pinned_ + each.offset;
    for (std::size_t member = 0; each.way == route::staged && member < members_.size(); ++member) {
      const auto& own = step_of<copy_step>(member, each.step);
      const copy_piece piece = piece_for(own.kind, own.host, staged, own.bytes);
      std::memcpy(piece.to, piece.from, piece.bytes);
      staged += own.bytes;
    }
  }
}

void group_layout::launch_alone(const action& how, driver& calls, stream_ref stream) const {
  const auto& own = step_of<launch_step>(0, how.step);
  std::vector<std::byte> bytes(own.bytes.count);
  write_arguments(0, how.step, bytes.data());
  std::vector<void*> arguments;
  for (const queued_argument& each :
       members_.front()->arguments.in(list_->arguments).subspan(own.arguments.first, own.arguments.count))
    arguments.push_back(&bytes[each.position]);
  calls.launch(own.entry, own.shape, arguments.data(), stream);
}

/// One launch for each count of blocks, since that count is the launch's `gridDim.x`.
std::size_t group_layout::launch_together(const action& how, driver& calls, stream_ref stream) const {
  const std::vector<std::size_t> rows = table_rows(how.step);
  const std::size_t stride = stride_of(how.step);
  std::size_t launches = 0;
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    const auto& own = step_of<launch_step>(rows[first], how.step);
    while (end < rows.size() && blocks_of(rows[end], how.step) == own.shape.blocks.x) ++end;
    if (own.shape.blocks.x == 0) continue;
    launch_shape shape = own.shape;
    shape.blocks.z = static_cast<unsigned>(end - first);
    job_table table{tables_on_device() + how.offset + first * stride, static_cast<unsigned>(stride)};
    void* argument = &table;
    calls.launch(own.merged_entry, shape, &argument, stream);
    ++launches;
  }
  return launches;
}

std::size_t group_layout::enqueue(std::uint32_t index, driver& calls, stream_ref stream) const {
  const action& how = actions_[index];
  if (how.way == route::launch && members_.size() > 1) return launch_together(how, calls, stream);
  if (how.way == route::launch) {
    launch_alone(how, calls, stream);
  } else if (how.way == route::call) {
    const stream_call& call = members_.front()->extras->calls[step_of<call_step>(0, how.step).call];
    calls.run_checked([&] {
      call(stream, [&](const buffer_place& place) { return address_of(0, place.buffer) + place.offset; });
    });
  } else if (how.way == route::tables) {
    calls.copy({tables_on_device(), pinned_, table_bytes_}, {}, stream);
  } else if (how.way == route::scattered) {
    calls.copy_scattered({reinterpret_cast<const copy_piece*>(pinned_ + how.offset), how.count}, stream);
  } else {
    const auto& first = step_of<copy_step>(0, how.step);
    const std::size_t width = commands_[index].bytes.count / how.count;
    calls.copy(piece_for(first.kind, how.way == route::staged ? pinned_ + how.offset : first.host,
                         address_of(0, first.buffer) + first.offset, width),
               first.kind == command_kind::h2d ? copy_rows{how.count, width, how.pitch}
                                               : copy_rows{how.count, how.pitch, width},
               stream);
  }
  return 1;
}

}  // namespace dovetail::detail
