#include "bound_group.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "dovetail/model/errors.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t largest_pitch = (std::size_t{1} << 31U) - 1;

/// A block copies one piece of a scattered copy, so large buffers are cut.
constexpr std::size_t largest_piece = kibibytes(32).count;

/// Pageable memory gets the bounds of a device's page, which saves asking for each of its neighbours.
memory_region region_of(const copy_step& copy, driver& calls) {
  constexpr std::size_t page = mebibytes(2).count;
  const memory_region region = calls.locate(copy.host);
  if (region.space == memory_space::device) throw run_error("a copy's host memory is on the device");
  if (region.space == memory_space::pinned) return region;
  return {memory_space::pageable, reinterpret_cast<std::uintptr_t>(copy.host) / page * page, page};
}

/// How the members' host memory for one copy lies.
struct host_pattern {
  bool is_pinned = true;
  bool is_in_one_piece = true;
  bool is_in_rows = true;  ///< Evenly spaced, and all of one size.
  std::size_t pitch = 0;
  std::size_t bytes = 0;
  std::size_t pieces = 0;
};

host_pattern pattern_of(std::size_t members, auto copy_of, driver& calls) {
  const copy_step& first = copy_of(0);
  const auto distance_to = [&](std::size_t member) {
    return reinterpret_cast<std::uintptr_t>(copy_of(member).host) -
           reinterpret_cast<std::uintptr_t>(first.host);
  };
  host_pattern all{.pitch = members > 1 ? distance_to(1) : first.bytes};
  all.is_in_rows = all.pitch >= first.bytes && all.pitch <= largest_pitch;
  // What the driver says of an address holds only while these tasks keep it in use.
  memory_region region;
  for (std::size_t member = 0; member < members; ++member) {
    const copy_step& copy = copy_of(member);
    if (!region.holds(copy.host, copy.bytes)) {
      region = region_of(copy, calls);
      all.is_pinned &= region.space == memory_space::pinned && region.holds(copy.host, copy.bytes);
      if (member > 0) all.is_in_one_piece = all.is_in_rows = false;
    }
    all.is_in_one_piece &= distance_to(member) == all.bytes;
    all.is_in_rows &= copy.bytes == first.bytes && distance_to(member) == member * all.pitch;
    all.bytes += copy.bytes;
    all.pieces += (copy.bytes + largest_piece - 1) / largest_piece;
  }
  return all;
}

/// `other` is on the device, or in the pinned memory that stages the copy.
copy_piece piece_for(const copy_step& copy, std::byte* other, std::size_t first, std::size_t bytes) {
  return copy.is_output ? copy_piece{copy.host + first, other + first, bytes}
                        : copy_piece{other + first, copy.host + first, bytes};
}

}  // namespace

bound_group::bound_group(const task_list& list, std::span<const queued_task* const> members, driver& calls)
    : list_(&list), members_(members), driver_(&calls) {
  const queued_task& first = *members.front();
  buffers_.reserve(first.buffers.count * members.size());
  for (std::uint32_t buffer = 0; buffer < first.buffers.count; ++buffer) {
    const auto bytes_of = [&](const queued_task* each) {
      return list.buffers[each->buffers.first + buffer].bytes;
    };
    device_.add_side_by_side(members, bytes_of, buffers_);
  }

  std::vector<bound_step> steps;
  steps.reserve(first.steps.count + 1);
  for (std::uint32_t step = 0; step < first.steps.count; ++step) {
    bound_step next =
        std::visit([&](const auto& each) { return bind(each, step); }, first.steps.in(list.steps)[step]);
    if (next.load.work > 0) steps.push_back(std::move(next));  // A launch of no blocks has none.
  }
  if (const copy_operation tables = binding_.place_tables(pinned_, device_); tables.bytes > 0)
    steps.insert(steps.begin(), {{.kind = command_kind::h2d, .bytes = {tables.bytes}}, tables});

  for (auto run = steps.begin(), end = run; run != steps.end(); run = end) {
    end = std::find_if(run, steps.end(),
                       [&](const bound_step& each) { return each.what.kind != run->what.kind; });
    add_with_staging({run, end});
  }
}

void bound_group::move_to(std::byte* on_device, std::byte* pinned) {
  device_.move_to(on_device);
  pinned_.move_to(pinned);
  binding_.write_tables();
}

