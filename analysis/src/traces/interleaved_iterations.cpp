#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

using streams_by_likeness = std::map<step_likeness, std::set<stream_id>>;

/// Those of the kernel that runs on the most.
std::set<stream_id> twin_streams(const streams_by_likeness& users) {
  std::set<stream_id> most;
  for (const auto& [likeness, streams] : users) {
    if (likeness.first == command_kind::kernel && streams.size() > most.size()) most = streams;
  }
  return most;
}

/// Into iterations that leave none of its steps out.
step_groups split_stream(std::span<const program_step> steps, const std::vector<position>& stream) {
  std::vector<program_step> own;
  own.reserve(stream.size());
  for (const position at : stream) own.push_back({.traced = steps[at].traced, .what = steps[at].what});
  const auto covers_all = [&](const step_groups& groups) {
    return !groups.empty() && groups.front().front() == 0 && groups.back().back() + 1 == own.size();
  };
  step_groups groups = iterations_in_order(own);
  if (!covers_all(groups)) groups = iterations_by_phase(own);
  if (!covers_all(groups)) return {stream};
  for (std::vector<position>& group : groups) {
    for (position& at : group) at = stream[at];
  }
  return groups;
}

/// Consecutive runs of like steps, whose lengths have a common factor.
struct phase_stretch {
  std::vector<position> bounds;
  position width = 0;
  position fewest_kernels = nobody;  ///< In one run.

  [[nodiscard]] position length() const { return bounds.empty() ? 0 : bounds.back() - bounds.front(); }
};

phase_stretch phases_from(std::span<const program_step> steps, position first) {
  phase_stretch found{{first}};
  for (position at = first; at < steps.size();) {
    position end = at + 1;
    while (end < steps.size() && are_alike(steps[at], steps[end])) ++end;
    const position width = std::gcd(found.width, end - at);
    if (width < 2) break;
    found.width = width;
    if (steps[at].what.kind == command_kind::kernel)
      found.fewest_kernels = std::min(found.fewest_kernels, end - at);
    found.bounds.push_back(end);
    at = end;
  }
  return found;
}

}  // namespace

step_groups groups_between(std::span<const position> bounds) {
  step_groups groups;
  for (std::size_t at = 1; at < bounds.size(); ++at) {
    std::vector<position>& group = groups.emplace_back(bounds[at] - bounds[at - 1]);
    std::iota(group.begin(), group.end(), bounds[at - 1]);
  }
  return groups;
}

step_groups iterations_by_stream(std::span<const program_step> steps) {
  streams_by_likeness users;
  for (const program_step& step : steps) users[likeness_of(step)].insert(step.stream);
  const std::set<stream_id> twins = twin_streams(users);
  std::erase_if(users, [&](const auto& entry) { return !std::ranges::includes(entry.second, twins); });
  if (twins.size() < 2 ||
      std::ranges::none_of(users, [](const auto& entry) { return is_copy(entry.first.first); }))
    return {};

  std::map<stream_id, std::vector<position>> streams;
  position last = nobody;
  for (position at = 0; at < steps.size(); ++at) {
    if (!twins.contains(steps[at].stream) || !users.contains(likeness_of(steps[at]))) continue;
    if (last != nobody && last + 1 != at) return {};  // What lies between may join the streams.
    streams[steps[at].stream].push_back(at);
    last = at;
  }
  step_groups groups;
  for (const auto& [stream, own] : streams)
    std::ranges::move(split_stream(steps, own), std::back_inserter(groups));
  std::ranges::sort(groups);
  return groups;
}

step_groups iterations_by_phase(std::span<const program_step> steps) {
  phase_stretch best;
  for (position at = 0; at < steps.size();) {
    phase_stretch found = steps[at].what.kind == command_kind::h2d ? phases_from(steps, at) : phase_stretch{};
    at += std::max<position>(found.length(), 1);
    // Two inputs and then one kernel a hundred times are not two iterations.
    if (found.fewest_kernels == found.width && found.length() > best.length()) best = std::move(found);
  }
  if (best.length() < (steps.size() + 1) / 2) return {};
  step_groups groups(best.width);
  for (const std::vector<position>& phase : groups_between(best.bounds)) {
    for (std::size_t at = 0; at < phase.size(); ++at)
      groups[at * best.width / phase.size()].push_back(phase[at]);
  }
  return groups;
}

}  // namespace dovetail::detail
