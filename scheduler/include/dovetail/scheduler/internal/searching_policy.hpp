#pragma once

#include <cstdint>

#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

enum class dispatch_rule : std::uint8_t {
  free,  ///< The schedule may bring any dispatch.
  own,   ///< Its tasks will join others under the chosen policy's own, as in a pipeline.
};

/// A policy that chooses among schedules of the whole workload, in place of planning batch by batch.
class searching_policy {
public:
  searching_policy() = default;
  searching_policy(const searching_policy&) = delete;
  searching_policy& operator=(const searching_policy&) = delete;
  virtual ~searching_policy() = default;

  [[nodiscard]] virtual schedule search(const workload& resolved, const machine& target,
                                        const policy_choice& chosen, dispatch_rule rule) const = 0;
};

[[nodiscard]] schedule make_schedule(const workload& resolved, const machine& target,
                                     const policy_choice& chosen, dispatch_rule rule);

}  // namespace dovetail::detail
