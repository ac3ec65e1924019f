#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

/// Read in the order of issue, a breadth-first program seems to repeat a lone kernel, or a wave over all
/// streams.
step_groups find_iterations(std::span<const program_step> steps) {
  step_groups in_order = iterations_in_order(steps);
  const auto has_copy = [&](const std::vector<position>& group) {
    return std::ranges::any_of(group, [&](position at) { return is_copy(steps[at].what.kind); });
  };
  const auto keeps_to_a_stream = [&](const std::vector<position>& group) {
    return std::ranges::all_of(group,
                               [&](position at) { return steps[at].stream == steps[group.front()].stream; });
  };
  const bool has_copies = std::ranges::any_of(in_order, has_copy);
  if (has_copies && std::ranges::all_of(in_order, keeps_to_a_stream)) return in_order;
  if (step_groups by_stream = iterations_by_stream(steps); !by_stream.empty()) return by_stream;
  if (has_copies) return in_order;
  if (step_groups by_phase = iterations_by_phase(steps); !by_phase.empty()) return by_phase;
  return in_order;
}

/// Sets the program's `iterations`, and says whether any step had to move for that.
bool gather(traced_program& program, const step_groups& groups) {
  std::vector<position> places(program.steps.size());
  std::iota(places.begin(), places.end(), position{0});
  position next = groups.front().front();
  program.iterations = {next};
  for (const std::vector<position>& group : groups) {
    for (const position at : group) places[at] = next++;
    program.iterations.push_back(next);
  }
  if (std::ranges::is_sorted(places)) return false;
  move_steps(program, places);
  return true;
}

/// The host may need a readback to go on with its iteration. Any other sync would only keep iterations apart.
void drop_syncs_between(traced_program& program) {
  const std::vector<position>& bounds = program.iterations;
  std::size_t dropped = 0;
  std::size_t kept = 0;
  for (position at = bounds.front() + 1; at < bounds.back(); ++at) {
    const bool is_needed =
        program.steps[at - 1].what.kind == command_kind::d2h && !std::ranges::binary_search(bounds, at);
    dropped += program.steps[at].remove_syncs(
        [&](const program_sync& sync) { return !is_needed || sync.cause == sync_cause::full_queue; });
    kept += program.steps[at].syncs.size();
  }
  if (dropped + kept == 0) return;
  program.assumptions.push_back(fmt::format(
      "Syncs within them go ({}), unless they follow a readback in mid-iteration ({})", dropped, kept));
}

/// Collectives share the links between GPUs, and every rank must issue them in the same order. Says whether
/// there are any.
bool keep_collectives_in_order(traced_program& program) {
  position last = nobody;
  for (position at = program.iterations.front(); at < program.iterations.back(); ++at) {
    program_step& step = program.steps[at];
    if (step.traced->role != operation_role::collective) continue;
    if (last != nobody && program.steps[last].traced->end <= step.traced->start + clock_slack)
      step.waits.push_back(last);
    last = at;
  }
  return last != nobody;
}

/// All but copies wait for what the layers before them computed, on whichever branch.
void keep_layers_in_order(traced_program& program) {
  const std::vector<position>& bounds = program.iterations;
  std::map<std::uint32_t, position> last_by_branch;
  for (std::size_t layer = 1; layer < bounds.size(); ++layer) {
    const std::map<std::uint32_t, position> earlier = last_by_branch;
    std::set<std::pair<std::uint32_t, position>> awaited;  // With the branch that waits.
    for (position at = bounds[layer - 1]; at < bounds[layer]; ++at) {
      program_step& step = program.steps[at];
      if (is_copy(step.what.kind)) continue;
      for (const auto& [branch, last] : earlier) {
        const bool was_over = program.steps[last].traced->end <= step.traced->start + clock_slack;
        if ((was_over || program.steps[last].stream == step.stream) &&
            awaited.emplace(step.branch, last).second)
          step.waits.push_back(last);
      }
      last_by_branch[step.branch] = at;
    }
  }
}

[[noreturn]] void refuse_iterations(const traced_program& program, std::string_view cause) {
  throw input_error(
      fmt::format("{}: no iterations were found. {}", printable(program.source->origin), cause));
}

}  // namespace

void free_iterations(traced_program& program) {
  fold_page_faults(program);
  const step_groups groups = join_within_graphs(program.steps, find_iterations(program.steps));
  if (groups.empty()) {
    refuse_iterations(program,
                      "They must repeat the same commands in the same order, or each start with an input; "
                      "record at least two");
  }
  if (groups.size() == 1) {
    refuse_iterations(program,
                      "What repeats lies within one launch of a CUDA graph, as a network's layers do; "
                      "record at least two launches");
  }
  const repeated_part repeated = what_repeats(program.steps, groups);
  if (repeated == repeated_part::layers) {
    refuse_iterations(
        program,
        "What repeats has no inputs of its own and lies between other work, as the layers of one "
        "step do; record at least two steps, or a loop without what comes before and after it");
  }
  for (program_step& step : program.steps) {  // An iteration is issued by one thread.
    if (std::exchange(step.thread, 0) > 0) step.what.pageable = false;
  }
  const bool were_interleaved = gather(program, groups);
  const std::vector<position>& bounds = program.iterations;
  std::uint32_t branches = 1;
  for (std::size_t at = 1; at < bounds.size(); ++at)
    branches = std::max(branches, assign_branches(program.steps, bounds[at - 1], bounds[at]));

  const std::size_t inside = bounds.back() - bounds.front();
  std::vector<std::string>& said = program.assumptions;
  said.push_back(fmt::format(
      "The iterations are taken to be independent, which a trace cannot show. There are {}, of {:.4g} "
      "commands on average, from {} on. Each {}, and has buffers of its own",
      groups.size(), static_cast<double>(inside) / static_cast<double>(groups.size()),
      quote(short_name(program.source->names[program.steps[bounds.front()].traced->name])),
      branches == 1 ? "keeps to one stream"
                    : fmt::format("takes up to {} streams for what ran side by side in it", branches)));
  if (repeated == repeated_part::layers_with_copies) {
    keep_layers_in_order(program);
    said.emplace_back(
        "They lie between other work and lack an input or a readback of their own, as the layers of one step "
        "do. So their kernels keep their order, and only their copies may overlap");
  }
  if (keep_collectives_in_order(program))
    said.emplace_back(
        "Collectives that ran one after the other still do, since they share the links between GPUs");
  if (were_interleaved)
    said.emplace_back("They were issued breadth first, and are now issued one after the other");
  if (inside < program.steps.size())
    said.push_back(
        fmt::format("{} commands before and after them keep their order", program.steps.size() - inside));
  drop_syncs_between(program);
  if (!program.knows_duplex_rates && has_kind(program.steps, command_kind::h2d) &&
      has_kind(program.steps, command_kind::d2h)) {
    said.push_back(fmt::format(
        "The trace does not show both directions at once. They are guessed to move {} up and {} down then",
        pretty(program.target.h2d.rate_duplex({})), pretty(program.target.d2h.rate_duplex({}))));
  }
}

}  // namespace dovetail::detail
