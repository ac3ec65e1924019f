#include <algorithm>
#include <set>

#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

/// As opposed to a few counts or indices. Some traces give no sizes.
bool copies_data(const program_step& step) {
  const gpu_operation& copy = *step.traced;
  if (!is_copy(copy.kind)) return false;
  return copy.bytes.count > 0 ? copy.bytes > kibibytes(4) : copy.length() >= std::chrono::microseconds{10};
}

bool is_input(const program_step& step) { return step.what.kind == command_kind::h2d && copies_data(step); }
bool is_readback(const program_step& step) { return step.what.kind == command_kind::d2h; }
bool is_kernel(const program_step& step) { return step.what.kind == command_kind::kernel; }

bool do_most_have(std::span<const program_step> steps, const step_groups& groups,
                  bool (*counts)(const program_step&)) {
  const auto has_one = [&](const std::vector<position>& group) {
    return std::ranges::any_of(group, [&](position at) { return counts(steps[at]); });
  };
  return 2 * std::ranges::count_if(groups, has_one) > std::ssize(groups);
}

/// A program that spreads them over streams already treats them as independent.
bool start_on_one_stream(std::span<const program_step> steps, const step_groups& groups) {
  std::set<stream_id> streams;
  for (const std::vector<position>& group : groups) {
    const auto first = std::ranges::find_if(group, [&](position at) { return is_kernel(steps[at]); });
    if (first != group.end()) streams.insert(steps[*first].stream);
  }
  return streams.size() <= 1;
}

/// Whether a copy of this kind is among the steps, or a kernel that is not one of the `repeated`.
bool has_other_work(std::span<const program_step> steps, const std::set<name_id>& repeated,
                    std::optional<command_kind> copy) {
  return std::ranges::any_of(steps, [&](const program_step& step) {
    return is_kernel(step) ? !repeated.contains(step.traced->name) : step.what.kind == copy;
  });
}

bool has_beginning_and_end(std::span<const program_step> steps, const step_groups& groups) {
  // Where groups differ in length, the last one runs to the end of the trace, and so holds what follows.
  std::set<name_id> repeated;
  for (const std::vector<position>& group : std::span(groups).first(groups.size() - 1)) {
    for (const position at : group) repeated.insert(steps[at].traced->name);
  }
  const bool each_reads_back = do_most_have(steps, groups, is_readback);
  return has_other_work(steps.first(groups.front().front()), repeated, command_kind::h2d) &&
         has_other_work(steps.subspan(groups.back().front()), repeated,
                        each_reads_back ? std::nullopt : std::optional(command_kind::d2h));
}

}  // namespace

repeated_part what_repeats(std::span<const program_step> steps, const step_groups& groups) {
  const bool are_complete = do_most_have(steps, groups, is_input) && do_most_have(steps, groups, is_readback);
  if (are_complete || !start_on_one_stream(steps, groups) || !has_beginning_and_end(steps, groups))
    return repeated_part::iterations;
  return do_most_have(steps, groups, copies_data) ? repeated_part::layers_with_copies : repeated_part::layers;
}

step_groups join_within_graphs(std::span<const program_step> steps, step_groups groups) {
  const auto call_of = [&](const std::vector<position>& group) { return steps[group.front()].traced->call; };
  step_groups joined;
  for (std::vector<position>& group : groups) {
    if (joined.empty() || !call_of(group) || call_of(group) != call_of(joined.back())) {
      joined.push_back(std::move(group));
    } else {
      joined.back().insert(joined.back().end(), group.begin(), group.end());
    }
  }
  for (std::vector<position>& group : joined) std::ranges::sort(group);
  return joined;
}

}  // namespace dovetail::detail
