// The course of a staging: batches, the commit of each piece, and the estimate of when things happen.

#include "residency/residency.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/format.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/detail/placement.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "residency/buffer_parts.hpp"

namespace dovetail::detail {
namespace {

template <typename Task, typename Visit>
void for_each_access(Task& piece, Visit visit) {
  for (auto& job : jobs_in(piece)) std::ranges::for_each(job.accesses, visit);
}

std::vector<task> with_buffer_parts(std::vector<task> pieces, std::span<const buffer> buffers) {
  assign_buffer_parts(pieces, buffers);
  return pieces;
}

}  // namespace

residency::residency(std::vector<task> pieces, const staging_context& context)
    : context_(context),
      buffers_(context.owner->buffers),
      sequence_(with_buffer_parts(std::move(pieces), buffers_), context.first, buffers_),
      order_(sequence_.pieces(), context.first),
      users_(buffers_.size(),
             [this](auto add) {
               for (task_id id = 0; id < sequence_.pieces().size(); ++id)
                 for_each_access(sequence_.pieces()[id],
                                 [&](const buffer_access& access) { add(access.buffer, id); });
             }),
      states_(buffers_.size()),
      replicas_(buffers_.size() * context.target->device_count()) {
  for (const device_id id : device_ids(target().device_count()))
    devices_.push_back({target().memory_on(id), idle_memory(buffers_.size())});
  if (!target().is_plain()) channel_free_us_.resize(routes_.emplace(target()).channels().size());
  count_uses();
}

void residency::count_uses() {
  std::vector<std::uint32_t> last_versions(buffers_.size());
  for (const task& piece : sequence_.pieces()) {
    const auto from = static_cast<std::ptrdiff_t>(needed_from_.emplace_back(needed_.size()));
    const bool is_on_gpu = uses_gpu(piece);
    for_each_access(piece, [&](const buffer_access& access) {
      last_versions[access.buffer] = std::max(last_versions[access.buffer], access.version + 1);
      if (is_on_gpu) needed_.push_back(access.buffer);
    });
    if (piece.members.empty()) continue;
    std::sort(needed_.begin() + from, needed_.end());
    needed_.erase(std::unique(needed_.begin() + from, needed_.end()), needed_.end());
  }
  needed_from_.push_back(needed_.size());
  for (buffer_id id = 0; id < states_.size(); ++id) {
    states_[id].first_version = needs_left_.size();
    needs_left_.resize(needs_left_.size() + last_versions[id] + 1);
  }
  for (const task& piece : sequence_.pieces()) {
    for_each_access(piece, [&](const buffer_access& access) {
      buffer_state& state = states_[access.buffer];
      if (access.reads()) ++needs_left_[state.first_version + access.version];
      if (!access.writes()) return;
      ++needs_left_[state.first_version + access.version +
                    1];  // What other tiles of its task wrote must last.
      ++state.writes_left;
    });
  }
}

void residency::place_initial_buffers() {
  std::vector<byte_count> held(devices_.size());
  for (buffer_id id = 0; id < states_.size(); ++id) {
    const buffer& given = buffers_[id];
    states_[id].host_end = given.starts_on_host() ? given.size : byte_count{};
    for (const device_id on : device_ids(devices_.size())) replica_of(id, on).begin = given.size;
    if (!given.starts_on_device) continue;
    held[given.device] += given.size;
    replica_of(id, given.device) = {.stay = static_cast<stay_id>(stays_.size())};
    stays_.push_back({.buffer = id, .is_initial = true, .device = given.device});
    unpin(id, given.device);
  }
  for (const device_id on : device_ids(devices_.size())) {
    const std::optional<byte_count> memory = devices_[on].memory;
    if (memory && held[on] > *memory) {
      throw input_error(fmt::format("{}: the buffers that start on the device take {}, but {} has {}",
                                    printable(context_.owner->origin), pretty(held[on]),
                                    owner_of_memory(target(), on), pretty(*memory)));
    }
    if (memory) devices_[on].idle.add_room({*memory - held[on]});
  }
}

/// Its pieces' buffers now have a known next use.
void residency::open_batch(task_id begin) {
  sequence_.start_batch();
  for (const device_id on : device_ids(devices_.size())) {
    device_state& own = devices_[on];
    own.link_free_us = std::max(own.link_free_us, to_us(sequence_.pieces()[begin].arrival));
    for (task_id id = begin; own.memory && id < order_.batch_end(); ++id) {
      for_each_access(sequence_.pieces()[id], [&](const buffer_access& access) {
        if (own.idle.has_buffer(access.buffer) && next_use(access.buffer, on) == id) unpin(access.buffer, on);
      });
    }
  }
}

staged_plan residency::run() && {
  staging batch(*this);
  bool has_batch = order_.open_batch();
  place_initial_buffers();
  for (task_id begin = 0; has_batch; has_batch = order_.open_batch()) {
    open_batch(std::exchange(begin, order_.batch_end()));
    commit_blocking_groups();
    context_.rules->stage(batch);
    turn_.reset();
    while (!order_.ready().empty()) static_cast<void>(commit(*order_.ready().begin()));
  }
  for (std::size_t at = 0; at < replicas_.size(); ++at) {
    const std::size_t id = at / devices_.size();
    if (replicas_[at].stay != no_stay && states_[id].host_end < buffers_[id].size)
      stays_[replicas_[at].stay].is_final = true;
  }
  if (!order_matters_) sequence_.restore_given_order();
  std::vector<task_id> order = sequence_.order();
  std::vector<std::optional<device_id>> devices(devices_.size() > 1 ? order.size() : 0);
  for (task_id id = 0; id < devices.size(); ++id) devices[id] = sequence_.pieces()[id].device;
  std::vector<task> tasks = std::move(sequence_).finish(handovers_);
  return {std::move(tasks), std::move(stays_), std::move(handovers_), std::move(order), std::move(devices)};
}

std::span<const task_id> residency::commit(task_id id) {
  freed_.clear();
  commit_group({&id, 1});
  commit_blocking_groups();
  return freed_;
}

void residency::commit_blocking_groups() {
  while (order_.ready().empty()) {
    const std::vector<task_id> group = order_.blocking_group();
    if (group.empty()) return;
    commit_group(group);
  }
}

/// None of the group gives up any room until all have theirs.
void residency::commit_group(std::span<const task_id> group) {
  std::uint64_t used = 0;  // A bit for each device.
  for (const task_id id : group) {
    if (devices_.size() > 1) choose_device(id);
    used |= std::uint64_t{1} << sequence_.pieces()[id].device.value_or(0);
  }
  for (; used != 0; used &= used - 1) pin_buffers(group, static_cast<device_id>(std::countr_zero(used)));
  for (const task_id id : group) add_piece(id);
  order_.mark_committed(group, freed_);
  for (const task_id id : group) {
    const task& piece = sequence_.pieces()[id];
    const device_id own = piece.device.value_or(0);
    for_each_access(piece, [&](const buffer_access& access) {
      for (const device_id on : device_ids(devices_.size())) unpin(access.buffer, on, on == own);
    });
    if (const byte_count bytes = memory_of(piece); devices_[own].memory && bytes.count > 0)
      devices_[own].idle.add_room({bytes, sequence_.end_us(id), {id}, memory_holder{true, id}});
  }
  device_ = turn_.value_or(0);
}

void residency::pin_buffers(std::span<const task_id> group, device_id on) {
  device_ = on;
  if (!device().memory) return;
  byte_count needed;
  byte_count resident;
  for (const task_id id : group) {
    if (sequence_.pieces()[id].device.value_or(0) != on) continue;
    needed += memory_of(sequence_.pieces()[id]);
    for (std::size_t at = needed_from_[id]; at < needed_from_[id + 1]; ++at) {
      const buffer_id each = needed_[at];
      if (std::exchange(replica_of(each).is_pinned, true)) continue;
      device().idle.remove_buffer(each);
      needed += buffers_[each].size;
      if (replica_of(each).stay != no_stay) resident += buffers_[each].size;
    }
  }
  if (needed > *device().memory) refuse_size(group, needed);
  if (needed > resident) set_horizon(needed - resident);
}

void residency::set_horizon(byte_count wanted) {
  constexpr double rounding_us = 1e-3;
  const double fetch_us = to_us(time_alone(target(), {.kind = command_kind::h2d, .bytes = wanted}, device_));
  device_state& own = device();
  own.horizon_us = rounding_us + std::max(own.link_free_us + lookahead_.patience * fetch_us,
                                          own.gpu_free_us - lookahead_.lead * fetch_us);
}

void residency::refuse_size(std::span<const task_id> group, byte_count needed) const {
  constexpr std::size_t most_listed = 6;
  const task& piece = sequence_.pieces()[group.front()];
  std::vector<std::string> parts;
  for (std::size_t at = needed_from_[group.front()]; at < needed_from_[group.front() + 1]; ++at)
    parts.push_back(
        fmt::format("{} for {}", pretty(buffers_[needed_[at]].size), quote(buffers_[needed_[at]].name)));
  if (parts.size() > most_listed) {
    parts[most_listed - 1] = fmt::format("{} more buffers", parts.size() - most_listed + 1);
    parts.resize(most_listed);
  }
  if (memory_of(piece).count > 0) parts.push_back(pretty(memory_of(piece)) + " of its own");
  if (group.size() > 1) parts.emplace_back("the rest for the tasks that it runs beside");
  const byte_count memory = devices_[device_].memory.value_or(byte_count{});
  throw input_error(
      fmt::format("{}: it needs {} of device memory ({}), but {} has {}, which is {} too little",
                  place_of(*context_.owner, piece), pretty(needed), fmt::join(parts, ", "),
                  owner_of_memory(target(), device_), pretty(memory), pretty(needed - memory)));
}

void residency::add_piece(task_id id) {
  task& piece = sequence_.pieces()[id];
  current_ = id;
  device_ = piece.device.value_or(0);
  piece_after_.clear();
  const bool is_on_gpu = uses_gpu(piece);
  for_each_access(
      piece, [&](buffer_access& access) { is_on_gpu ? prepare_on_device(access) : prepare_on_host(access); });
  make_room(memory_of(piece), {true, id}, piece_after_);
  sequence_.add_piece(id, piece_after_, estimate_end_us(id));
  for_each_access(piece, [&](const buffer_access& access) { note_use(access); });
}

/// Kernels are taken to run in the order of their commits, and so are copies to the device.
double residency::estimate_end_us(task_id id) {
  double now_us = std::max(sequence_.inputs_end_us(id), sequence_.last_end_us(piece_after_));
  for (const command& each : sequence_.pieces()[id].commands) {
    const double time_us = to_us(time_alone(target(), each, device_));
    if (each.kind == command_kind::h2d || each.kind == command_kind::kernel) {
      double& free_us = each.kind == command_kind::h2d ? device().link_free_us : device().gpu_free_us;
      now_us = std::max(now_us, free_us);
      free_us = now_us + time_us;
    }
    now_us += time_us;
  }
  return now_us;
}

/// A buffer whose bytes on the device are of no more use gives up its room at once. Any other may be evicted
/// later.
void residency::unpin(buffer_id id, device_id on, bool was_used) {
  replica& own = replica_of(id, on);
  own.is_pinned = false;
  if (own.stay == no_stay) return;
  device_state& holder = devices_[on];
  const bool is_of_use = is_live(id) && own.begin < buffers_[id].size;
  if (was_used || !is_of_use) holder.idle.remove_buffer(id);
  if (!is_of_use) {
    free_room room = close_stay(id, on);
    if (holder.memory) holder.idle.add_room(std::move(room));
  } else if (holder.memory) {
    const std::optional<task_id> next = next_use(id, on);
    const bool is_used_later = own.uses_passed < users_[id].size();
    holder.idle.add_buffer(id, sequence_.last_end_us(own.stay_users),
                           next.value_or(no_task - (is_used_later ? 1 : 0)));
  }
}

void residency::prefetch(buffer_id id) {
  const std::optional<task_id> user = next_use(id, device_);
  const buffer_state& state = states_[id];
  const byte_count size = buffers_[id].size;
  const bool is_read_later = needs_left_[state.first_version + state.version] > 0;
  if (!user || !is_read_later || replica_of(id).stay != no_stay || size > device().memory.value_or(size))
    return;
  current_ = *user;
  set_horizon(size);
  open_stay(id);
  fetch(id, {}, size);
  unpin(id, device_);
}

/// It leaves out the pieces that are known to run on another device.
std::optional<task_id> residency::next_use(buffer_id id, device_id on) {
  const std::span<const task_id> users = users_[id];
  std::size_t& passed = replica_of(id, on).uses_passed;
  while (passed < users.size() &&
         (order_.is_committed(users[passed]) ||
          (devices_.size() > 1 && sequence_.pieces()[users[passed]].device.value_or(on) != on)))
    ++passed;
  return passed < users.size() && users[passed] < order_.batch_end() ? std::optional(users[passed])
                                                                     : std::nullopt;
}

/// Whether what it holds now will be read, or is a result.
bool residency::is_live(buffer_id id) const {
  const buffer_state& state = states_[id];
  return needs_left_[state.first_version + state.version] > 0 ||
         (state.writes_left == 0 && !buffers_[id].is_scratch);
}

workload stage_buffers(workload planned, const machine& target, policy& rules, std::string_view policy_name) {
  if (planned.buffers.empty()) return planned;
  staged_plan staged = residency(std::move(planned.tasks), {&planned, &target, &rules, policy_name}).run();
  planned.tasks = std::move(staged.tasks);
  planned.stays = std::move(staged.stays);
  planned.handovers = std::move(staged.handovers);
  return planned;
}

}  // namespace dovetail::detail
