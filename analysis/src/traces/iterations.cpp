#include "traces/iterations.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace dovetail::detail {
namespace {

/// A stretch of steps that repeats with this period.
struct repetition {
  std::size_t first = 0;
  std::size_t length = 0;
  std::size_t period = 1;

  [[nodiscard]] std::size_t covered() const { return length / period * period; }
};

bool starts_inputs(std::span<const program_step> steps, std::size_t at) {
  return steps[at].what.kind == command_kind::h2d &&
         (at == 0 || steps[at - 1].what.kind != command_kind::h2d);
}

/// A period is a distance at which a stretch comes again. Long stretches rule out chance, and a layer that
/// repeats within an iteration; so do the rarest commands.
std::set<std::size_t> likely_periods(std::span<const program_step> steps) {
  constexpr std::size_t anchors = 8;
  constexpr std::size_t each_gives = 4;
  std::set<std::size_t> periods;
  const auto add_from = [&](std::size_t from, std::size_t width) {
    const auto stretch = steps.subspan(from, std::min(width, steps.size() - from));
    auto rest = steps.begin() + static_cast<std::ptrdiff_t>(from);
    for (std::size_t found = 0; found < each_gives; ++found) {
      rest = std::search(rest + 1, steps.end(), stretch.begin(), stretch.end(), are_alike);
      if (rest == steps.end()) return;
      periods.insert(static_cast<std::size_t>(rest - stretch.begin()));
    }
  };
  for (std::size_t anchor = 0; anchor < anchors; ++anchor) {
    for (const std::size_t width : {1, 16, 256}) add_from(anchor * steps.size() / anchors, width);
  }
  std::vector<std::pair<std::size_t, std::size_t>> by_name;  // How often each comes, and where first.
  for (std::size_t at = 0; at < steps.size(); ++at) {
    by_name.resize(std::max<std::size_t>(by_name.size(), steps[at].traced->name + 1));
    if (auto& [count, first] = by_name[steps[at].traced->name]; count++ == 0) first = at;
  }
  std::erase_if(by_name, [](const auto& entry) { return entry.first < 2; });
  std::ranges::sort(by_name);
  for (const auto& [count, first] : std::span(by_name).first(std::min(anchors, by_name.size())))
    add_from(first, 1);
  return periods;
}

repetition longest_repetition(std::span<const program_step> steps) {
  repetition best;
  for (const std::size_t period : likely_periods(steps)) {
    for (std::size_t first = 0, at = 0; at + period <= steps.size(); ++at) {
      if (at + period < steps.size() && are_alike(steps[at], steps[at + period])) continue;
      const repetition found{first, at - first + period, period};
      if (found.length >= 2 * period && found.length > best.length &&
          has_kind(steps.subspan(first, period), command_kind::kernel))
        best = found;
      first = at + 1;
    }
  }
  return best;
}

/// An iteration begins with its inputs, or else after a sync, where that loses no whole one.
std::vector<position> bounds_of(std::span<const program_step> steps, repetition found) {
  const std::size_t spare = found.length - found.covered();
  const auto merit = [&](std::size_t shift) {
    const std::size_t second = found.first + shift + found.period;
    const bool keeps_all = shift <= spare;
    const bool keeps_two = found.length - shift >= 2 * found.period;
    return std::tuple(keeps_two, starts_inputs(steps, second) && (keeps_all || spare > 0), keeps_all,
                      !steps[second].syncs.empty());
  };
  std::size_t best = 0;
  for (std::size_t shift = 1; shift < found.period; ++shift) best = merit(shift) > merit(best) ? shift : best;
  std::vector<position> bounds;
  for (std::size_t at = found.first + best; at <= found.first + found.length; at += found.period)
    bounds.push_back(static_cast<position>(at));
  return bounds;
}

/// For iterations that differ, as they do when shapes change: the inputs that lead to the most usual first
/// kernel.
std::vector<position> bounds_at_inputs(std::span<const program_step> steps) {
  std::map<name_id, std::vector<position>> by_first_kernel;
  std::vector<position> most;
  position inputs = nobody;
  for (position at = 0; at < steps.size(); ++at) {
    if (inputs == nobody && starts_inputs(steps, at)) inputs = at;
    if (inputs == nobody || steps[at].what.kind != command_kind::kernel) continue;
    by_first_kernel[steps[at].traced->name].push_back(std::exchange(inputs, nobody));
  }
  for (auto& [name, starts] : by_first_kernel) {
    if (starts.size() > std::max<std::size_t>(most.size(), 1)) most = std::move(starts);
  }
  if (!most.empty()) most.push_back(static_cast<position>(steps.size()));
  return most;
}

}  // namespace

step_groups iterations_in_order(std::span<const program_step> steps) {
  const repetition found = longest_repetition(steps);
  const auto repeated = steps.subspan(found.first, found.covered());
  const std::vector<position> even =
      2 * repeated.size() >= steps.size() ? bounds_of(steps, found) : std::vector<position>{};
  const std::vector<position> uneven = bounds_at_inputs(steps);
  const bool is_plain = has_kind(repeated, command_kind::h2d) &&
                        (10 * repeated.size() >= 9 * steps.size() || even.size() >= uneven.size());
  return groups_between(is_plain || uneven.empty() ? even : uneven);
}

}  // namespace dovetail::detail
