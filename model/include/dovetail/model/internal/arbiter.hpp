#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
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

  arbiter(const engine& rules, std::uint32_t history)
      : queues_(rules.queues), takes_turns_(rules.takes_turns), is_order_known_(!rules.queue_order.empty()) {
    for (queue_id id = 0; const std::uint32_t stream : rules.queue_order)
      queues_.at(stream) = {id++, static_cast<stream_id>(stream)};
    if (is_order_known_) return;
    for (std::size_t at = 0; at < queues_.size(); ++at) queues_[at].id = static_cast<queue_id>(at);
    // The digits of the history pick a permutation. The engine goes round in a circle, so the first may stay.
    for (std::size_t left = queues_.size(); left > 2 && history > 0;
         history /= static_cast<std::uint32_t>(--left)) {
      const std::size_t at = queues_.size() - left + 1;
      std::swap(queues_[at], queues_[at + history % (left - 1)]);
    }
  }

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

  /// The command heads its queue, and has nothing left to wait for but the time `ready_at`.
  void offer(duration ready_at, ticket number, queue_id queue) {
    const claim next{ready_at, number, queue};
    const bool keeps_heap =
        takes_turns_ || claims_.empty() || is_later(next, claims_[(claims_.size() - 1) / 2]);
    claims_.emplace_back() = next;
    if (!keeps_heap) std::ranges::push_heap(claims_, is_later);
  }

  [[nodiscard]] bool has_claims() const { return !claims_.empty(); }

  /// The claim to serve now; if none is ready, the one that will be first. There must be one.
  [[nodiscard]] const claim& choose(duration now) {
    if (!takes_turns_) return claims_.front();
    const auto rank = [&](const claim& each) {
      const queue_id turns_away = each.queue - last_served_;
      return std::pair(std::max(each.ready_at, now),
                       turns_away < 0 ? turns_away + std::ssize(queues_) : turns_away);
    };
    chosen_ = 0;
    for (std::size_t at = 1; at < claims_.size(); ++at) {
      const auto best = rank(claims_[chosen_]);
      const auto next = rank(claims_[at]);
      was_contested_ |= next.first == best.first;
      if (next < best) chosen_ = at;
    }
    return claims_[chosen_];
  }

  /// Takes what `choose` last gave.
  void serve() {
    last_served_ = claims_[chosen_].queue;
    if (takes_turns_ || claims_.size() <= 2) {
      claims_[chosen_] = claims_.back();
    } else {
      std::ranges::pop_heap(claims_, is_later);
    }
    claims_.pop_back();
  }

  /// Takes a claim out of its turn.
  void withdraw(ticket number) {
    std::erase_if(claims_, [&](const claim& each) { return each.number == number; });
    if (!takes_turns_) std::ranges::make_heap(claims_, is_later);
  }

  /// Whether another history could have changed a choice.
  [[nodiscard]] bool was_contested() const { return was_contested_ && !is_order_known_; }

private:
  struct hardware_queue {
    queue_id id = 0;
    stream_id user = std::numeric_limits<stream_id>::min();  // None.
    ticket last = no_ticket;
  };

  static constexpr auto is_later = [](const claim& one, const claim& other) {
    return std::tie(one.ready_at, one.number) > std::tie(other.ready_at, other.number);
  };

  std::vector<hardware_queue> queues_;  // The least recently used first.
  std::vector<claim> claims_;           // A heap, unless the engine takes turns.
  std::size_t chosen_ = 0;
  queue_id last_served_ = 0;
  bool takes_turns_;
  bool is_order_known_;
  bool was_contested_ = false;
};

}  // namespace dovetail::detail
