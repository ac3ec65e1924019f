// Changes in how a traced program issues its commands: as graphs, ahead of time, or in batches.

#include <algorithm>
#include <numeric>
#include <ranges>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "traces/iterations.hpp"

namespace dovetail::detail {
namespace {

/// The ranges of consecutive steps in which each `goes_on` from the one before, with their first and their
/// end.
template <typename GoesOn>
std::vector<std::pair<position, position>> runs_in(std::span<const program_step> steps, GoesOn goes_on) {
  std::vector<std::pair<position, position>> runs;
  for (position at = 0; at < steps.size(); ++at) {
    if (at > 0 && goes_on(steps[at - 1], steps[at])) {
      runs.back().second = at + 1;
    } else {
      runs.emplace_back(at, at + 1);
    }
  }
  return runs;
}

void drop_host_time(program_step& step) {
  step.host.end = step.host.start;
  step.call.end = step.call.start;
}

/// A launch that loads its module must do so in any case.
bool may_be_captured(const program_step& step, const trace& source) {
  const bool loads =
      step.traced->call && source.loading.within(source.calls[*step.traced->call]) > duration{};
  return !is_copy(step.what.kind) && step.traced->role != operation_role::whole_graph && step.thread == 0 &&
         !loads;
}

/// The host's way from one kernel to the next takes no longer. A longer stretch holds other work, such as an
/// allocation or the loading of a module, which a graph does not save.
duration longest_captured(guess_set view) {
  return std::chrono::microseconds{guess(view, 2'000, 1'000, 600)};
}

/// The calls that lead down to a graph's first kernel and back from its last are captured too. A stretch that
/// is far longer than those between its kernels must hold other work, which stays.
void shorten_way_in_and_out(std::span<program_step> steps, position first, position end, guess_set view) {
  constexpr duration for_replaying = std::chrono::microseconds{7};
  duration between{};
  for (const program_step& step : steps.subspan(first + 1, end - first - 1))
    between += step.host.length() + step.call.length();
  const duration most =
      std::min(longest_captured(view), between / (end - first - 1) * guess(view, 30, 15, 6));
  const auto shorten = [&](interval& stretch, duration least) {
    stretch.end -= std::clamp(stretch.length() - least, duration{}, most);
  };
  shorten(steps[first].host, for_replaying);
  shorten(steps[first].call, {});
  if (end == steps.size()) return;
  shorten(steps[end].syncs.empty() ? steps[end].host : steps[end].syncs.front().host, for_replaying);
}

/// More than a few counts or indices, which may well come of the last readback.
bool is_data_input(const program_step& step) {
  return step.what.kind == command_kind::h2d && step.traced->role == operation_role::plain &&
         step.in_graph == graph_place::none && (step.what.bytes.count == 0 || step.what.bytes > kibibytes(4));
}

bool is_small_copy(const program_step& step) {
  return is_copy(step.what.kind) && step.traced->role == operation_role::plain &&
         step.in_graph == graph_place::none && step.what.bytes.count > 0 && step.what.bytes <= mebibytes(1);
}

}  // namespace

void move_steps(traced_program& program, std::span<const position> places) {
  std::vector<program_step> moved(std::ranges::max(places) + 1);
  for (position at = static_cast<position>(places.size()); at-- > 0;) {
    program_step& step = program.steps[at];
    for (position& awaited : step.waits) awaited = places[awaited];
    for (program_sync& sync : step.syncs) {
      for (position& awaited : sync.awaited) awaited = places[awaited];
    }
    moved[places[at]] = std::move(step);
  }
  program.steps = std::move(moved);
}

void fold_page_faults(traced_program& program) {
  std::vector<position> places;
  position kept = 0;
  for (const program_step& step : program.steps) {
    kept += step.is_within_kernel && step.syncs.empty() ? 0 : 1;
    places.push_back(kept - 1);
  }
  if (kept == places.size()) return;
  program.assumptions.push_back(
      fmt::format("{} migrations stay in the times of the kernels that faulted, and are not drawn",
                  places.size() - kept));
  move_steps(program, places);
}

void launch_as_graphs(traced_program& program, guess_set view) {
  using std::chrono::nanoseconds;
  fold_page_faults(program);
  std::vector<program_step>& steps = program.steps;
  // Where no copy and no sync tells the iterations apart, their repetition must.
  const bool is_one_run = std::ranges::all_of(steps, [&](const program_step& each) {
    return may_be_captured(each, *program.source) && each.syncs.empty();
  });
  std::vector<bool> begins_iteration(steps.size());
  for (const std::vector<position>& group : is_one_run ? iterations_in_order(steps) : step_groups{})
    begins_iteration[group.front()] = group.size() > 1;

  std::size_t graphs = 0;
  std::size_t nodes = 0;
  for (program_step& step : steps)
    step.remove_syncs([](const program_sync& sync) { return sync.cause == sync_cause::full_queue; });
  for (const auto& [first, end] : runs_in(steps, [&](const program_step& last, const program_step& next) {
         return may_be_captured(last, *program.source) && may_be_captured(next, *program.source) &&
                next.syncs.empty() && next.host.length() + next.call.length() <= longest_captured(view) &&
                !begins_iteration[&next - steps.data()] && last.in_graph == graph_place::none &&
                next.in_graph == graph_place::none;
       })) {
    if (end - first < 2) continue;
    ++graphs;
    nodes += end - first;
    shorten_way_in_and_out(steps, first, end, view);
    steps[first].in_graph = graph_place::first;
    for (program_step& step : std::span(steps).subspan(first + 1, end - first - 1)) {
      step.in_graph = graph_place::later;
      drop_host_time(step);
    }
  }
  if (graphs == 0) {
    program.assumptions.emplace_back(
        "No two kernels outside a graph follow each other without a copy or a sync between, so graphs change "
        "nothing");
    return;
  }
  engine& compute = program.target.engines[engine_for(program.target, command_kind::kernel)];
  if (!program.knows_graph_gap)
    compute.graph_gap = guess(view, nanoseconds{50}, nanoseconds{200}, nanoseconds{450});
  program.assumptions.push_back(
      fmt::format("{} kernels are captured beforehand in {} graphs, each from one copy or sync to the next. "
                  "The host's work between "
                  "them goes, and they follow each other after {}",
                  nodes, graphs, pretty(compute.graph_gap)));
}

void prefetch_inputs(traced_program& program) {
  std::vector<program_step>& steps = program.steps;
  auto batches = runs_in(steps, [](const program_step& last, const program_step& next) {
    return is_data_input(last) && is_data_input(next);
  });
  std::erase_if(batches,
                [&](auto run) { return !is_data_input(steps[run.first]) || run.second == steps.size(); });
  if (batches.size() < 2) {
    program.assumptions.emplace_back("Inputs do not come up more than once, so none can be prefetched");
    return;
  }
  const stream_id copy_stream =
      std::min(std::max(std::ranges::max(steps, {}, &program_step::stream).stream, 0) + 1, max_stream);
  std::vector<position> order(steps.size());
  std::iota(order.begin(), order.end(), position{0});
  for (std::size_t number = 0; number < batches.size(); ++number) {
    const auto [first, end] = batches[number];
    // The host no longer waits for an input. What it waited for before it, it still does before the work on
    // it.
    program_step& user = steps[end];
    for (program_step& step : std::span(steps).subspan(first + 1, end - first)) {
      step.remove_syncs([&, first = first](const program_sync& sync) {
        return std::ranges::any_of(sync.awaited, [&](position at) { return at >= first; });
      });
    }
    for (program_step& step : std::span(steps).subspan(first, end - first)) {
      step.stream = copy_stream;
      if (number > 0) std::ranges::move(std::exchange(step.syncs, {}), std::back_inserter(user.syncs));
      if (number > 0) std::ranges::move(std::exchange(step.waits, {}), std::back_inserter(user.waits));
    }
    user.waits.push_back(end - 1);
    if (number == 0) continue;
    // They go in front of the work on the batch before.
    const auto from =
        std::ranges::find(order.begin() + batches[number - 1].first, order.end(), batches[number - 1].second);
    std::rotate(from, order.begin() + first, order.begin() + end);
  }
  std::vector<position> places(steps.size());
  for (position place = 0; place < order.size(); ++place) places[order[place]] = place;
  move_steps(program, places);
  program.assumptions.push_back(
      fmt::format("{} batches of inputs each go up on a stream of their own, while the batch before is "
                  "worked on. They must be known by then, and have buffers of their own",
                  batches.size()));
}

void batch_copies(traced_program& program) {
  std::vector<program_step>& steps = program.steps;
  std::vector<position> places(steps.size());
  std::size_t batches = 0;
  position next = 0;
  for (const auto& [first, end] : runs_in(steps, [](const program_step& last, const program_step& step) {
         return is_small_copy(last) && is_small_copy(step) && step.waits.empty() &&
                last.stream == step.stream && last.what.kind == step.what.kind &&
                last.is_host_limited == step.is_host_limited;
       })) {
    std::fill(places.begin() + first, places.begin() + end, next++);
    if (end - first < 2) continue;
    ++batches;
    command& all = steps[first].what;
    duration apart = all.time;
    for (const program_step& step : std::span(steps).subspan(first + 1, end - first - 1)) {
      all.bytes += step.what.bytes;
      apart += step.what.time;
    }
    all.time = std::min(apart, time_alone(program.target, all));
  }
  const std::size_t copies = steps.size() - next + batches;
  move_steps(program, places);
  program.assumptions.push_back(
      batches == 0
          ? "No two copies of up to 1 MiB follow each other in one stream, so batching changes nothing"
          : fmt::format("{} small copies move as {}, each from memory in one piece. The host's work between "
                        "them goes",
                        copies, batches));
}

}  // namespace dovetail::detail
