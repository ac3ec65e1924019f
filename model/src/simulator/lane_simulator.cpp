#include "dovetail/model/internal/lane_simulator.hpp"

#include <algorithm>
#include <utility>

namespace dovetail::detail {
namespace {

constexpr std::array lane_kinds{command_kind::h2d, command_kind::kernel, command_kind::d2h};
constexpr operation_id no_operation = UINT32_MAX;

// In place of an operation's end.
constexpr duration not_issued = duration::min();
constexpr duration not_ended = duration::max();

}  // namespace

lane_simulator::lane_simulator(const workload& planned, const machine_graph& graph)
    : costs_(&graph.parameters->host), program_(planned, graph), flows_(graph.resources.copy_draw) {}

std::optional<lane_simulator> lane_simulator::of(const workload& planned, const machine_graph& graph) {
  if (!graph.parameters->is_plain()) return std::nullopt;
  std::array<engine_id, lane_count> engines{};
  std::ranges::transform(lane_kinds, engines.begin(), graph.engine_of);
  if (engines[0] == engines[1] || engines[0] == engines[2] || engines[1] == engines[2]) return std::nullopt;
  byte_count memory;
  for (const task& each : planned.tasks) {
    if (each.arrival > duration{} || each.placed || each.is_graph || each.thread || each.is_rejected)
      return std::nullopt;
    memory += memory_of(each);
  }
  if (memory > graph.parameters->memory.value_or(memory)) return std::nullopt;

  lane_simulator made(planned, graph);
  for (std::size_t at = 0; at < lane_count; ++at) {
    const engine_node& node = graph.engines[engines.at(at)];
    const auto pauses = [&](bool has_waits) {
      return std::array{node.pause(false, has_waits, false), node.pause(false, has_waits, true)};
    };
    made.lanes_.at(at) = {.after_call = node.rules->start,
                          .after_own = node.handoff(false, false),
                          .after_other = node.handoff(true, true),
                          .busy_after_call = node.rules->start + node.rules->busy_start,
                          .busy_handoff = node.rules->busy_handoff,
                          .pauses = {pauses(false), pauses(true)}};
  }
  made.operations_.reserve(made.program_.size());
  for (operation_id id = 0; id < made.program_.size(); ++id) {
    const operation& each = made.program_[id];
    const auto own = static_cast<std::uint8_t>(std::ranges::find(engines, each.engine) - engines.begin());
    if (own == lane_count || each.takes_no_engine || each.waves > 1 || each.wait != host_wait::nothing)
      return std::nullopt;
    const auto is_awaited = [&](engine_id other) {
      const auto is_on_it = [&](operation_id input) { return made.program_[input].engine == other; };
      return other != each.engine && std::ranges::any_of(made.program_.inputs_of(id), is_on_it);
    };
    const std::int64_t waits = std::ranges::count_if(engines, is_awaited);
    const duration latency = each.is_copy() ? graph.latency_of(each.way) : duration{};
    // The whole simulator multiplies and divides a kernel's demand by its parts, which rounds.
    const double contention = each.is_copy() ? each.contention : each.contention * each.parts / each.parts;
    made.operations_.push_back({.host_time = each.call + made.costs_->record + made.costs_->wait * waits,
                                .alone = each.alone,
                                .latency = latency,
                                .contention = each.alone > latency ? contention : 0,
                                .lane = own,
                                .way = each.way,
                                .is_copy = each.is_copy(),
                                .has_waits = waits > 0});
  }
  return made;
}

bool lane_simulator::issue_all(std::span<const task_id> order) {
  for (lane_operation& each : operations_) each.end = not_issued;
  std::array<operation_id*, lane_count> tails{&lanes_[0].head, &lanes_[1].head, &lanes_[2].head};
  duration host_time = costs_->first_call;
  for (const task_id task : order) {
    for (const operation_id id : program_.chain_of(task)) {
      for (const operation_id input : program_.inputs_of(id)) {
        if (operations_[input].end == not_issued) return false;
      }
      lane_operation& next = operations_[id];
      next.end = not_ended;
      next.earliest = host_time += next.host_time;
      *std::exchange(tails[next.lane], &next.next_in_lane) = id;
    }
  }
  for (operation_id* tail : tails) *tail = no_operation;
  outcome_ = {.makespan = host_time};
  return true;
}

void lane_simulator::try_to_unblock(lane& own) {
  if (own.head == no_operation) {
    own.state = phase::drained;
    return;
  }
  const lane_operation& next = operations_[own.head];
  duration ready = std::max(next.earliest + own.after_call, own.last_end + own.after_own);
  for (const operation_id id : program_.inputs_of(own.head)) {
    const lane_operation& input = operations_[id];
    if (input.end == not_ended) return;
    if (input.lane != next.lane) ready = std::max(ready, input.end + own.after_other);
  }
  own.state = phase::ready;
  own.due = ready;
}

void lane_simulator::start(lane& own) {
  const lane_operation& next = operations_[own.head];
  const bool is_link_busy = copies_running_ > 0;
  const duration earliest =
      is_link_busy ? std::max(now_, next.earliest + own.busy_after_call) + own.busy_handoff : now_;
  const duration when =
      std::max(earliest, own.last_end + own.pauses[next.has_waits ? 1 : 0][is_link_busy ? 1 : 0]);
  if (next.is_copy) ++copies_running_;
  if (next.contention == 0) {
    own.state = phase::running;
    own.due = when + next.alone;
  } else if (when + next.latency > now_) {
    own.state = phase::in_latency;
    own.due = when + next.latency;
  } else {
    start_flow(own);
  }
}

void lane_simulator::start_flow(lane& own) {
  const lane_operation& next = operations_[own.head];
  own.state = phase::running;
  own.due = duration::max();
  if (next.is_copy) {
    flows_.start(transfer{next.lane, next.way, next.alone - next.latency, next.contention}, now_);
  } else {
    flows_.start(traffic{next.lane, next.alone, next.contention}, now_);
  }
}

void lane_simulator::finish(lane& own) {
  lane_operation& done = operations_[own.head];
  done.end = own.last_end = now_;
  if (done.is_copy) --copies_running_;
  own.head = done.next_in_lane;
  own.state = phase::blocked;
  own.due = duration::max();
  outcome_.sum_of_ends_us += to_us(now_);
  outcome_.makespan = std::max(outcome_.makespan, now_ + costs_->reaction) + costs_->poll;
}

[[gnu::flatten]] std::optional<lane_simulator::outcome> lane_simulator::run(std::span<const task_id> order) {
  if (!issue_all(order)) return std::nullopt;
  for (lane& each : lanes_) {
    each.last_end = duration::min() / 2;
    each.state = phase::blocked;
    try_to_unblock(each);
  }
  for (;;) {
    now_ = std::min(std::min(lanes_[0].due, lanes_[1].due), std::min(lanes_[2].due, flows_.next_end()));
    if (now_ == duration::max()) return outcome_;
    // As in `simulator`, engines choose only when all that ended at this moment has been taken in.
    bool has_ended = flows_.next_end() == now_;
    if (has_ended) flows_.end_next([&](clock_tag name) { finish(lanes_[name]); });
#pragma GCC unroll 3
    for (lane& each : lanes_) {
      if (each.due != now_) continue;
      if (each.state == phase::in_latency) {
        start_flow(each);
      } else if (each.state == phase::running) {
        finish(each);
        has_ended = true;
      }
    }
#pragma GCC unroll 3
    for (lane& each : lanes_) {
      if (has_ended && each.state == phase::blocked) try_to_unblock(each);
      if (each.due == now_) start(each);
    }
  }
}

}  // namespace dovetail::detail
