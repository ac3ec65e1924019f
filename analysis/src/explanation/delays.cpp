#include "explanation/delays.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

/// No delay is longer than its shortest sample. But it counts only if it was once seen with nothing else in
/// the way, since otherwise every sample may be a wait for something else.
class least_delay {
public:
  template <typename IsUnhindered>
  void add(duration sample, IsUnhindered is_unhindered) {
    least_ = std::min(least_, sample);
    if (!is_known_) is_known_ = is_unhindered();
  }
  [[nodiscard]] duration value() const {
    return is_known_ && least_ <= short_delay ? std::max(least_, duration{}) : duration{};
  }

private:
  duration least_ = duration::max();
  bool is_known_ = false;
};

/// Whether this is the later of a command's issue and the last end that it may have waited for.
bool was_cleared_at(const precedence& order, position at, duration time) {
  const duration unblocked = std::max(order[at].issued, order.unblocked(at));
  return unblocked <= time &&
         std::max(unblocked, order.end_of(order.last_ended_on_engine(order[at].start, at))) == time;
}

/// Never, if the host was plainly waiting for an end in between.
duration next_issue(const precedence& order, position at, duration reaction) {
  if (at + 1 == order.size()) return duration::max();
  const duration issued = order[at + 1].issued;
  if (issued == order[at].issued) return issued;
  const position last = order.last_ended(issued - reaction, at + 1);
  return last != nobody && order[last].end + reaction == issued ? duration::max() : issued;
}

}  // namespace

duration delay_samples::median() {
  std::ranges::sort(runs_);
  std::size_t below = 0;
  for (const auto& [time, count] : runs_) {
    below += count;
    if (2 * below >= count_) return std::max(time, duration{});
  }
  return {};
}

usual_delays::usual_delays(const precedence& order) : handoff_(order.run().engines.size()) {
  if (order.size() > 0)
    reaction_ =
        std::clamp(order.run().makespan - order[order.by_end().back()].end, duration{}, 5 * short_delay);
  std::array<delay_samples, command_kind_names.size()> calls;
  std::array<least_delay, command_kind_names.size()> launches;
  std::vector<least_delay> handoffs(handoff_.size());
  for (position at = 0; at < order.size(); ++at) {
    const timeline_entry& entry = order[at];
    if (runs_on_host(entry.kind)) continue;
    const auto kind = static_cast<std::size_t>(entry.kind);
    const auto is_unhindered = [&] {
      return order.end_of(order.input(at)) <= entry.issued && was_cleared_at(order, at, entry.issued);
    };
    // A call is over when the next begins, and about when its command starts.
    const duration next = next_issue(order, at, reaction_);
    const duration call = std::min(next, entry.start) - entry.issued;
    if (call <= short_delay && (next <= entry.start || is_unhindered())) calls[kind].add(call);
    if (!runs_on_gpu(entry.kind)) continue;
    launches[kind].add(entry.start - entry.issued, is_unhindered);
    const auto add_handoff = [&](position earlier) {
      if (earlier == nobody || order[earlier].engine == entry.engine) return;
      const duration end = order[earlier].end;
      handoffs[entry.engine].add(entry.start - end, [&] { return was_cleared_at(order, at, end); });
    };
    add_handoff(order.input(at));
    if (order.ahead(at) != order.input(at)) add_handoff(order.ahead(at));
  }
  for (std::size_t kind = 0; kind < calls.size(); ++kind) {
    call_[kind] = calls[kind].median();
    launch_[kind] = std::max(call_[kind], launches[kind].value());
  }
  std::ranges::transform(handoffs, handoff_.begin(), &least_delay::value);
  patience_ = std::min(short_delay, 3 * std::max(std::ranges::max(launch_), reaction_));
}

}  // namespace dovetail::detail
