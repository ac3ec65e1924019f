#include "item_runner.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

namespace dovetail::detail {
namespace {

using side = failure_spread::side;
constexpr std::array both_sides{side::host, side::device};

/// Fused tasks may depend on each other, so each is checked between the launches of the others.
bool checks_as_it_launches(const work_item& owner) { return owner.form == group_form::fused && owner.bound; }

/// Merged tasks give up their shared launch if one of them must not run.
bool launches_each_member(const work_item& owner, std::uint32_t index) {
  const command_role role = owner.role_of(index);
  return role.what == command_role::kind::launches ||
         (owner.form == group_form::merged && role.load.kernel != nullptr && owner.failures() > 0);
}

}  // namespace

std::string failure_in(const work_item& owner, std::uint32_t index, std::string_view cause) {
  const bool is_launch = owner.entries[index].kind == command_kind::kernel;
  const std::string_view step = owner.role_of(index).what == command_role::kind::call ? "call"
                                : is_launch                                           ? "launch"
                                                                                      : "copy";
  return fmt::format("failed in a {}: {}", step, cause);
}

item_runner::item_runner(stream_pool& pool, item_sequence& items, failure_spread& failures)
    : pool_(&pool), items_(&items), first_item_(items.first()), failures_(&failures) {
  for (const device_id on : device_ids(pool.devices())) graphs_.emplace_back(pool.calls(on));
}

void item_runner::before_issue(work_item& owner, std::uint32_t index) const {
  if (owner.copied && index == 0)
    owner.is_skipped = owner.copied->missing && std::get<copy_step>(owner.own_steps->steps.front()).is_output;
  if (checks_as_it_launches(owner) || (index != 0 && index != owner.first_use)) return;
  for (queued_task* each : owner.tasks) {
    if (index == 0) failures_->check_inputs(owner.source->list, *each, side::host);
    if (index == owner.first_use) failures_->check_inputs(owner.source->list, *each, side::device);
    // A tile is a part of its task.
    if (each->failure && owner.form == group_form::alone) owner.fail(std::string(*each->failure));
  }
}

void item_runner::after_issue(work_item& owner, std::uint32_t index) const {
  const bool is_last = index + 1 == owner.entries.size();
  if (owner.copied && is_last && owner.own_task->failure)
    failures_->mark_missing(*owner.copied, *owner.own_task);
  if (checks_as_it_launches(owner) || (!is_last && index != owner.last_use)) return;
  for (const queued_task* each : owner.tasks) {
    if (index == owner.last_use) failures_->note_outputs(owner.source->list, *each, side::device);
    if (is_last) failures_->note_outputs(owner.source->list, *each, side::host);
  }
}

void item_runner::enqueue(command_ref ref, stream_ref stream, device_id on) {
  work_item& owner = item_of(ref);
  if (!owner.bound || owner.is_skipped) return;
  pool_->calls(on).push_range(owner.work.name.c_str());
  try {
    if (launches_each_member(owner, ref.index)) {
      enqueue_launches(owner, ref.index, stream);
    } else {
      enqueue_whole(owner, ref.index, stream);
    }
  } catch (...) {
    owner.fail(failure_in(owner, ref.index, current_cause()));
  }
  pool_->calls(on).pop_range();
}

void item_runner::enqueue_whole(work_item& owner, std::uint32_t index, stream_ref stream) {
  const command_role role = owner.role_of(index);
  const std::size_t failures = owner.failures();
  if (failures == owner.members().size()) return;
  if (failures > 0 && role.what == command_role::kind::output) {
    for (std::size_t member = 0; member < owner.tasks.size(); ++member) {
      if (owner.tasks[member]->failure) continue;
      pool_->calls(owner.device()).copy(owner.bound->output_of(member, role), {}, stream);
      ++owner.copies;
    }
    return;
  }
  (owner.entries[index].kind == command_kind::kernel ? owner.launches : owner.copies) +=
      detail::enqueue(owner.bound->operations()[index], pool_->calls(owner.device()), stream);
  if (role.what == command_role::kind::signal)
    std::exchange(owner.tasks.front()->extras->completion, std::nullopt).value().set_value();
}

void item_runner::enqueue_launches(work_item& owner, std::uint32_t index, stream_ref stream) {
  sequence_.clear();
  sequence_ends_.assign(1, 0);
  for (std::size_t member = 0; member < owner.tasks.size(); ++member) {
    owner.bound->add_launches(member, owner.bound->roles()[index], sequence_);
    sequence_ends_.push_back(sequence_.size());
  }
  if (!failures_->threatens(owner) && graphs_[owner.device()].try_to_replay(sequence_, stream)) {
    owner.launches += sequence_.size();
    ++owner.graph_launches;
    return;
  }
  const std::span<const kernel_launch> all = sequence_.launches();
  const std::span sides = std::span(both_sides).first(checks_as_it_launches(owner) ? both_sides.size() : 0);
  for (std::size_t member = 0; member < owner.tasks.size(); ++member) {
    queued_task& own = *owner.tasks[member];
    for (const side each : sides) failures_->check_inputs(owner.source->list, own, each);
    try {
      for (std::size_t at = sequence_ends_[member]; at < sequence_ends_[member + 1] && !own.failure;
           ++at, ++owner.launches)
        pool_->calls(owner.device()).launch(all[at].entry, all[at].shape, all[at].arguments, stream);
    } catch (const run_error& error) {
      own.fail(failure_in(owner, index, error.what()));
    }
    for (const side each : sides) failures_->note_outputs(owner.source->list, own, each);
  }
}

std::function<void()> item_runner::cpu_job(command_ref ref) {
  work_item& owner = item_of(ref);
  if (owner.is_skipped) return [] {};
  owner.bound->note_failures();
  return owner.bound->operations().cpu_job(ref.index);
}

}  // namespace dovetail::detail
