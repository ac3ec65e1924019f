#pragma once

#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// The copies of buffers that no schedule can avoid, as times on a link that does nothing else.
struct least_traffic {
  double fetches_us = 0;
  double write_backs_us = 0;
  /// The fetches that a chain of tasks needs up to one of them, and the chain from there on, where that is
  /// longest.
  double along_chain_us = 0;
};

[[nodiscard]] least_traffic least_traffic_of(const workload& resolved, const machine& target);

}  // namespace dovetail::detail
