#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dovetail/scheduler/policy.hpp"

namespace dovetail::detail {

struct lane_rule {
  std::uint32_t kernel_lanes = 1;  ///< Kernels take them in turn, unless one needs the last.
  std::uint32_t streams = 0;       ///< If not 0, whole tasks take this many plain streams in turn instead.
  std::uint32_t ahead = 0;         ///< If not 0, the most commands in flight.

  [[nodiscard]] std::string in_words() const;
  friend bool operator==(lane_rule, lane_rule) = default;
};

/// Issues in the plan's order.
class laned_policy : public policy {
public:
  explicit laned_policy(lane_rule rule, lookahead fetching = {}) : rule_(rule), fetching_(fetching) {}

  void stage(staging& batch) override { batch.look_ahead(fetching_); }
  void dispatch(dispatch_view& view) override;

private:
  [[nodiscard]] stream_id stream_for(const dispatch_view& view, const ready_command& next);

  lane_rule rule_;
  lookahead fetching_;
  std::optional<task_id> last_task_;  // Of the compute engine's last command,
  task_id last_turn_ = 0;             // and its lane among those for kernels.
};

}  // namespace dovetail::detail
