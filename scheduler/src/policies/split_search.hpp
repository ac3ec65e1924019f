#pragma once

// How `split` cuts a batch, and how the model chooses what the user left open.

#include <optional>
#include <vector>

#include "dovetail/scheduler/planner.hpp"
#include "tiling.hpp"

namespace dovetail::detail {

struct split_request {
  std::optional<std::size_t> chunks;  ///< Unset for the model's choice.
  std::optional<double> cpu_share;    ///< Likewise.
  std::uint32_t threads = 1;
};

/// What one batch leaves to the next about the tasks that can only move whole.
struct offload_balance {
  double credit_us = 0;         ///< One moves once the CPU's share of them has built up to half of it.
  std::vector<duration> given;  ///< To each thread.
};

void split_batch(planner& waiting, const split_request& request, offload_balance& balance);

}  // namespace dovetail::detail
