// How a group's copies cross the link: in one piece, in rows, by a kernel, or through pinned memory.

#include <algorithm>
#include <cstring>
#include <utility>

#include "bound_group.hpp"

namespace dovetail::detail {
namespace {

/// A block copies one piece of a scattered copy, so large buffers are cut.
constexpr std::size_t largest_piece = kibibytes(32).count;

/// From this size of a piece on, the copy engines beat a kernel, which cannot keep both directions of the
/// link full.
constexpr std::size_t least_for_engines = kibibytes(128).count;

/// Pageable memory gets the bounds of a device's page, which saves asking for each of its neighbours.
memory_region region_of(const copy_step& copy, driver& calls) {
  constexpr std::size_t page = mebibytes(2).count;
  const memory_region region = calls.locate(copy.host);
  if (region.space != memory_space::pageable) return region;
  return {memory_space::pageable, reinterpret_cast<std::uintptr_t>(copy.host) / page * page, page};
}

/// `other` is on the device, or in the pinned memory that stages the copy.
copy_piece piece_for(const copy_step& copy, std::byte* host, std::byte* other, std::size_t bytes) {
  return copy.is_output ? copy_piece{host, other, bytes} : copy_piece{other, host, bytes};
}

}  // namespace

/// How the members' host memory for one copy lies.
struct bound_group::host_pattern {
  bool is_pinned = true;
  bool is_in_one_piece = true;  ///< As on the device.
  bool is_in_rows = true;       ///< Evenly spaced, and all of one size.
  std::size_t pitch = 0;
  std::size_t bytes = 0;
  std::size_t padded_bytes = 0;  ///< From the first to the last on the device.
  std::size_t pieces = 0;
};

auto bound_group::pattern_of(std::uint32_t step) const -> host_pattern {
  const auto& first = step_of<copy_step>(0, step);
  const auto distance_to = [&](std::size_t member) {
    return reinterpret_cast<std::uintptr_t>(step_of<copy_step>(member, step).host) -
           reinterpret_cast<std::uintptr_t>(first.host);
  };
  host_pattern all{.pitch = members_.size() > 1 ? distance_to(1) : first.bytes};
  all.is_in_rows = all.pitch >= first.bytes && all.pitch <= largest_pitch;
  // What the driver says of an address holds only while these tasks keep it in use.
  memory_region region;
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& copy = step_of<copy_step>(member, step);
    prefetch(&list_->steps[members_[std::min(member + 8, members_.size() - 1)]->steps.first + step], 1);
    const std::size_t extent =
        copy.pitch == 0 ? copy.bytes : (copy.rows - 1) * copy.pitch + copy.bytes / copy.rows;
    if (!region.holds(copy.host, extent)) {
      region = region_of(copy, *driver_);
      all.is_pinned &= region.space == memory_space::pinned && region.holds(copy.host, extent);
      if (member > 0) all.is_in_one_piece = all.is_in_rows = false;
    }
    if (region.space == memory_space::device)
      members_[member]->fail("failed: a copy's host memory is on the device");
    all.padded_bytes = padded(all.padded_bytes);
    all.is_in_one_piece &= distance_to(member) == all.bytes && all.padded_bytes == all.bytes;
    all.is_in_rows &= copy.bytes == first.bytes && distance_to(member) == member * all.pitch;
    all.bytes += copy.bytes;
    all.padded_bytes += copy.bytes;
    all.pieces += (copy.bytes + largest_piece - 1) / largest_piece;
  }
  return all;
}

auto bound_group::bind(const copy_step& first, std::uint32_t step) -> bound_step {
  const bool is_of_handle = list_->buffers[members_.front()->buffers.first + first.buffer].handle != nullptr;
  const command_role role{.step = step, .uses_data = is_of_handle};
  const deferred_address on_device = buffer_of(0, first.buffer) + first.offset;
  if (first.is_from_peer) {
    return {{.kind = command_kind::d2d, .bytes = {first.bytes}},
            copy_operation{on_device, buffer_of(0, first.buffer + 1), first.bytes},
            role};
  }
  if (first.host == nullptr)
    return {
        {.kind = command_kind::memset, .bytes = {first.bytes}}, zero_operation{on_device, first.bytes}, role};

  const host_pattern host = pattern_of(step);
  bound_step bound{
      .what = {.kind = first.is_output ? command_kind::d2h : command_kind::h2d, .bytes = {host.bytes}},
      .role = role};
  if (first.is_output && host.is_pinned) bound.role.what = command_role::kind::output;
  copy_operation copy{on_device, {&first.host}, host.padded_bytes};
  if (!host.is_pinned) {
    copy.from = pinned_.add(host.padded_bytes);
    bound.staging = [this, step, staged = copy.from] { stage(step, staged.get()); };
  } else if (first.rows > 1) {
    copy.bytes = first.bytes / first.rows;
    copy.rows = {first.rows, copy.bytes, first.pitch};
  } else if (!host.is_in_one_piece && host.is_in_rows) {
    copy.bytes = first.bytes;
    copy.rows = {members_.size(), padded(first.bytes), host.pitch};
  } else if (!host.is_in_one_piece && host.bytes >= least_for_engines * members_.size()) {
    bound.action = batch_operation{members_.size(),
                                   [this, step](copy_piece* list) { write_pieces(step, SIZE_MAX, list); }};
    return bound;
  } else if (!host.is_in_one_piece) {
    bound.action =
        scatter_operation{pinned_.add(host.pieces * sizeof(copy_piece)), host.pieces,
                          [this, step](copy_piece* list) { write_pieces(step, largest_piece, list); }};
    return bound;
  }
  if (first.is_output) {
    std::swap(copy.to, copy.from);
    std::swap(copy.rows.to_pitch, copy.rows.from_pitch);
  }
  bound.action = copy;
  return bound;
}

copy_piece bound_group::output_of(std::size_t member, const command_role& role) const {
  const auto& own = step_of<copy_step>(member, role.step);
  return piece_for(own, own.host, buffer_of(member, own.buffer).get(), own.bytes);
}

void bound_group::note_failures() {
  has_failed_.resize(members_.size());
  for (std::size_t member = 0; member < members_.size(); ++member)
    has_failed_[member] = members_[member]->failure != nullptr;
}

void bound_group::stage(std::uint32_t step, std::byte* staged) const {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& own = step_of<copy_step>(member, step);
    const std::size_t row_bytes = own.bytes / own.rows;
    for (std::size_t row = 0; row < own.rows && !has_failed_[member]; ++row) {
      const copy_piece piece =
          piece_for(own, own.host + row * own.pitch, staged + row * row_bytes, row_bytes);
      std::memcpy(piece.to, piece.from, piece.bytes);
    }
    staged += padded(own.bytes);
  }
}

void bound_group::write_pieces(std::uint32_t step, std::size_t most_bytes, copy_piece* next) const {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const auto& own = step_of<copy_step>(member, step);
    for (std::size_t done = 0; done < own.bytes; done += std::min(most_bytes, own.bytes))
      *next++ = piece_for(own, own.host + done, buffer_of(member, own.buffer).get() + done,
                          std::min(most_bytes, own.bytes - done));
  }
}

}  // namespace dovetail::detail
