#include "dovetail/model/internal/arbiter.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace dovetail::detail {
namespace {

constexpr auto is_later = [](const arbiter::claim& one, const arbiter::claim& other) {
  return std::tie(one.ready_at, one.number) > std::tie(other.ready_at, other.number);
};

}  // namespace

arbiter::arbiter(const engine& rules, std::uint32_t history) : rules_(&rules), queues_(rules.queues) {
  for (std::size_t at = 0; at < queues_.size(); ++at) queues_[at].id = static_cast<queue_id>(at);
  // The digits of the history pick a permutation. The engine goes round in a circle, so the first may stay.
  for (std::size_t left = queues_.size(); left > 2 && history > 0;
       history /= static_cast<std::uint32_t>(--left)) {
    const std::size_t at = queues_.size() - left + 1;
    std::swap(queues_[at], queues_[at + history % (left - 1)]);
  }
}

void arbiter::offer(duration ready_at, ticket number, queue_id queue) {
  const claim next{ready_at, number, queue};
  const bool keeps_heap = claims_.empty() || is_later(next, claims_[(claims_.size() - 1) / 2]);
  claims_.emplace_back() = next;
  if (!rules_->takes_turns && !keeps_heap) std::ranges::push_heap(claims_, is_later);
}

const arbiter::claim& arbiter::choose(duration now) {
  chosen_ = 0;
  if (!rules_->takes_turns || claims_.size() == 1) return claims_.front();

  const auto rank = [&](const claim& each) {
    const queue_id turns_away = each.queue - last_served_;
    return std::pair(std::max(each.ready_at, now),
                     turns_away < 0 ? turns_away + std::ssize(queues_) : turns_away);
  };
  auto best = rank(claims_.front());
  for (std::size_t at = 1; at < claims_.size(); ++at) {
    const auto next = rank(claims_[at]);
    was_contested_ |= next.first == best.first;
    if (next < best) std::tie(best, chosen_) = std::pair(next, at);
  }
  return claims_[chosen_];
}

void arbiter::serve() {
  last_served_ = claims_[chosen_].queue;
  if (!rules_->takes_turns && claims_.size() > 1) {
    std::ranges::pop_heap(claims_, is_later);
  } else {
    claims_[chosen_] = claims_.back();
  }
  claims_.pop_back();
}

}  // namespace dovetail::detail
