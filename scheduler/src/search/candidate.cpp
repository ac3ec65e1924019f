#include "search/candidate.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail::detail {

candidate::candidate(workload planned)
    : pieces(std::make_shared<const workload>(std::move(planned))), order(pieces->tasks.size()) {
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
  return [lanes = rule] { return std::make_unique<laned_policy>(lanes); };
}

workload candidate::arranged() const {
  std::vector<task_id> position_of;
  invert(order, position_of);
  workload result{.origin = pieces->origin};
  result.tasks.reserve(order.size());
  for (const task_id id : order)
    renumber(pieces->tasks[id], result.tasks.emplace_back(pieces->tasks[id]), position_of);
  return result;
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
