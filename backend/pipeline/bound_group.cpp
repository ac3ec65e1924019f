#include "bound_group.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "slot_arena.hpp"

namespace dovetail::detail {

bound_group::bound_group(const task_list& list, std::span<queued_task* const> members, group_form form,
                         event_ref fence, driver& calls)
    : list_(&list), members_(members), form_(form), driver_(&calls) {
  std::vector<bound_step> steps = bind_steps();
  if (const copy_operation tables = binding_.place_tables(pinned_, device_); tables.bytes > 0)
    steps.insert(steps.begin(), {{.kind = command_kind::h2d, .bytes = {tables.bytes}}, tables});
  if (fence != nullptr) steps.insert(steps.begin(), bind(event_operation{fence}, 0));
  if (steps.empty()) steps.emplace_back();

  // A wait goes on the lane of the step that it holds up, and a signal on that of the step that it follows.
  const auto is_event = [](const bound_step& each) {
    return std::holds_alternative<event_operation>(each.action);
  };
  for (std::size_t at = steps.size(); at-- > 0;) {
    const std::size_t neighbour = steps[at].role.what == command_role::kind::signal ? at - 1 : at + 1;
    if (is_event(steps[at]) && neighbour < steps.size() && is_copy(steps[neighbour].what.kind))
      steps[at].what = {.kind = steps[neighbour].what.kind, .bytes = {1}};
  }
  for (auto run = steps.begin(), end = run; run != steps.end(); run = end) {
    end = std::find_if(run + 1, steps.end(), [&](const bound_step& each) {
      return each.what.kind != run->what.kind || is_event(each) || is_event(*run);
    });
    add_with_staging({run, end});
  }
}

auto bound_group::bind_steps() -> std::vector<bound_step> {
  std::vector<bound_step> steps;
  if (form_ == group_form::fused) {
    steps.push_back({.role = {.what = command_role::kind::launches, .uses_data = true}});
    return steps;
  }
  const queued_task& first = *members_.front();
  buffers_.reserve(first.buffers.count * members_.size());
  for (std::uint32_t buffer = 0; buffer < first.buffers.count; ++buffer) {
    const auto bytes_of = [&](const queued_task* each) {
      const queued_buffer& own = list_->buffers[each->buffers.first + buffer];
      return own.handle == nullptr ? padded(own.bytes) : 0;
    };
    device_.add_side_by_side(members_, bytes_of, buffers_);
  }
  steps.reserve(first.steps.count + 2);
  for (std::uint32_t step = 0; step < first.steps.count; ++step) {
    bound_step next = std::visit([&](const auto& each) { return this->bind(each, step); },
                                 first.steps.in(list_->steps)[step]);
    if (next.role.load.work > 0) steps.push_back(std::move(next));  // A launch of no blocks has none.
  }
  return steps;
}

deferred_address bound_group::buffer_of(std::size_t member, std::uint32_t buffer) const {
  const device_room* of_handle = list_->buffers[members_[member]->buffers.first + buffer].room;
  return of_handle != nullptr ? deferred_address{&of_handle->first}
                              : buffers_[buffer * members_.size() + member];
}

void bound_group::move_to(std::byte* on_device, std::byte* pinned) {
  device_.move_to(on_device);
  pinned_.move_to(pinned);
  binding_.write_tables();
}

auto bound_group::bind(const launch_step& first, std::uint32_t step) -> bound_step {
  bound_step bound{.role = {.step = step, .load = {first.entry, 0}, .uses_data = true}};
  kernel_load& load = bound.role.load;
  for (const queued_task* each : members_)
    load.work += load_of(*each, list_->steps[each->steps.first + step]).work;
  const auto write = [this, step](std::size_t member, std::byte* to) { write_arguments(member, step, to); };
  if (form_ == group_form::joined) {
    bound.role.what = command_role::kind::launches;
    load.launches = members_.size();
    load.work /= static_cast<double>(members_.size());
  } else if (form_ == group_form::merged) {
    load.kernel = first.merged_entry;
    std::vector<job_entry> jobs(members_.size());
    for (unsigned member = 0; member < members_.size(); ++member)
      jobs[member] = {.row = member, .blocks = step_of<launch_step>(member, step).shape.blocks.x};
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

auto bound_group::bind(const call_step& call, std::uint32_t step) -> bound_step {
  const call_operation action = [this, &own = members_.front()->extras->calls[call.call]](stream_ref stream) {
    own(stream, [&](const buffer_place& place) { return buffer_of(0, place.buffer).get() + place.offset; });
  };
  return {{}, action, {command_role::kind::call, step, load_of(*members_.front(), call), true}};
}

auto bound_group::bind(const event_operation& use, std::uint32_t step) -> bound_step {
  return {{}, use, {use.is_wait ? command_role::kind::other : command_role::kind::signal, step}};
}

/// The steps are all of one kind. One CPU command stages for them all: before copies in, or after copies out.
void bound_group::add_with_staging(std::span<bound_step> run) {
  constexpr bandwidth memcpy_rate{8e9};
  std::vector<std::function<void()>> parts;
  byte_count staged;
  command_role role;
  for (bound_step& each : run) {
    if (!each.staging) continue;
    parts.push_back(std::move(each.staging));
    staged += each.what.bytes;
    role.uses_data |= each.role.uses_data;
  }
  const auto add_staging = [&] {
    const auto run_all = [parts] {
      for (const auto& part : parts) part();
    };
    add({{.kind = command_kind::cpu, .time = memcpy_rate.time_for(staged)}, cpu_operation{run_all}, role});
  };
  const bool stages_first = run.front().what.kind == command_kind::h2d;
  if (!parts.empty() && stages_first) add_staging();
  for (bound_step& each : run) add(std::move(each));
  if (!parts.empty() && !stages_first) add_staging();
}

void bound_group::add(bound_step next) {
  commands_.push_back(next.what);
  roles_.push_back(next.role);
  binding_.add(std::move(next.action));
}

void bound_group::add_launches(std::size_t member, const command_role& role,
                               launch_sequence& sequence) const {
  const queued_task& owner = *members_[member];
  const std::uint32_t end = form_ == group_form::fused ? owner.steps.count : role.step + 1;
  for (std::uint32_t step = role.step; step < end; ++step) {
    const auto& launch = step_of<launch_step>(member, step);
    if (launch.shape.blocks.count() > 0)
      write_arguments(member, step, sequence.add(launch, list_->arguments_of(owner, launch)));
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
