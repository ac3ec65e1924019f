#include <algorithm>
#include <array>
#include <vector>

#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

/// As many as a GPU has hardware queues at most.
constexpr std::size_t most_branches = 32;

struct branch_so_far {
  std::vector<position> steps;
  std::array<std::size_t, most_branches> follows{};  ///< How many steps of each other branch it comes after.
};

/// How many of a branch's steps must be over before this one starts.
std::size_t steps_before(std::span<const program_step> all, const branch_so_far& branch,
                         const program_step& step) {
  auto end = std::ranges::partition_point(
      branch.steps, [&](position at) { return all[at].traced->end <= step.traced->start + clock_slack; });
  if (all[branch.steps.back()].stream == step.stream) end = branch.steps.end();
  for (const position awaited : step.waits) {
    const auto found = std::ranges::lower_bound(branch.steps, awaited);
    if (found != branch.steps.end() && *found == awaited) end = std::max(end, found + 1);
  }
  return static_cast<std::size_t>(end - branch.steps.begin());
}

/// One that is over, and at best on the step's own stream; or else the number of a new one.
std::size_t branch_for(std::span<const program_step> all, std::span<const branch_so_far> branches,
                       std::span<const std::size_t> before, const program_step& step) {
  std::size_t chosen = branches.size();
  for (std::size_t at = branches.size(); at-- > 0;) {
    if (all[branches[at].steps.back()].stream == step.stream) return at;
    if (before[at] == branches[at].steps.size()) chosen = at;
  }
  return std::min(chosen, most_branches - 1);
}

}  // namespace

std::uint32_t assign_branches(std::span<program_step> steps, position first, position last) {
  std::vector<branch_so_far> branches;
  std::vector<std::size_t> before;
  for (position at = first; at < last; ++at) {
    program_step& step = steps[at];
    before.clear();
    for (const branch_so_far& each : branches) before.push_back(steps_before(steps, each, step));
    step.branch = static_cast<std::uint32_t>(branch_for(steps, branches, before, step));
    if (step.branch == branches.size()) branches.emplace_back();
    branch_so_far& own = branches[step.branch];
    step.waits.clear();
    for (std::size_t other = 0; other < before.size(); ++other) {
      if (other == step.branch || before[other] <= own.follows.at(other)) continue;
      own.follows.at(other) = before[other];
      step.waits.push_back(branches[other].steps[before[other] - 1]);
    }
    own.steps.push_back(at);
  }
  return static_cast<std::uint32_t>(branches.size());
}

}  // namespace dovetail::detail