auto bound_group::bind(const copy_step& first, std::uint32_t step) -> bound_step {
  const auto copy_of = [&](std::size_t member) -> auto& { return step_of<copy_step>(member, step); };
  const host_pattern host = pattern_of(members_.size(), copy_of, *driver_);
  bound_step bound{{.kind = first.is_output ? command_kind::d2h : command_kind::h2d, .bytes = {host.bytes}}};
  copy_operation copy{buffer_of(0, first.buffer) + first.offset, {&first.host}, host.bytes};
  if (!host.is_pinned) {
    copy.from = pinned_.add(host.bytes);
    bound.staging = [this, step, staged = copy.from] { stage(step, staged.get()); };
  } else if (!host.is_in_one_piece && host.is_in_rows) {
    copy.bytes = first.bytes;
    copy.rows = {members_.size(), first.bytes, host.pitch};
  } else if (!host.is_in_one_piece) {
    bound.action = scatter_operation{pinned_.add(host.pieces * sizeof(copy_piece)), host.pieces,
                                     [this, step](copy_piece* list) { write_pieces(step, list); }};
    return bound;
  }
  if (first.is_output) {
    std::swap(copy.to, copy.from);
    std::swap(copy.rows.to_pitch, copy.rows.from_pitch);
  }
  bound.action = copy;
  return bound;
}

auto bound_group::bind(const launch_step& first, std::uint32_t step) -> bound_step {
  const bool is_merged = members_.size() > 1;
  bound_step bound{.what = {.kind = command_kind::kernel},
                   .load = {is_merged ? first.merged_entry : first.entry, 0}};
  std::vector<job_entry> jobs(members_.size());
  for (unsigned member = 0; member < members_.size(); ++member) {
    const launch_shape& shape = step_of<launch_step>(member, step).shape;
    jobs[member] = {.row = member, .blocks = shape.blocks.x};
    if (shape.blocks.count() > 0)
      bound.load.work +=
          shape.work > 0 ? shape.work : std::max(1.0, shape.blocks.count() * shape.threads.count());
  }
  const auto write = [this, step](std::size_t member, std::byte* to) { write_arguments(member, step, to); };
  if (is_merged) {
    bound.action = binding_.merge(first.merged_entry, first.shape,
                                  {std::move(jobs), first.bytes.count, grid_form::layered}, write);
  } else {
    std::vector<std::uint32_t> offsets(first.arguments.count);
    std::ranges::transform(list_->arguments_of(*members_.front(), first), offsets.begin(),
                           &queued_argument::position);
    bound.action = launch_operation{first.entry, first.shape, std::move(offsets), first.bytes.count, write};
  }
  return bound;
}

auto bound_group::bind(const call_step& call, std::uint32_t /*step*/) -> bound_step {
  const call_operation action = [this, &own = members_.front()->extras->calls[call.call]](stream_ref stream) {
    own(stream, [&](const buffer_place& place) { return buffer_of(0, place.buffer).get() + place.offset; });
  };
  return {{.kind = command_kind::kernel}, action, {call.kind, 1.0 + static_cast<double>(device_.size())}};
}

/// The steps are all of one kind. One CPU command stages for them all: before copies in, or after copies out.
void bound_group::add_with_staging(std::span<bound_step> run) {
  constexpr bandwidth memcpy_rate{8e9};
  std::vector<std::function<void()>> parts;
  byte_count staged;
  for (bound_step& each : run) {
    if (!each.staging) continue;
    parts.push_back(std::move(each.staging));
    staged += each.what.bytes;
  }
  const auto add_staging = [&] {
    const auto run_all = [parts] {
      for (const auto& part : parts) part();
    };
    add({{.kind = command_kind::cpu, .time = memcpy_rate.time_for(staged)}, cpu_operation{run_all}});
  };
  const bool stages_first = run.front().what.kind == command_kind::h2d;
  if (!parts.empty() && stages_first) add_staging();
  for (bound_step& each : run) add(std::move(each));
  if (!parts.empty() && !stages_first) add_staging();
}

void bound_group::add(bound_step next) {
  commands_.push_back(next.what);
  loads_.push_back(next.load);
  binding_.add(std::move(next.action));
}

void bound_group::stage(std::uint32_t step, std::byte* staged) const {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& own = step_of<copy_step>(member, step);
    const copy_piece piece = piece_for(own, staged, 0, own.bytes);
    std::memcpy(piece.to, piece.from, piece.bytes);
    staged += own.bytes;
  }
}

void bound_group::write_pieces(std::uint32_t step, copy_piece* next) const {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& own = step_of<copy_step>(member, step);
    for (std::size_t done = 0; done < own.bytes; done += largest_piece)
      *next++ = piece_for(own, buffer_of(member, own.buffer).get(), done,
                          std::min(largest_piece, own.bytes - done));
  }
}

void bound_group::write_arguments(std::size_t member, std::uint32_t step, std::byte* to) const {
  const auto& launch = step_of<launch_step>(member, step);
  const queued_task& owner = *members_[member];
  std::ranges::copy(owner.bytes.in(list_->bytes).subspan(launch.bytes.first, launch.bytes.count), to);
  for (const queued_argument& each : list_->arguments_of(owner, launch)) {
    if (each.buffer == queued_argument::no_buffer) continue;
    std::size_t offset = 0;
    std::memcpy(&offset, to + each.position, sizeof offset);
    const std::byte* address = buffer_of(member, each.buffer).get() + offset;
    std::memcpy(to + each.position, static_cast<const void*>(&address), sizeof address);
  }
}

}  // namespace dovetail::detail
