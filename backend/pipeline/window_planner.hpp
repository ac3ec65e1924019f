#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "dovetail/scheduler/schedule.hpp"
#include "estimates.hpp"
#include "task_window.hpp"

namespace dovetail::detail {

/// One task of a policy's plan.
struct planned_piece {
  std::vector<std::uint32_t> tasks;  ///< Of the window, rising. There are none if it copies a handle's data.
  double share = 1;                  ///< Of its task, if it is a tile.
  bool is_last_tile = true;
  bool is_fetch = false;
  bool is_tiny = false;  ///< Its kernels take less time than their launches.
  std::optional<stream_id> placed;
  std::optional<device_id> device;
  std::optional<device_id> peer;  ///< That a fetch comes from, if not the host.
  std::vector<std::pair<buffer_id, stay_id>> stays;
  std::vector<std::uint32_t> after;  ///< Earlier pieces. Only a piece of one command lists them.
};

/// What a policy has made of a window, in a form that serves any window like it.
struct window_plan {
  std::vector<planned_piece> pieces;  ///< Each comes behind all that it depends on.
  /// If they are all alike, it serves a window of fewer too, and one of more in turns.
  std::size_t tasks = 0;
  bool is_for_alike_tasks = false;
  bool has_merges = false;
  bool reuses_memory = false;        ///< A stay takes the room of another.
  std::vector<stay_id> first_stays;  ///< By `replica_of`: the stay that it begins in, if any,
  std::vector<bool> is_dropped;      ///< and whether it has left that device by the end.
  std::size_t devices = 1;

  [[nodiscard]] std::size_t replica_of(buffer_id id, device_id on) const { return id * devices + on; }
};

/// Has the policy plan windows, and keeps its plans for windows that come again.
class window_planner {
public:
  /// Both must outlive it.
  window_planner(const policy_choice& chosen, const estimates& known)
      : chosen_(&chosen), estimates_(&known) {}

  /// `buffers` are the window's handles, and `memory` is what it may use on each device. If the policy
  /// throws, the window's tasks fail, and still get a plan. The result holds until the next call.
  [[nodiscard]] const window_plan& plan(const task_window& next, std::vector<buffer> buffers,
                                        byte_count memory);

  /// Whether the policy merged when it last had small tasks.
  [[nodiscard]] bool policy_merges() const { return policy_merges_; }
  [[nodiscard]] std::uint64_t plans_made() const { return plans_made_; }

private:
  using clock = std::chrono::steady_clock;

  struct kept_plan {
    window_plan plan;
    std::uint64_t revision = 0;     ///< Of the estimates, when it was last held against them.
    std::array<double, 2> basis{};  ///< The time of its kernels and the link's rate, when it was made.
    clock::time_point may_renew_at;
  };

  [[nodiscard]] std::array<double, 2> basis_of(const task_window& next) const;
  [[nodiscard]] bool is_stale(kept_plan& kept, const task_window& next) const;

  /// Sets `key_`, and gives whether the tasks are all alike and independent.
  bool make_key(const task_window& next, std::span<const buffer> buffers, std::optional<byte_count> limit);
  [[nodiscard]] window_plan make_plan(const task_window& next, std::vector<buffer> buffers,
                                      std::optional<byte_count> limit, const policy_choice& chosen) const;

  const policy_choice* chosen_;
  const estimates* estimates_;
  std::vector<std::uint64_t> key_;
  std::map<std::vector<std::uint64_t>, kept_plan> kept_;
  std::size_t kept_tasks_ = 0;
  window_plan after_failure_;
  bool policy_merges_ = false;
  std::uint64_t plans_made_ = 0;
};

/// The window's tasks as a policy sees them.
[[nodiscard]] workload workload_of(const task_window& next, std::vector<buffer> buffers,
                                   const estimates& known);

/// Reads a plan of that workload.
[[nodiscard]] window_plan digest(const workload& planned, const task_window& next, const estimates& known);

}  // namespace dovetail::detail
