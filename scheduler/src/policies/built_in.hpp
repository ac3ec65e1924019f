#pragma once

#include "dovetail/scheduler/registry.hpp"

namespace dovetail::detail {

policy_info serial_policy();
policy_info in_order_policy();
policy_info priority_policy();
policy_info reorder_policy();
policy_info split_policy();
policy_info merge_policy();
policy_info heft_policy();
policy_info critical_path_policy();
policy_info shortest_first_policy();
policy_info earliest_deadline_policy();
policy_info clockwork_policy();
policy_info orion_policy();
policy_info dmdas_policy();
policy_info darts_policy();
policy_info steal_policy();
policy_info quick_policy();
policy_info auto_policy();

}  // namespace dovetail::detail
