#include "explanation/replay.hpp"

#include <algorithm>
#include <numeric>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

std::size_t event(std::size_t command, moment when) { return 3 * command + static_cast<std::size_t>(when); }
std::size_t source_of(const ordering& edge) { return event(edge.from, moments_of(edge.kind).first); }
std::size_t target_of(const ordering& edge) { return event(edge.to, moments_of(edge.kind).second); }

}  // namespace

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

}  // namespace dovetail::detail
