#pragma once

// For traces whose GPUs, calls and operations do not fit together as they stand.

#include <map>

#include "dovetail/analysis/internal/trace.hpp"

namespace dovetail::detail {

/// A GPU as one process numbers it. Each counts from 0, so the ranks of a job may all call their own "0".
struct process_device {
  std::uint32_t process = 0;
  gpu_number number = 0;

  friend auto operator<=>(process_device, process_device) = default;
};

/// What a trace says of the computer's GPUs. Most say none of it.
struct gpu_inventory {
  std::map<gpu_number, traced_device> cards;     ///< By the computer's own numbers,
  std::map<process_device, gpu_number> card_of;  ///< which these are.
  std::map<process_device, std::int64_t> default_streams;
};

/// Gives each GPU that did any work one number and one entry in `devices`. The processes' own numbers stay
/// if they already tell the GPUs apart.
void number_devices(trace& source, const gpu_inventory& inventory);

/// Older nvprof numbers only launches. Copies get their calls by order, where that leaves no doubt.
void link_unnumbered_copies(trace& source);

/// Sets each device's `clock_lag`. An operation that precedes its call even so loses that call.
void compare_clocks(trace& source);

/// A thread that queried the GPU again and again until a command had ended was waiting. The first query of
/// such a loop becomes a sync that lasts as long as all of them.
void join_polls(trace& source);

}  // namespace dovetail::detail
