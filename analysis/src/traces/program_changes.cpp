#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "traces/issuing_thread.hpp"
#include "traces/machine_fit.hpp"

namespace dovetail::detail {
namespace {

constexpr std::string_view kept_pageable_times =
    "Pageable copies keep their times, since the host limits them, unless the link is slower still";

std::string rates_in_words(const traced_program& program) {
  const std::string rates =
      fmt::format("{} up and {} down", pretty(program.target.h2d.alone), pretty(program.target.d2h.alone));
  if (!program.pinned_rate_guess) return rates + ", as far as is known of this link";
  const auto& [card, link] = *program.pinned_rate_guess;
  const std::string basis = card.empty()   ? "it does not name the card"
                            : link.empty() ? fmt::format("the link of this {} is not known", printable(card))
                                           : fmt::format("the {} is made for {}", printable(card), link);
  return fmt::format("{}. That is a guess: the trace has no large pinned copy, and {}", rates, basis);
}

/// Gives what it could not take.
duration shorten(interval& stretch, duration amount) {
  const duration taken = std::min(amount, stretch.length());
  stretch.end -= taken;
  return amount - taken;
}

bool is_pageable(const program_step& step) { return step.traced->memory == host_memory::pageable; }

/// The driver's handling of page faults sets the pace of migrations.
bool is_limited_by_link(const program_step& step) {
  return is_copy(step.what.kind) && !step.is_host_limited && step.traced->role != operation_role::migration;
}

/// The host limits pageable copies, unless the link is slower still.
void keep_pageable_times(traced_program& program, bool may_be_slower) {
  bool has_any = false;
  for (program_step& step : program.steps) {
    if (!step.is_host_limited) continue;
    has_any = true;
    const command pinned{.kind = step.what.kind, .bytes = step.what.bytes};
    if (may_be_slower) step.what.time = std::max(step.what.time, time_alone(program.target, pinned));
  }
  if (has_any && std::ranges::count(program.assumptions, kept_pageable_times) == 0)
    program.assumptions.emplace_back(kept_pageable_times);
}

/// The host's own work is slower after a large pageable copy, probably until it has refilled its caches.
/// Gives the time that this takes out. The figures are fitted to PyTorch programs on H200s; docs/results.md
/// says how well.
duration take_out_cold_caches(traced_program& program, guess_set view) {
  constexpr duration refill_for_a_mebibyte = std::chrono::microseconds{40};
  constexpr duration longest_refill = std::chrono::microseconds{1'500};
  // A long stretch with no events is a loop, which soon warms up, or a wait.
  constexpr duration most_for_an_event = std::chrono::microseconds{60};
  const double part = guess(view, 0.7, 0.55, 0.3);
  duration refill{};
  duration saved{};
  issuing_thread thread(*program.source);
  for (program_step& step : program.steps) {
    thread.move_to(step);
    const auto warm = [&](interval& stretch) {
      const duration allowed = std::max<std::int64_t>(thread.events_within(stretch), 1) * most_for_an_event;
      const duration taken = std::min({from_us(part * to_us(stretch.length())), allowed, refill});
      stretch.end -= taken;
      refill -= taken;
      saved += taken;
    };
    for (program_sync& sync : step.syncs) warm(sync.host);
    warm(step.host);
    if (!is_pageable(step)) {
      warm(step.call);
    } else if (step.is_host_limited) {
      const double staged =
          static_cast<double>(step.what.bytes.count) / static_cast<double>(mebibytes(1).count);
      refill =
          from_us(std::min(to_us(refill) + staged * to_us(refill_for_a_mebibyte), to_us(longest_refill)));
    }
  }
  return saved;
}

}  // namespace

void take_out_profiler(traced_program& program, std::optional<guess_set> view) {
  using std::chrono::nanoseconds;
  const duration per_event =
      view ? guess(*view, nanoseconds{3'000}, nanoseconds{2'000}, nanoseconds{1'000}) : nanoseconds{};
  issuing_thread thread(*program.source);
  duration recorded{};
  std::int64_t events = 0;
  const auto cost_within = [&](interval stretch) {
    const std::int64_t count = thread.events_within(stretch);
    const duration overhead = thread.overhead_within(stretch);
    events += count;
    recorded += overhead;
    // Events that come closer together than the guess show that it is too high.
    const duration most =
        view == guess_set::pessimistic ? (stretch.length() - overhead) / 2 : duration::max();
    return overhead + std::min(count * per_event, most);
  };
  for (program_step& step : program.steps) {
    thread.move_to(step);
    for (program_sync& sync : step.syncs) shorten(sync.host, cost_within(sync.host));
    const duration in_call = cost_within({step.host.end, step.call.end});
    shorten(step.call, in_call + shorten(step.host, cost_within(step.host)));
  }
  if (events == 0 && recorded == duration{}) return;
  program.assumptions.push_back(
      fmt::format("The profiler's own host time is taken out: {} that it recorded, and a guess of {} for "
                  "each of its {} events",
                  pretty(recorded), pretty(per_event), events));
}

void pin_memory(traced_program& program, guess_set view) {
  const duration saved = take_out_cold_caches(program, view);
  std::vector<duration> calls;
  for (const program_step& step : program.steps) {
    if (!is_pageable(step)) calls.push_back(step.call.length());
  }
  const duration usual_call = calls.empty() ? duration{} : median(calls);
  std::size_t pinned = 0;
  std::size_t unknown = 0;
  for (program_step& step : program.steps) {
    step.remove_syncs([](const program_sync& sync) { return sync.cause == sync_cause::pageable_copy; });
    unknown += is_copy(step.what.kind) && step.traced->memory == host_memory::unknown ? 1 : 0;
    if (!is_pageable(step)) continue;
    ++pinned;
    step.what.pageable = step.is_host_limited = false;
    step.what.time =
        time_if_pinned(link_for(program.target, step.what.kind), step.what.bytes, step.what.time);
    step.call.end = std::min(step.call.end, step.call.start + usual_call);
  }
  std::vector<std::string>& said = program.assumptions;
  if (unknown > 0)
    said.push_back(fmt::format(
        "The trace does not say whether {} copies are pageable, so they stay as they are", unknown));
  if (pinned == 0) {
    said.emplace_back("No copy is known to be pageable, so pinning changes nothing");
    return;
  }
  std::erase(said, kept_pageable_times);
  said.push_back(
      fmt::format("{} pageable copies are pinned beforehand, at no cost. Syncs and synchronous calls stay. "
                  "The copies move at {}",
                  pinned, rates_in_words(program)));
  if (saved > longest_pause) {
    said.push_back(
        fmt::format("Large pageable copies slow the host's next work. With them pinned, that work is guessed "
                    "to take {} less in all",
                    pretty(saved)));
  }
}

void drop_syncs(traced_program& program) {
  std::size_t dropped = 0;
  for (program_step& step : program.steps)
    dropped += step.remove_syncs([](const program_sync& sync) { return sync.cause == sync_cause::call; });
  program.assumptions.push_back(fmt::format("The host needs none of its {} waits for the GPU", dropped));
}

void speed_up_kernels(traced_program& program, double factor) {
  duration communicating{};
  duration faulting{};
  for (program_step& step : program.steps) {
    if (step.what.kind != command_kind::kernel) continue;
    step.what.time = step.stalled + from_seconds(to_us(step.what.time - step.stalled) / 1e6 / factor);
    (step.traced->role == operation_role::collective ? communicating : faulting) += step.stalled;
  }
  if (communicating > duration{}) {
    program.assumptions.push_back(fmt::format(
        "Collectives keep their {}, since the links between GPUs and the slowest rank decide that",
        pretty(communicating)));
  }
  if (faulting > duration{}) {
    program.assumptions.push_back(fmt::format(
        "Kernels keep the {} that they are guessed to wait for unified memory", pretty(faulting)));
  }
}

void speed_up_link(traced_program& program, double factor) {
  program.assumptions.push_back(
      fmt::format("The link is {:g} times as fast as {}", factor, rates_in_words(program)));
  for (program_step& step : program.steps) {
    if (!is_limited_by_link(step)) continue;
    const duration latency = std::min(link_for(program.target, step.what.kind).latency, step.what.time);
    step.what.time = latency + from_seconds(to_us(step.what.time - latency) / 1e6 / factor);
  }
  for (link_direction* link : {&program.target.h2d, &program.target.d2h}) {
    link->pageable = link->pageable.value_or(link->alone);
    link->alone.bytes_per_second *= factor;
    if (link->duplex) link->duplex->bytes_per_second *= factor;
  }
  keep_pageable_times(program, factor < 1);
}

void take_link_and_engines(traced_program& program, const machine& other) {
  const machine traced = std::exchange(program.target, other);
  program.target.host = traced.host;
  program.target.memory.reset();
  for (link_direction machine::* const way : {&machine::h2d, &machine::d2h}) {
    link_direction& link = program.target.*way;
    const link_direction& old = traced.*way;
    link.pageable = std::min(link.alone, old.pageable.value_or(old.alone));
    link.staged_up_to = old.staged_up_to;
    link.pageable_call = old.pageable_call;
  }
  program.pinned_rate_guess.reset();
  program.knows_duplex_rates = true;
  std::size_t without_size = 0;
  for (program_step& step : program.steps) {
    if (!is_limited_by_link(step)) continue;
    without_size += step.what.bytes.count == 0 ? 1 : 0;
    if (step.what.bytes.count > 0) step.what.time = time_alone(program.target, step.what);
  }
  program.assumptions.push_back(
      fmt::format("The link and the engines are those of {}. Kernels and the host come from the trace",
                  quote(other.name)));
  if (without_size > 0)
    program.assumptions.push_back(
        fmt::format("{} copies have no size in the trace, so they keep their times", without_size));
  keep_pageable_times(program, true);
}

}  // namespace dovetail::detail
