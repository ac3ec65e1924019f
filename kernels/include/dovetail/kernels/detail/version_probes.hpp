#pragma once

// A few bytes of each buffer, from its first to its last, mark which version it holds. Each kernel and CPU
// command checks them as it starts and as it ends, and then marks what it writes.

#include <cstdint>
#include <vector>

#include "dovetail/kernels/detail/tokens.hpp"

namespace dovetail::detail {

/// What a command does with one byte of a buffer.
struct version_probe {
  std::uint8_t* address = nullptr;
  std::uint8_t mark = 0;  ///< Of the version that it works on. The next version's is 1 more.
  bool checks = false;
  bool accepts_next = false;  ///< Another kernel or tile of its task may have written already.
  bool writes = false;

  [[nodiscard]] DOVETAIL_HOST_DEVICE bool is_wrong() const {
    if (!checks) return false;
    const auto newer_by =
        static_cast<std::uint8_t>(*static_cast<const volatile std::uint8_t*>(address) - mark);
    return newer_by > (accepts_next ? 1 : 0);
  }
  DOVETAIL_HOST_DEVICE void write() const {
    if (writes) *address = static_cast<std::uint8_t>(mark + 1);
  }
};

struct planned_probe {
  version_probe action;  ///< Without its address.
  command_ref ref;       ///< Unset for a probe before or after the run.
  buffer_id buffer = 0;
  stay_id stay = no_stay;  ///< If there is none, it is in the host's copy.
  std::uint64_t offset = 0;
};

struct version_plan {
  std::vector<planned_probe> initial;      ///< To be marked before the run.
  std::vector<planned_probe> of_commands;  ///< In the order of the commands.
  std::vector<planned_probe> results;      ///< To be checked after the run.
};

/// A task without a kernel or a CPU command cannot mark what it writes, so that version goes unchecked.
[[nodiscard]] version_plan plan_version_probes(const workload& planned);

}  // namespace dovetail::detail
