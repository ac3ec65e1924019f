#include <algorithm>
#include <map>
#include <numeric>

#include "dovetail/scheduler/schedule.hpp"

namespace dovetail {
namespace {

struct step {
  command_ref ref;
  std::optional<stream_id> stream;
};

/// Issues a fixed list, in its order.
class fixed_order final : public policy {
public:
  explicit fixed_order(std::shared_ptr<const std::vector<step>> steps) : steps_(std::move(steps)) {}

  void dispatch(dispatch_view& view) override {
    for (; done_ < steps_->size(); ++done_) {
      const step& wanted = (*steps_)[done_];
      const auto next = view.ready_in(wanted.ref.task);
      if (!next) return;
      view.issue(*next, wanted.stream.value_or(view.lane(*next)));
    }
  }

private:
  std::shared_ptr<const std::vector<step>> steps_;
  std::size_t done_ = 0;
};

/// By start, except that a command never passes one that it follows in its chain or waits for. Nor does
/// anything pass a command that held the host, or the other way round, since that decided when things could
/// be issued.
std::vector<std::size_t> issue_order(const workload& planned, const timeline& decided) {
  std::vector<std::pair<std::size_t, duration>> due(decided.entries.size());
  std::vector<duration> chain_due(decided.tasks.size());
  std::vector<dependency> edges = decided.dependencies;
  std::ranges::stable_sort(edges, {}, &dependency::to);
  auto edge = edges.begin();
  std::size_t segment = 0;
  for (std::size_t at = 0; at < due.size(); ++at) {
    const command_ref ref = decided.entries[at].ref;
    duration& time = chain_due[ref.task] = std::max(decided.entries[at].start, chain_due[ref.task]);
    for (; edge != edges.end() && edge->to == at; ++edge) time = std::max(time, due[edge->from].second);
    const command& what = planned.tasks[ref.task].commands[ref.index];
    const std::size_t holds_host = runs_on_host(what.kind) || what.pageable ? 1 : 0;
    due[at] = {segment + holds_host, time};
    segment += 2 * holds_host;
  }
  std::vector<std::size_t> order(due.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return due[at]; });
  return order;
}

}  // namespace

schedule freeze(schedule planned, const timeline& decided) {
  auto steps = std::make_shared<std::vector<step>>();
  const std::vector<std::size_t> order = issue_order(planned.work, decided);
  const std::vector<std::size_t> rows = detail::rows_of(decided, order, {});
  const std::size_t lanes = rows.empty() ? 0 : (std::ranges::max(rows) + 1) * decided.engines.size();
  std::map<stream_id, std::size_t> lanes_of_graphs;
  for (const std::size_t at : order) {
    const timeline_entry& entry = decided.entries[at];
    task& owner = planned.work.tasks[entry.ref.task];
    owner.device = entry.device;
    // A graph goes as a whole with its first command, and a rejected task needs no step.
    if ((owner.is_graph && entry.ref.index > 0) || decided.is_rejected(entry.ref.task)) continue;
    step& next = steps->emplace_back(step{.ref = entry.ref});
    // A lane for each engine, and more where its commands ran side by side or passed each other.
    std::size_t lane = rows[at] * decided.engines.size() + entry.engine;
    // A graph would hold that lane while it uses other engines, so it keeps a stream like the one it had.
    if (owner.is_graph)
      lane = lanes_of_graphs.try_emplace(entry.stream, lanes + lanes_of_graphs.size()).first->second;
    if (runs_on_gpu(entry.kind)) next.stream = static_cast<stream_id>(lane % max_stream);
    if (next.stream && is_urgent(entry.stream)) next.stream = urgent_stream(*next.stream);
    if (entry.kind == command_kind::cpu) next.stream = entry.stream;
  }
  for (task& each : planned.work.tasks) each.placed.reset();
  for (const task_id id : decided.rejected) planned.work.tasks[id].is_rejected = true;
  planned.dispatch.make = [steps] { return std::make_unique<fixed_order>(steps); };
  return planned;
}

}  // namespace dovetail
