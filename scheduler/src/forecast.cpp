// What a planner's `cost` does: it simulates a batch behind the tasks that were planned before it.

#include <algorithm>

#include "dovetail/model/errors.hpp"
#include "plan_context.hpp"
#include "residency/residency.hpp"

namespace dovetail::detail {

/// Simulates the tasks planned so far up to the batch's arrival. If work has piled up by then, it runs on
/// until little is left: the batch would queue behind that anyway, and every candidate would have to simulate
/// it again.
void plan_context::simulate_until_batch() {
  constexpr std::uint64_t most_backlog = 96;  // Commands.
  if (!planned_state_) {
    planned_policy_ = chosen_->make();
    planned_state_.emplace(*machine_, policy_name());
  }
  dispatcher& work = planned_state_->work;
  simulator& model = planned_state_->model;
  const auto has_arrived = [&] { return model.now() >= batch_time_; };
  work.run(planned_, *planned_policy_, model, batch_time_, has_arrived, [](const completion& /*done*/) {});
  while (work.backlog() > most_backlog) work.step(*planned_policy_, model, std::nullopt);
}

forecast plan_context::cost(const planner& batch, std::span<const task_id> sequence) {
  if (!has_many_tiles(batch)) return simulate(batch, sequence);
  planner thinned = batch;
  thin_dependencies(thinned, sequence);
  return simulate(thinned, sequence);
}

/// Gives the trial batch the copies of its buffers. Returns false if a task does not fit into the memory.
bool plan_context::stage_trial() try {
  staged_trial_.clear();
  for (const task* each : trial_batch_) staged_trial_.push_back(*each);
  const std::unique_ptr<policy> rules = chosen_->make();
  staged_trial_ =
      residency(std::move(staged_trial_), {&source_, machine_, rules.get(), policy_name(), planned_.size()})
          .run()
          .tasks;
  trial_batch_.resize(staged_trial_.size());
  std::ranges::transform(staged_trial_, trial_batch_.begin(), [](const task& each) { return &each; });
  return true;
} catch (const input_error&) {
  return false;
}

forecast plan_context::simulate(const planner& batch, std::span<const task_id> sequence) {
  number_nodes(batch, sequence);
  trial_tasks_.clear();
  trial_batch_.clear();
  for (const task_id id : sequence) {
    const bool is_copied = needs_renumbering(batch, id);
    if (is_copied) renumber(batch, id, trial_tasks_.emplace_back(batch[id]));
    trial_batch_.push_back(is_copied ? &trial_tasks_.back() : &batch[id]);
  }

  if (!source_.buffers.empty() && !stage_trial()) return {.makespan = duration::max()};

  simulate_until_batch();
  trial_ = planned_state_;
  trial_->work.announce_again();
  trial_->work.submit(trial_batch_);
  std::array<duration, command_kind_names.size()> last_end{};
  const auto end_of = [&](command_kind kind) -> duration& {
    return last_end[static_cast<std::size_t>(kind)];
  };
  duration makespan = duration::max();
  try {
    trial_->run_to_end({}, *chosen_->make(), [&](const completion& done) {
      tick();
      const bool is_new = done.ref.task >= planned_.size();
      const task& owner = is_new ? *trial_batch_[done.ref.task - planned_.size()] : *planned_[done.ref.task];
      const command_kind kind = owner.commands[done.ref.index].kind;
      if (kind != command_kind::cpu || (is_new && owner.waits.empty()))
        end_of(kind) = std::max(end_of(kind), done.end - batch_time_);
    });
    makespan = trial_->model.now() - batch_time_;
  } catch (const memory_error&) {  // NOLINT(bugprone-empty-catch): it never ends.
  }
  return {.makespan = makespan,
          .h2d_done = end_of(command_kind::h2d),
          .kernels_done = end_of(command_kind::kernel),
          .d2h_done = end_of(command_kind::d2h),
          .cpu_done = end_of(command_kind::cpu)};
}

}  // namespace dovetail::detail
