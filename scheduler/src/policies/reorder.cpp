// Works for a batch of unlike tasks, where a good order hides copies behind kernels. Fails to gain on tasks
// that are all alike or arrive one by one, and a single compute lane keeps small kernels from running side
// by side.

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "ordering/depths.hpp"
#include "ordering/methods.hpp"
#include "policies/built_in.hpp"
#include "policies/laned_policy.hpp"

namespace dovetail::detail {
namespace {

class reorder final : public laned_policy {
public:
  explicit reorder(const arguments& given)
      : laned_policy({.kernel_lanes = static_cast<std::uint32_t>(given.integer("lanes", 1, 64))}),
        method_(static_cast<method>(
            given.choice("method", {"batch", "neh", "johnson", "exact", "quick", "none"}))),
        refine_(given.integer("refine", 0, 1'000)) {}

  void plan(planner& waiting) override {
    const std::size_t count = waiting.tasks().size();
    if (count < 2 || method_ == method::none) return;
    if (method_ == method::exact && count > most_for_exact) {
      throw input_error(
          fmt::format("policy \"reorder\": method=exact orders at most {} tasks that arrive together, "
                      "but {} do; use method=neh",
                      most_for_exact, count));
    }
    const auto heuristic = method_ == method::batch     ? order_by_batch
                           : method_ == method::johnson ? order_by_johnson
                           : method_ == method::quick   ? order_by_flow_shop
                                                        : order_by_neh;
    std::vector<task_id> order;
    for (std::vector<job>& group : independent_groups(waiting)) heuristic(waiting, std::move(group), order);

    if (method_ != method::neh && method_ != method::exact) {
      waiting.order(std::move(order));
      return;
    }
    if (waiting.cost(order).makespan < waiting.cost().makespan) waiting.order(std::move(order));
    for (std::int64_t pass = 0; pass < refine_ && count <= most_simulated; ++pass) {
      if (!reinsert_each(waiting)) break;
    }
    if (method_ == method::exact) waiting.order(best_order(waiting));
  }

private:
  enum class method : std::uint8_t { batch, neh, johnson, exact, quick, none };
  method method_;
  std::int64_t refine_;
};

}  // namespace

policy_info reorder_policy() {
  return {
      .name = "reorder",
      .summary = "Chooses the order of whole tasks with the model, and enforces it on lanes",
      .parameters =
          {{"method", "neh",
            fmt::format("batch, neh, johnson, exact (up to {} tasks), quick (neh without "
                        "simulating), or none (file order)",
                        most_for_exact)},
           {"refine", "2",
            "passes in which neh tries each task in every other place; 0 is the published rule"},
           {"lanes", "1",
            "for kernels; with more, each fills the tail of the one before, and small ones run together"}},
      .make = [](const arguments& given) { return std::make_unique<reorder>(given); }};
}

}  // namespace dovetail::detail
