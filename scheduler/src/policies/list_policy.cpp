#include "policies/list_policy.hpp"

#include <utility>

namespace dovetail::detail {

list_policy::list_policy(const arguments& given)
    : ahead_(static_cast<std::size_t>(given.integer("ahead", 0, 1'000'000))) {}

parameter list_policy::ahead_parameter() {
  return {"ahead", "0",
          "commands queued behind a running one, which hides the host's reaction but decides early"};
}

duration list_policy::urgency(const task& /*work*/, const machine& /*target*/) const { return {}; }

void list_policy::take_turn(dispatch_view& view, const ready_command& next) {
  view.issue(next, view.lane(next));
}

void list_policy::enlist(const dispatch_view& view, task_id id) {
  const task& work = *view.pending(id);
  listed& state = tasks_.at(id);
  for (; state.checked < work.after.size(); ++state.checked) {
    if (const auto earlier = tasks_.find(work.after[state.checked]); earlier != tasks_.end()) {
      earlier->second.parked.push_back(id);
      return;
    }
  }
  lists_[engine_of_->on(view.device_of(id), work.commands[view.issued(id)].kind)].emplace(state.key, id);
}

void list_policy::issue(dispatch_view& view, const ready_command& next) {
  const task_id id = next.ref.task;
  listed& state = tasks_.at(id);
  lists_[engine_of_.value().on(next.device, next.what->kind)].erase({state.key, id});
  take_turn(view, next);
  if (view.pending(id) != nullptr) {
    enlist(view, id);
    return;
  }
  const std::vector<task_id> freed = std::move(state.parked);
  tasks_.erase(id);
  for (const task_id each : freed) enlist(view, each);
}

bool list_policy::has_room(const dispatch_view& view, engine_id id, device_id on) const {
  const std::vector<engine>& engines = view.target().engines;
  return id == engines.size() || view.in_flight_on_engine(id, on) < engines[id].slots + ahead_;
}

/// Looks only so far past tasks that wait, or a long list of them would make every step slow.
std::optional<ready_command> list_policy::most_urgent(const dispatch_view& view, std::size_t list) const {
  int looks_left = 256;
  for (const auto& [key, candidate] : lists_[list]) {
    const auto next = view.ready_in(candidate);
    if (next && view.inputs_finished(*next)) return next;
    if (--looks_left == 0) break;
  }
  return std::nullopt;
}

void list_policy::dispatch(dispatch_view& view) {
  if (!engine_of_) engine_of_.emplace(view.target());
  lists_.resize(engine_of_->size());
  for (const task_id id : view.arrived()) tasks_[id].key = urgency(*view.pending(id), view.target());
  for (const task_id id : view.arrived()) enlist(view, id);

  const std::vector<engine>& engines = view.target().engines;
  for (const device_id on : device_ids(view.target().device_count())) {
    for (std::size_t at = 0; at <= engines.size(); ++at) {
      const std::size_t list =
          engine_of_->on(on, at < engines.size() ? engines[at].runs.front() : command_kind::host);
      while (!lists_[list].empty() && has_room(view, static_cast<engine_id>(at), on)) {
        const auto next = most_urgent(view, list);
        if (!next) break;
        issue(view, *next);
      }
    }
  }
  for (std::optional<ready_command> next; view.in_flight() == 0 && (next = view.first_ready());)
    issue(view, *next);
}

}  // namespace dovetail::detail
