#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "traces/host_time.hpp"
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

/// The driver's handling of page faults sets the pace of migrations.
bool is_limited_by_link(const program_step& step) {
  return is_copy(step.what.kind) && !step.is_host_limited && step.traced->role != operation_role::migration;
}

bool is_hosts_page_fault(const program_step& step) {
  return step.traced->role == operation_role::migration && step.what.kind == command_kind::d2h;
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

}  // namespace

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
    step.unstaging = {};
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
  const auto is_call = [](const program_sync& sync) { return sync.cause == sync_cause::call; };
  std::size_t dropped = 0;
  std::size_t kept = 0;
  bool faults_later = false;  // Before its next sync.
  for (std::size_t at = program.steps.size(); at-- > 0;) {
    program_step& step = program.steps[at];
    faults_later = faults_later || is_hosts_page_fault(step);
    const auto calls = std::ranges::count_if(step.syncs, is_call);
    if (calls > 0 && std::exchange(faults_later, false)) {
      kept += static_cast<std::size_t>(calls);
    } else {
      dropped += step.remove_syncs(is_call);
    }
  }
  if (kept == 0) {
    program.assumptions.push_back(fmt::format("The host needs none of its waits for the GPU ({})", dropped));
  } else {
    program.assumptions.push_back(
        fmt::format("The host keeps the waits after which it touches the GPU's unified memory ({}), and "
                    "needs no others ({})",
                    kept, dropped));
  }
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
  const machine traced = std::exchange(program.target, without_memory_limit(other));
  program.target.host = traced.host;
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
