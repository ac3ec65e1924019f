#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "dovetail/model/device.hpp"
#include "dovetail/model/machine.hpp"

namespace dovetail::detail {

inline constexpr ticket no_ticket = std::numeric_limits<ticket>::max();

/// One of an engine's hardware queues, or a stream where the engine has a queue for each.
using queue_id = std::int32_t;

/// Which streams get which queues depends on what the driver did before the run. Each value from 0 up to this
/// stands for one such history; for an engine with four queues, these are all that differ.
inline constexpr std::uint32_t histories = 6;

/// An engine's hardware queues, and its choice among the commands that head them.
class arbiter {
public:
  struct claim {
    duration ready_at{};
    ticket number = 0;
    queue_id queue = 0;
  };

  struct place {
    queue_id queue = 0;
    ticket ahead = no_ticket;
  };

  /// The rules must outlive it.
  arbiter(const engine& rules, std::uint32_t history);

  /// A stream keeps its queue until another takes that. Then it gets the one that has gone unused longest,
  /// among the idle ones if there are any. `has_ended` is asked about tickets.
  template <typename HasEnded>
  [[nodiscard]] place join(stream_id stream, ticket number, HasEnded has_ended) {
    if (queues_.empty()) return {.queue = stream};
    auto chosen = std::ranges::find(queues_, stream, &hardware_queue::user);
    if (chosen == queues_.end() && queues_.size() > 1)
      chosen = std::ranges::find_if(queues_, has_ended, &hardware_queue::last);
    if (chosen == queues_.end()) chosen = queues_.begin();
    const place found{chosen->id, chosen->last};
    std::shift_left(chosen, queues_.end(), 1);
    queues_.back() = {found.queue, stream, number};
    return found;
  }

  void offer(duration ready_at, ticket number, queue_id queue);
  [[nodiscard]] bool has_claims() const { return !claims_.empty(); }

  /// The claim to serve now; if none is ready, the one that will be first. There must be one.
  [[nodiscard]] const claim& choose(duration now);

  /// Takes what `choose` last gave.
  void serve();

  [[nodiscard]] queue_id last_served() const { return last_served_; }

  /// Whether another history could have changed a choice.
  [[nodiscard]] bool was_contested() const { return was_contested_; }

private:
  struct hardware_queue {
    queue_id id = 0;
    stream_id user = default_stream - 1;
    ticket last = no_ticket;
  };

  const engine* rules_;
  std::vector<hardware_queue> queues_;  // The least recently used first.
  std::vector<claim> claims_;           // A heap, unless the engine takes turns.
  std::size_t chosen_ = 0;
  queue_id last_served_ = 0;
  bool was_contested_ = false;
};

}  // namespace dovetail::detail
