#include "explanation/order_graph.hpp"

#include <algorithm>
#include <map>

namespace dovetail::detail {
namespace {

class graph_builder {
public:
  explicit graph_builder(const paired_run& runs)
      : runs_(&runs), held_(*runs.own, {}), order_(&held_.order()) {
    graph_.fixed_issue.resize(runs.twin.size());
    graph_.lengths.resize(runs.twin.size());
  }

  order_graph build() && {
    for (position at = 0; at < order_->size(); ++at) {
      add_issue(at);
      add_start(at);
    }
    for (const dependency edge : runs_->own->dependencies)
      add_wait(static_cast<position>(edge.from), static_cast<position>(edge.to));
    add_barriers();
    for (std::size_t engine = 0; engine < runs_->own->engines.size(); ++engine)
      add_turns(static_cast<engine_id>(engine));
    return std::move(graph_);
  }

private:
  [[nodiscard]] const timeline_entry& twin_of(position at) const {
    return runs_->other->entries[runs_->twin[at]];
  }

  [[nodiscard]] lag_kind lag_between(position from, position to) const {
    return (*order_)[from].engine == (*order_)[to].engine ? lag_kind::pause : lag_kind::handoff;
  }

  void add_wait(position from, position to) {
    if (!order_->can_follow(from, to) || runs_on_host((*order_)[from].kind)) return;
    const bool is_sync = (*order_)[to].kind == command_kind::sync;
    graph_.edges.push_back({from, to, is_sync ? lag_kind::drain : lag_between(from, to)});
  }

  void add_issue(position at) {
    const hold found = held_.of_issue(at);
    const bool is_fixed = found.by == nobody || found.cause == wait_cause::host_late;
    if (is_fixed) graph_.fixed_issue[at] = (*order_)[at].issued;
    if (const position previous = order_->previous_issue(at); previous != nobody) {
      graph_.edges.push_back({previous, at, lag_kind::call, !is_fixed && found.after == moment::issue});
      if (runs_on_host((*order_)[previous].kind)) graph_.edges.push_back({previous, at, lag_kind::reaction});
    }
    if (!is_fixed && found.after == moment::end)
      graph_.edges.push_back({found.by, at, lag_kind::reaction, true});
  }

  void add_start(position at) {
    const hold found = held_.of_start(at);
    graph_.edges.push_back({at, at, lag_kind::launch, found.after == moment::issue});
    if (found.after == moment::start) graph_.edges.push_back({found.by, at, lag_kind::queue, true});
    if (found.after == moment::end) graph_.edges.push_back({found.by, at, lag_between(found.by, at), true});
    add_wait(order_->ahead(at), at);

    const position awaited = order_->awaited_by(at);
    if (awaited != nobody) graph_.edges.push_back({awaited, at, lag_kind::drain, true});
    graph_.lengths[at] = awaited == nobody ? (*order_)[at].length() : duration{};
  }

  /// With other durations, another stream may be the last to drain. So a barrier waits for each.
  void add_barriers() {
    struct device_streams {
      std::map<stream_id, position> since_default;
      std::map<stream_id, position> since_sync;
      duration drained_in_other{};
    };
    std::vector<device_streams> devices(max_devices);
    const auto wait_for_all = [&](std::map<stream_id, position>& last_on, position at) {
      for (const auto& [stream, last] : last_on) add_wait(last, at);
      last_on.clear();
    };
    for (position at = 0; at < order_->size(); ++at) {
      const timeline_entry& entry = (*order_)[at];
      auto& [since_default, since_sync, drained_in_other] = devices[entry.device];
      const position barrier = order_->barrier(at);
      if (entry.kind == command_kind::sync && barrier != nobody && drained_in_other <= twin_of(at).end)
        wait_for_all(since_sync, at);
      if (!runs_on_gpu(entry.kind)) continue;
      add_wait(barrier, at);
      if (entry.stream == default_stream) wait_for_all(since_default, at);
      since_default[entry.stream] = since_sync[entry.stream] = at;
      drained_in_other = std::max(drained_in_other, twin_of(at).end);
    }
  }

  /// A command follows those that left its engine since the last start. If the two ran side by side in the
  /// other timeline, the engine has room for both, and one followed the other only by chance.
  void add_turns(engine_id engine) {
    const std::span<const position> ends = order_->ends_on(engine);
    auto unfollowed = ends.begin();
    for (const position at : order_->starts_on(engine)) {
      const position last = order_->last_ended_on_engine((*order_)[at].start, at);
      if (last == nobody || !runs_on_gpu((*order_)[at].kind)) continue;
      const auto follow = [&](position earlier) {
        if (twin_of(earlier).end <= twin_of(at).start || twin_of(at).end <= twin_of(earlier).start)
          graph_.edges.push_back({earlier, at, lag_kind::pause});
      };
      follow(last);
      for (; unfollowed != ends.end() && order_->end_of(*unfollowed) < order_->end_of(last); ++unfollowed)
        follow(*unfollowed);
    }
  }

  const paired_run* runs_;
  holds held_;
  const precedence* order_;
  order_graph graph_;
};

}  // namespace

order_graph graph_of(const paired_run& runs) { return graph_builder(runs).build(); }

}  // namespace dovetail::detail
