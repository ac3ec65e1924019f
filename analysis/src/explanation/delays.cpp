#include "explanation/delays.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

/// No delay is longer than its shortest sample. But it counts only if it was once seen with nothing else in
/// the way, since otherwise every sample may be a wait for something else.
class least_delay {
public:
  void add(duration sample, bool is_unhindered) {
    least_ = std::min(least_, sample);
    is_known_ = is_known_ || is_unhindered;
  }
  [[nodiscard]] duration value() const {
    return is_known_ && least_ <= short_delay ? std::max(least_, duration{}) : duration{};
  }

private:
  duration least_ = duration::max();
  bool is_known_ = false;
};

/// The last end that a command on the GPU may have waited for.
duration cleared_at(const precedence& order, position at) {
  const predecessors& own = order.before[at];
  const position on_engine = order.last_ended(order.ends_on[order[at].engine], order[at].start, at);
  return std::max(
      {order.end_of(own.input), order.end_of(own.ahead), order.end_of(own.barrier), order.end_of(on_engine)});
}

/// Never, if the host was plainly waiting for an end in between.
duration next_issue(const precedence& order, position turn, duration reaction) {
  if (turn + 1 == order.by_issue.size()) return duration::max();
  const position next = order.by_issue[turn + 1];
  const duration issued = order[next].issued;
  if (issued == order[order.by_issue[turn]].issued) return issued;
  const position last = order.last_ended(order.by_end, issued - reaction, next);
  return last != nobody && order[last].end + reaction == issued ? duration::max() : issued;
}

}  // namespace

duration middle_of(std::vector<duration>& times) {
  if (times.empty()) return {};
  const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

usual_delays::usual_delays(const precedence& order) : handoff_(order.starts_on.size()) {
  if (!order.by_end.empty())
    reaction_ =
        std::clamp(order.run->makespan - order.end_of(order.by_end.back()), duration{}, 5 * short_delay);
  std::array<std::vector<duration>, command_kind_names.size()> calls;
  std::array<least_delay, command_kind_names.size()> launches;
  std::vector<least_delay> handoffs(handoff_.size());
  for (position turn = 0; turn < order.by_issue.size(); ++turn) {
    const position at = order.by_issue[turn];
    const timeline_entry& entry = order[at];
    if (!runs_on_gpu(entry.kind)) continue;
    const auto kind = static_cast<std::size_t>(entry.kind);
    const duration cleared = std::max(entry.issued, cleared_at(order, at));
    launches[kind].add(entry.start - entry.issued, cleared == entry.issued);
    // A call is over when the next begins, and about when its command starts.
    const duration next = next_issue(order, turn, reaction_);
    const duration call = std::min(next, entry.start) - entry.issued;
    if (call <= short_delay && (next <= entry.start || cleared == entry.issued)) calls[kind].push_back(call);
    for (const position earlier : {order.before[at].input, order.before[at].ahead}) {
      if (earlier == nobody || order[earlier].engine == entry.engine) continue;
      handoffs[entry.engine].add(entry.start - order[earlier].end, cleared == order[earlier].end);
    }
  }
  for (std::size_t kind = 0; kind < calls.size(); ++kind) {
    call_[kind] = std::max(duration{}, middle_of(calls[kind]));
    launch_[kind] = std::max(call_[kind], launches[kind].value());
  }
  std::ranges::transform(handoffs, handoff_.begin(), &least_delay::value);
  patience_ = std::min(short_delay, 3 * std::max(std::ranges::max(launch_), reaction_));
}

}  // namespace dovetail::detail
