#pragma once

// Random steps that keep a candidate's pieces.

#include "dovetail/model/internal/seeded_random.hpp"
#include "search/candidate.hpp"

namespace dovetail::detail {

/// Moves a piece or a few neighbours, or swaps two, within their batch. False if it picked one that arrives
/// alone.
bool vary_order(candidate& trial, seeded_random& random);

/// Changes the streams, or how far it issues ahead.
void vary_dispatch(candidate& trial, seeded_random& random);

/// Changes how early buffers are fetched, and with that which of them stay.
void vary_fetching(candidate& trial, seeded_random& random);

}  // namespace dovetail::detail
