#pragma once

// What a run with buffers held on the device, and what it fetched again and why. docs/explaining.md gives the
// rules. A `stay_id` here is a position in the timeline's `residency`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dovetail/analysis/internal/explanation.hpp"

namespace dovetail::detail {

/// The device memory in use from one time until that of the next level.
struct memory_level {
  duration from{};
  byte_count of_buffers;
  byte_count of_tasks;  ///< Their own memory.

  [[nodiscard]] byte_count total() const { return of_buffers + of_tasks; }
  friend bool operator==(const memory_level&, const memory_level&) = default;
};

enum class refetch_cause : std::uint8_t {
  evicted,
  changed_by_cpu,
  changed_elsewhere,  ///< By another device, or by the CPU in a run on several.
  unknown,  ///< It was not evicted, and nothing ran on the CPU. Only a run from another tool has this.
};

inline constexpr std::array<std::string_view, 4> refetch_cause_names{"evicted", "changed_by_cpu",
                                                                     "changed_elsewhere", "unknown"};

constexpr std::string_view name_of(refetch_cause cause) {
  return refetch_cause_names.at(static_cast<std::size_t>(cause));
}

/// A fetch of a buffer that the device has had before.
struct refetch {
  position command = nobody;
  refetch_cause cause = refetch_cause::unknown;
  stay_id into = no_stay;
  /// The stay that the buffer had left. It is `no_stay` if the fetch only renews a part of `into`.
  stay_id left = no_stay;
  duration away{};  ///< From the end of `left` to the start of `into`; 0 if they overlap.
};

struct copy_totals {
  std::size_t count = 0;
  byte_count bytes;
  duration link_time{};  ///< The sum of the copies' lengths.

  friend bool operator==(const copy_totals&, const copy_totals&) = default;
};

/// Of one buffer, or of all.
struct buffer_traffic {
  copy_totals fetches;
  copy_totals write_backs;
  copy_totals refetches;  ///< They are among the `fetches` too.
  std::array<std::size_t, refetch_cause_names.size()> refetches_by_cause{};
  std::size_t evictions = 0;
  /// A position in the account's `refetches`. It means nothing if there are none.
  std::size_t first_refetch = 0;
};

/// Its levels and its capacity are the sums over all devices.
struct memory_account {
  std::optional<byte_count> capacity;    ///< Unset if the machine has no limit, or is not known.
  bool includes_tasks = false;           ///< False if the tasks' own memory is not known.
  std::vector<memory_level> levels;      ///< By time, from 0 on. Neighbours differ, and the last is empty.
  memory_level peak;                     ///< The first of the highest levels.
  std::vector<byte_count> device_peaks;  ///< Each one's own. Empty if there is only one.

  buffer_traffic total;
  std::vector<buffer_traffic> buffers;  ///< By `buffer_id`.
  std::vector<stay_id> next_stay;  ///< For each stay, the next of its buffer on its device, or `no_stay`.
  std::vector<refetch> refetches;  ///< By start.
  /// The buffers that were fetched again, with the one that cost the link most time first.
  std::vector<buffer_id> refetched;
};

/// Takes O(n log n) time for n commands and stays. The context gives the tasks' own memory and the capacity.
[[nodiscard]] memory_account account_for_memory(const timeline& run, explanation_context context = {});

}  // namespace dovetail::detail
