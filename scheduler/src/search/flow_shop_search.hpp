#pragma once

// Ordering on the plain three-stage flow shop, where a step costs a thousandth of a simulation's worth.

#include "dovetail/model/internal/seeded_random.hpp"
#include "search/candidate.hpp"
#include "search/search_budget.hpp"

namespace dovetail::detail {

/// Orders each batch's independent pieces afresh, among the positions that they hold. Throws `out_of_time`.
void order_afresh(candidate& trial, const machine& target, const search_budget& budget);

/// Goes on from their order with Ruiz and Stützle's iterated greedy, for about so many insertions of a piece.
/// Gives whether the flow shop's makespan fell. Throws `out_of_time`.
bool improve_order(candidate& trial, const machine& target, std::uint64_t insertions, seeded_random& random,
                   const search_budget& budget);

/// Whether the flow shop alone gives the makespan that the candidate was found to have.
[[nodiscard]] bool is_plain_flow_shop(const candidate& trial, const machine& target);

}  // namespace dovetail::detail
