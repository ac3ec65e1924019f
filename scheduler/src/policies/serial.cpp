// Works as the baseline that every gain is measured from. Fails wherever anything could overlap.

#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class serial final : public policy {
public:
  void dispatch(dispatch_view& view) override {
    while (const auto next = view.first_ready()) {
      // One stream keeps GPU commands apart by itself. The others must wait for quiet, and be waited for.
      const bool queues_up = runs_on_gpu(next->what->kind) && view.in_flight() == view.in_flight_on_stream(0);
      if (!queues_up && view.in_flight() > 0) return;
      view.issue(*next, 0);
    }
  }
};

}  // namespace

policy_info serial_policy() {
  return {.name = "serial", .summary = "One command at a time on each device", .make = [](const arguments&) {
            return std::make_unique<serial>();
          }};
}

}  // namespace dovetail::detail
