#include "dovetail/scheduler/policy.hpp"

#include "dovetail/scheduler/schedule.hpp"

namespace dovetail {

std::optional<schedule> policy::search(const workload& /*resolved*/, const machine& /*target*/,
                                       search_scope /*scope*/) {
  return std::nullopt;
}

void policy::plan(planner& /*waiting*/) {}

void policy::stage(staging& /*batch*/) {}

std::optional<buffer_id> policy::victim(const staging& /*batch*/) { return std::nullopt; }

void policy::dispatch(dispatch_view& view) {
  if (!view.first_ready()) return;
  // Where both directions share a lane, a readback would hold up the next input behind its kernel. So they go
  // last.
  if (engine_for(view.target(), command_kind::h2d) == engine_for(view.target(), command_kind::d2h)) {
    view.issue_on_lanes_while([](const ready_command& next) { return next.what->kind != command_kind::d2h; });
  }
  while (const auto next = view.first_ready()) view.issue(*next, view.lane(*next));
}

}  // namespace dovetail
