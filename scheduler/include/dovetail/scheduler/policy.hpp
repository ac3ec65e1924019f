#pragma once

#include <cstdint>
#include <optional>

#include "dovetail/scheduler/dispatch_view.hpp"
#include "dovetail/scheduler/planner.hpp"
#include "dovetail/scheduler/staging.hpp"

namespace dovetail {

struct schedule;  // In schedule.hpp.

/// What `policy::search` may choose.
enum class search_scope : std::uint8_t {
  everything,
  /// Only the order and the streams of whole tasks. They will join others under the policy's own `dispatch`,
  /// as in a pipeline.
  order,
  /// The same, and also the pieces: tiles, merged launches and the copies of buffers.
  pieces,
};

/// Decides in what pieces, in what order and where work runs. Every hook is optional.
///
/// A plan is made once and shared by the prediction and every repeat on a GPU, each of which gets a fresh
/// policy. So `dispatch` cannot rely on members that `plan` has set: what it needs must be in the plan
/// itself.
class policy {
public:
  policy() = default;
  policy(const policy&) = delete;
  policy& operator=(const policy&) = delete;
  virtual ~policy() = default;

  /// Called once with the whole workload, before any planning. A policy that compares whole schedules gives
  /// the one that it chose, and `plan` is then not called. By default it gives none. The schedule must not
  /// refer to the arguments, which last only as long as the call.
  virtual std::optional<schedule> search(const workload& resolved, const machine& target, search_scope scope);

  /// Called for each batch of tasks that arrive together. By default they stay as they are.
  virtual void plan(planner& waiting);

  /// Called for each planned batch of a workload with buffers. The tasks that it leaves are committed in the
  /// plan's order. It may be called on a fresh policy, for a planner's `cost`.
  virtual void stage(staging& batch);

  /// Called while a task is committed that needs more room. Gives one of `batch.evictable()`, which is not
  /// empty. By default it gives none, and of the buffers that are idle in time, the one whose next use is
  /// furthest goes.
  virtual std::optional<buffer_id> victim(const staging& batch);

  /// Called whenever work has arrived or finished. By default it issues all that is ready, ahead of time and
  /// in the plan's order, on lanes.
  virtual void dispatch(dispatch_view& view);
};

}  // namespace dovetail
