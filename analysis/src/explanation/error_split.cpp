#include "dovetail/analysis/internal/error_split.hpp"

#include <algorithm>
#include <map>

#include "dovetail/analysis/comparison.hpp"
#include "explanation/replay.hpp"

namespace dovetail::detail {
namespace {

duration time_of(const timeline_entry& entry, moment when) {
  if (when == moment::issue) return entry.issued;
  return when == moment::start ? entry.start : entry.end;
}

/// The lags that a timeline shows. One is seen only where its edge was the last to be waited for; elsewhere
/// the timeline gives only the most that it can have been.
class observed_lags {
public:
  observed_lags(const timeline& run, const order_graph& graph) : run_(&run), seen_(run.entries.size()) {
    for (const ordering& edge : graph.edges) {
      const auto [from, to] = moments_of(edge.kind);
      sample& own = seen_[edge.owner()][static_cast<std::size_t>(edge.kind)];
      own.most =
          std::min(own.most, time_of(run.entries[edge.to], to) - time_of(run.entries[edge.from], from));
      own.is_exact = own.is_exact || edge.binds;
    }
    std::map<category, std::vector<duration>> samples;
    for (position at = 0; at < seen_.size(); ++at) {
      for (std::size_t kind = 0; kind < lag_kinds; ++kind) {
        if (seen_[at][kind].is_exact) samples[{run.entries[at].kind, kind}].push_back(seen_[at][kind].most);
      }
    }
    for (auto& [key, times] : samples) usual_[key] = std::max(middle_of(times), duration{});
  }

  /// A lag that was not seen is taken to be the usual one. Where this timeline shows none, it is the other's,
  /// so that no difference is claimed without evidence.
  [[nodiscard]] duration lag(position at, std::size_t kind, const observed_lags& other) const {
    const sample& own = seen_[at][kind];
    if (own.is_exact) return own.most;
    for (const observed_lags* source : {this, &other}) {
      const auto found = source->usual_.find({run_->entries[at].kind, kind});
      if (found != source->usual_.end()) return std::min(own.most, found->second);
    }
    return std::min(own.most, duration{});
  }

private:
  struct sample {
    duration most = duration::max();
    bool is_exact = false;
  };
  using category = std::pair<command_kind, std::size_t>;

  const timeline* run_;
  std::vector<std::array<sample, lag_kinds>> seen_;
  std::map<category, duration> usual_;
};

struct dissected_run {
  explicit dissected_run(paired_run paired)
      : runs(std::move(paired)), graph(graph_of(runs)), lags(*runs.own, graph) {}

  [[nodiscard]] command_timing timing(position at, const dissected_run& other) const {
    // An arrival shows only in a run whose host was waiting for it, but it held in both.
    const duration fixed =
        graph.fixed_issue[at].value_or(other.graph.fixed_issue[runs.twin[at]].value_or(duration{}));
    command_timing result{graph.lengths[at], std::min(fixed, runs.own->entries[at].issued)};
    for (std::size_t kind = 0; kind < lag_kinds; ++kind) result.lags[kind] = lags.lag(at, kind, other.lags);
    return result;
  }

  /// From the last end to the makespan.
  [[nodiscard]] duration tail() const {
    duration last_end{};
    for (const timeline_entry& entry : runs.own->entries) last_end = std::max(last_end, entry.end);
    return runs.own->makespan - last_end;
  }

  paired_run runs;
  order_graph graph;
  observed_lags lags;
};

}  // namespace

std::variant<error_split, split_obstacle> split_error(const timeline& a, const timeline& b) {
  if (a.entries.size() != b.entries.size()) return split_obstacle::different_commands;
  paired_run a_to_b{&a, &b, std::vector<position>(a.entries.size())};
  paired_run b_to_a{&b, &a, a_to_b.twin};
  for (const command_pair& each : compare(a, b, {}).commands) {
    if (!each.a || !each.b) return split_obstacle::different_commands;
    a_to_b.twin[*each.a] = static_cast<position>(*each.b);
    b_to_a.twin[*each.b] = static_cast<position>(*each.a);
  }
  const dissected_run one(std::move(a_to_b));
  const dissected_run two(std::move(b_to_a));

  std::vector<command_timing> timings(a.entries.size());
  for (position at = 0; at < timings.size(); ++at) {
    timings[at] = one.timing(at, two);
    timings[at].length = two.graph.lengths[one.runs.twin[at]];
  }
  const auto end_with_durations = replay(one.graph.edges, timings);
  for (position at = 0; at < timings.size(); ++at) timings[at] = two.timing(one.runs.twin[at], one);
  const auto end_with_gaps = replay(one.graph.edges, timings);
  if (!end_with_durations || !end_with_gaps) return split_obstacle::circular;

  const duration with_durations = *end_with_durations + one.tail();
  const duration with_gaps = *end_with_gaps + two.tail();
  return error_split{a.makespan - with_durations, with_durations - with_gaps, with_gaps - b.makespan};
}

}  // namespace dovetail::detail
