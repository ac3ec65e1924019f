#include "search/order_moves.hpp"

#include <algorithm>
#include <array>

namespace dovetail::detail {

bool vary_order(candidate& trial, seeded_random& random) {
  constexpr std::size_t nearby = 4;
  const std::size_t from = random.below(trial.order.size());
  auto [first, past_last] = trial.batch_around(from);
  if (past_last - first < 2) return false;
  if (random.one_in(3)) {
    first = std::max(first, from - std::min(from, nearby));
    past_last = std::min(past_last, from + nearby + 1);
  }
  std::size_t to = random.between(first, past_last - 2);
  if (to >= from) ++to;

  const auto low = trial.order.begin() + static_cast<std::ptrdiff_t>(std::min(from, to));
  const auto high = trial.order.begin() + static_cast<std::ptrdiff_t>(std::max(from, to));
  const auto moved = random.one_in(4) ? std::min<std::ptrdiff_t>(high - low, 2 + random.below(2)) : 1;
  if (random.one_in(4)) {
    std::iter_swap(low, high);
  } else {
    std::rotate(low, from < to ? low + moved : high + 1 - moved, high + 1);
  }
  return true;
}

void vary_fetching(candidate& trial, seeded_random& random) {
  trial.borrowed.reset();
  if (random.one_in(2)) trial.fetching.lead = random.log_uniform(0.5, 64);
  if (random.one_in(2)) trial.fetching.patience = random.one_in(3) ? 0 : random.log_uniform(0.05, 4);
}

void vary_dispatch(candidate& trial, seeded_random& random) {
  constexpr auto counts = std::to_array<std::uint32_t>({1, 2, 3, 4, 8, 16, 32});
  trial.borrowed.reset();
  lane_rule& rule = trial.rule;
  if (random.one_in(3)) {
    rule.ahead =
        rule.ahead > 0 && random.one_in(2) ? 0 : static_cast<std::uint32_t>(random.log_uniform(2, 64));
  } else if (random.one_in(4)) {
    rule = {.streams = random.pick(counts), .ahead = rule.ahead};
  } else {
    rule = {.kernel_lanes = random.one_in(3) ? 1 : random.pick(counts), .ahead = rule.ahead};
  }
}

}  // namespace dovetail::detail
