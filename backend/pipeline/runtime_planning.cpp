// How the scheduler turns queued tasks into work items, and has the policy order them.

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/schedule.hpp"
#include "runtime.hpp"

namespace dovetail::detail {
namespace {

/// Sharing gains no more beyond this, and the engines need several groups to overlap.
constexpr byte_count largest_group = mebibytes(8);

}  // namespace

bool runtime::can_group() { return has_ungrouped() && order_.held() < slots_ && handle_.is_open(); }

bool runtime::can_plan() {
  return planned_.empty() && admitted_ < slots_ && (order_.has_unblocked() || can_group());
}

void runtime::plan_some() {
  item_list ready = order_.take_unblocked(slots_);
  if (ready.size() < slots_ && can_group()) form_items(ready);
  std::erase_if(ready, [&](const auto& each) {
    check_inputs(*each);
    const bool has_nothing_to_run = each->failure || each->work.commands.empty();
    if (has_nothing_to_run) retire(*each);
    return has_nothing_to_run;
  });
  if (!ready.empty()) plan(std::move(ready));
}

/// Makes work items of the next tasks, and adds those that need not wait for others to `ready`.
void runtime::form_items(item_list& ready) {
  batch& source = batches_.back();
  // Where there is nothing to choose, an idle GPU gets one task at once, and the rest is planned behind it.
  const std::size_t wanted = next_are_alike(source, slots_) ? std::max<std::size_t>(admitted_, 1) : slots_;
  const std::size_t most_bytes = std::min(largest_group.count, queue_.budget().count / 4);
  for (formed_group& group :
       next_groups(source, std::min(wanted, slots_ - ready.size()), most_bytes, *driver_)) {
    auto next = std::make_unique<work_item>();
    next->source = &source;
    next->members = std::move(group.members);
    next->footprint = std::move(group.footprint);
    try {
      describe(*next);
    } catch (...) {
      next->fail("failed: " + current_cause());
    }
    order_.add(std::move(next), ready);
  }
}

void runtime::check_inputs(work_item& next) const {
  const auto index = static_cast<std::uint64_t>(next.members.front() - next.source->list.tasks.data());
  if (const auto* culprit = missing_.find(next.footprint.read(), next.source->first_position + index))
    next.fail(fmt::format("did not run, since it reads the output of {}, which failed", quote(*culprit)));
}

void runtime::describe(work_item& next) {
  const bound_group& bound = next.bound.emplace(next.source->list, next.members, *driver_);
  const queued_task& first = *next.members.front();
  next.work = {.name = first.label(),
               .commands = bound.commands(),
               .priority = first.priority,
               .memory = byte_count{bound.device_bytes()}};
  if (next.members.size() > 1) next.work.name += fmt::format("+{}", next.members.size() - 1);
  for (std::uint32_t index = 0; index < next.work.commands.size(); ++index) {
    command& what = next.work.commands[index];
    if (what.kind == command_kind::kernel) what.time = estimates_.kernel_time(bound.load_of(index));
  }
}

/// The tasks permit no step but ordering and placing, so each planned task is one of them.
void runtime::plan(item_list waiting) {
  try {
    workload work{.origin = "pipeline"};
    work.tasks.reserve(waiting.size());
    for (const auto& each : waiting) work.tasks.push_back(each->work);
    for (const task& each :
         make_schedule(std::move(work), estimates_.target(), policy_, search_scope::order).work.tasks) {
      work_item& next = *planned_.emplace_back(std::move(waiting[each.source]));
      next.work.placed = each.placed;
      next.work.source = items_made_ + each.source;
    }
    items_made_ += waiting.size();
  } catch (...) {
    const std::string cause =
        fmt::format("failed as policy {} planned it: {}", quote(policy_.name), current_cause());
    for (const auto& each : waiting) {
      if (!each) continue;
      each->fail(cause);
      retire(*each);
    }
  }
}

}  // namespace dovetail::detail
