#include "search/candidate.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/scheduler/detail/placement.hpp"

namespace dovetail::detail {

bool fits_at_once(const workload& planned, const machine& target) {
  byte_count all;
  for (const buffer& each : planned.buffers) all += each.size;
  for (const task& each : planned.tasks) all += memory_of(each);
  for (const device_id id : device_ids(target.device_count())) {
    if (!fits_on(target, all, id)) return false;
  }
  return true;
}

candidate::candidate(workload planned, const machine& target, policy& rules)
    : lacks_copies(!planned.buffers.empty() &&
                   (target.device_count() > 1 || !fits_at_once(planned, target))) {
  pieces = std::make_shared<const workload>(
      lacks_copies ? std::move(planned) : stage_buffers(std::move(planned), target, rules, "auto"));
  order.resize(pieces->tasks.size());
  std::iota(order.begin(), order.end(), task_id{0});
  for (const task& piece : pieces->tasks) commands += piece.commands.size();
}

std::pair<std::size_t, std::size_t> candidate::batch_around(std::size_t position) const {
  if (at(0).arrival == at(order.size() - 1).arrival) return {0, order.size()};
  const auto batch = std::ranges::equal_range(order, at(position).arrival, {},
                                              [&](task_id id) { return pieces->tasks[id].arrival; });
  return {batch.begin() - order.begin(), batch.end() - order.begin()};
}

std::function<std::unique_ptr<policy>()> candidate::dispatcher() const {
  if (borrowed) return borrowed->make;
  return [lanes = rule, how = fetching] { return std::make_unique<laned_policy>(lanes, how); };
}

std::vector<task> candidate::arranged() const {
  std::vector<task_id> position_of;
  invert(order, position_of);
  std::vector<task> result;
  result.reserve(order.size());
  for (const task_id id : order) {
    renumber(pieces->tasks[id], result.emplace_back(pieces->tasks[id]), position_of);
    if (!devices.empty() && devices[id]) result.back().device = devices[id];
  }
  return result;
}

staged_plan candidate::staged(const machine& target) const {
  if (!lacks_copies) return {arranged(), pieces->stays};
  const std::unique_ptr<policy> rules = dispatcher()();
  return residency(arranged(), {pieces.get(), &target, rules.get(), "auto"}).run();
}

schedule candidate::to_schedule(const machine& target) const {
  staged_plan plan = staged(target);
  return {{.origin = pieces->origin,
           .tasks = std::move(plan.tasks),
           .buffers = pieces->buffers,
           .stays = std::move(plan.stays),
           .handovers = std::move(plan.handovers)},
          {"auto", dispatcher()}};
}

void renumber(const task& from, task& to, const std::vector<task_id>& position_of) {
  for (std::size_t at = 0; at < from.after.size(); ++at) to.after[at] = position_of[from.after[at]];
  for (std::size_t at = 0; at < from.waits.size(); ++at) {
    to.waits[at] = from.waits[at];
    to.waits[at].on.task = position_of[from.waits[at].on.task];
  }
  std::ranges::sort(to.after);
  std::ranges::sort(to.waits);
}

void invert(const std::vector<task_id>& order, std::vector<task_id>& position_of) {
  position_of.resize(order.size());
  for (task_id position = 0; position < order.size(); ++position) position_of[order[position]] = position;
}

}  // namespace dovetail::detail
