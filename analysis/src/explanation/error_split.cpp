#include "dovetail/analysis/internal/error_split.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "explanation/order_graph.hpp"

namespace dovetail::detail {
namespace {

struct command_timing {
  duration length{};
  duration earliest_issue{};
  std::array<duration, lag_kinds> lags{};
};

/// The events at the two ends of an edge.
constexpr std::pair<moment, moment> moments_of(lag_kind kind) {
  using enum moment;
  constexpr std::array<std::pair<moment, moment>, lag_kinds> table{
      {{issue, issue}, {end, issue}, {issue, start}, {end, start}, {end, start}, {start, start}, {end, end}}};
  return table.at(static_cast<std::size_t>(kind));
}

std::size_t event(std::size_t command, moment when) { return 3 * command + static_cast<std::size_t>(when); }
std::size_t source_of(const ordering& edge) { return event(edge.from, moments_of(edge.kind).first); }
std::size_t target_of(const ordering& edge) { return event(edge.to, moments_of(edge.kind).second); }

/// When the last command ends, if every event comes as early as it can. Nothing if the edges form a circle.
std::optional<duration> replay(const std::vector<ordering>& edges,
                               const std::vector<command_timing>& timings) {
  const std::size_t events = 3 * timings.size();
  std::vector<std::size_t> first_out(events + 1);
  std::vector<position> awaited(events);
  for (const ordering& edge : edges) {
    ++first_out[source_of(edge)];
    ++awaited[target_of(edge)];
  }
  std::partial_sum(first_out.begin(), first_out.end(), first_out.begin());
  std::vector<const ordering*> outgoing(edges.size());
  for (const ordering& edge : edges) outgoing[--first_out[source_of(edge)]] = &edge;

  std::vector<duration> times(events);
  std::vector<std::size_t> due;
  for (std::size_t at = 0; at < timings.size(); ++at) {
    times[event(at, moment::issue)] = timings[at].earliest_issue;
    ++awaited[event(at, moment::end)];
    if (awaited[event(at, moment::issue)] == 0) due.push_back(event(at, moment::issue));
  }
  const auto reach = [&](std::size_t target, duration time) {
    // Long commands that ran side by side in a file could overflow when they are put in a row.
    times[target] = std::max(times[target], std::min(time, 4 * max_time));
    if (--awaited[target] == 0) due.push_back(target);
  };
  duration last_end{};
  for (std::size_t left = events; left > 0; --left) {
    if (due.empty()) return std::nullopt;
    const std::size_t now = due.back();
    due.pop_back();
    if (now == event(now / 3, moment::start)) reach(now + 1, times[now] + timings[now / 3].length);
    if (now == event(now / 3, moment::end)) last_end = std::max(last_end, times[now]);
    for (std::size_t out = first_out[now]; out < first_out[now + 1]; ++out) {
      const ordering& edge = *outgoing[out];
      reach(target_of(edge), times[now] + timings[edge.owner()].lags[static_cast<std::size_t>(edge.kind)]);
    }
  }
  return last_end;
}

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
    std::map<category, delay_samples> samples;
    for (position at = 0; at < seen_.size(); ++at) {
      for (std::size_t kind = 0; kind < lag_kinds; ++kind) {
        if (seen_[at][kind].is_exact) samples[{run.entries[at].kind, kind}].add(seen_[at][kind].most);
      }
    }
    for (auto& [key, times] : samples) usual_[key] = times.median();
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

struct analysed_run {
  explicit analysed_run(paired_run paired)
      : runs(std::move(paired)), graph(graph_of(runs)), lags(*runs.own, graph) {}

  [[nodiscard]] command_timing timing(position at, const analysed_run& other) const {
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
  if (!std::ranges::is_sorted(a.entries, {}, &timeline_entry::issued))
    return split_error(sorted_timeline(a).run, b);
  if (!std::ranges::is_sorted(b.entries, {}, &timeline_entry::issued))
    return split_error(a, sorted_timeline(b).run);
  paired_run a_to_b{&a, &b, std::vector<position>(a.entries.size())};
  paired_run b_to_a{&b, &a, a_to_b.twin};
  for (const command_pair& each : compare(a, b, {}).commands) {
    if (!each.a || !each.b) return split_obstacle::different_commands;
    a_to_b.twin[*each.a] = static_cast<position>(*each.b);
    b_to_a.twin[*each.b] = static_cast<position>(*each.a);
  }
  const analysed_run one(std::move(a_to_b));
  const analysed_run two(std::move(b_to_a));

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
