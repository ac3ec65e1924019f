#include "policies/built_in.hpp"

namespace dovetail {

policy_registry built_in_policies() {
  policy_registry registry;
  registry.add(detail::serial_policy());
  registry.add(detail::in_order_policy());
  registry.add(detail::priority_policy());
  registry.add(detail::reorder_policy());
  registry.add(detail::split_policy());
  registry.add(detail::merge_policy());
  registry.add(detail::heft_policy());
  registry.add(detail::critical_path_policy());
  registry.add(detail::shortest_first_policy());
  registry.add(detail::earliest_deadline_policy());
  registry.add(detail::clockwork_policy());
  registry.add(detail::orion_policy());
  registry.add(detail::dmdas_policy());
  registry.add(detail::darts_policy());
  registry.add(detail::steal_policy());
  registry.add(detail::quick_policy());
  registry.add(detail::auto_policy());
  return registry;
}

}  // namespace dovetail
