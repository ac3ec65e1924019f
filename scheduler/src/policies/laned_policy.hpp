#pragma once

#include <cstdint>
#include <string>

#include "dovetail/scheduler/policy.hpp"

namespace dovetail::detail {

struct lane_rule {
  std::uint32_t kernel_lanes = 1;  ///< Kernels take them in turn.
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
  [[nodiscard]] stream_id stream_for(const dispatch_view& view, const ready_command& next) const;

  lane_rule rule_;
  lookahead fetching_;
};

}  // namespace dovetail::detail
