#pragma once

#include <string>
#include <vector>

#include "dovetail/scheduler/registry.hpp"
#include "experiments/src/workbench/random_work.hpp"

namespace dovetail::test {

using experiments::random_machine;
using experiments::random_workload;

/// Every registered policy as it comes, and the built-in ones' other modes.
inline std::vector<std::string> policies_under_contract() {
  std::vector<std::string> specs{"in-order:streams=1",
                                 "in-order:streams=3,issue=breadth",
                                 "priority:streams=1",
                                 "priority:streams=5",
                                 "reorder:method=batch",
                                 "reorder:method=johnson",
                                 "reorder:method=exact",
                                 "split:chunks=3,way=2",
                                 "split:chunks=7,cpu=0.4",
                                 "split:way=4,threads=3",
                                 "split:chunks=2,cpu=1,threads=2",
                                 "merge:jobs=2",
                                 "heft:threads=1,ahead=2",
                                 "shortest-first:ahead=1",
                                 "reorder:lanes=3",
                                 "auto:choose=order,budget=40evals",
                                 "merge:jobs=9,priorities=mixed"};
  const policy_registry registry = built_in_policies();
  for (const policy_info& each : registry.all())
    specs.push_back(each.name == "auto" ? "auto:budget=150evals" : each.name);
  return specs;
}

}  // namespace dovetail::test
