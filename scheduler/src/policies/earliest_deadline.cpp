// Works while all deadlines can be met. Fails under overload, where it spends the engines on tasks that are
// late already, and where an urgent task waits for one without a deadline.

#include "policies/built_in.hpp"
#include "policies/list_policy.hpp"

namespace dovetail::detail {
namespace {

class earliest_deadline final : public list_policy {
public:
  using list_policy::list_policy;

private:
  [[nodiscard]] duration urgency(const task& work, const machine& /*target*/) const override {
    return due_time(work);
  }
};

}  // namespace

policy_info earliest_deadline_policy() {
  return {.name = "earliest-deadline",
          .summary = "A free engine takes the task that is due first; those without a deadline go last",
          .parameters = {list_policy::ahead_parameter()},
          .make = [](const arguments& given) { return std::make_unique<earliest_deadline>(given); }};
}

}  // namespace dovetail::detail
