#pragma once

#include "dovetail/analysis/internal/traced_program.hpp"

namespace dovetail::detail {

/// The host's work before a sync that goes joins what follows it. Gives how many went.
template <typename Predicate>
std::size_t remove_syncs(program_step& step, Predicate goes) {
  for (const program_sync& sync : step.syncs) {
    if (goes(sync)) step.host.end += sync.host.length();
  }
  return std::erase_if(step.syncs, goes);
}

}  // namespace dovetail::detail
