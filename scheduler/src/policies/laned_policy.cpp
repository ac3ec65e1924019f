#include "policies/laned_policy.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace dovetail::detail {

std::string lane_rule::in_words() const {
  const std::string where = streams > 0        ? fmt::format("on {} plain streams", streams)
                            : kernel_lanes > 1 ? fmt::format("on lanes, {} of them for kernels", kernel_lanes)
                                               : "on lanes";
  return where +
         (ahead > 0 ? fmt::format(", with up to {} commands in flight", ahead) : ", all issued ahead");
}

stream_id laned_policy::stream_for(const dispatch_view& view, const ready_command& next) {
  const task& work = *next.owner;
  if (work.placed || !runs_on_gpu(next.what->kind)) return view.lane(next);
  if (rule_.streams > 0) return static_cast<stream_id>(next.ref.task % rule_.streams);
  if (next.engine != engine_for(view.target(), command_kind::kernel) || is_copy(next.what->kind))
    return view.lane(next);
  // On another lane, a kernel that needs the last one could not start sooner, and would need an event.
  const bool follows_last =
      last_task_ == next.ref.task || std::ranges::count(work.after, last_task_) > 0 ||
      std::ranges::any_of(work.waits, [&](const event_wait& each) { return each.on.task == last_task_; });
  if (next.what->kind != command_kind::kernel || view.in_flight_on_engine(next.engine) == 0) {
    last_turn_ = 0;
  } else if (!follows_last) {
    last_turn_ = (last_turn_ + 1) % rule_.kernel_lanes;
  }
  last_task_ = next.ref.task;
  return last_turn_ == 0 ? view.lane(next)
                         : static_cast<stream_id>(view.target().engines.size() + last_turn_ - 1);
}

void laned_policy::dispatch(dispatch_view& view) {
  if (rule_ == lane_rule{}) {
    policy::dispatch(view);
    return;
  }
  // As in the default dispatch, readbacks go last where they would hold up the next input.
  const bool has_one_bus =
      engine_for(view.target(), command_kind::h2d) == engine_for(view.target(), command_kind::d2h);
  for (task_id from = 0; has_one_bus && rule_.ahead == 0;) {
    const auto next = view.first_ready(from);
    if (!next) break;
    if (next->what->kind == command_kind::d2h) {
      from = next->ref.task + 1;
    } else {
      view.issue(*next, stream_for(view, *next));
    }
  }
  while (rule_.ahead == 0 || view.in_flight() < rule_.ahead) {
    const auto next = view.first_ready();
    if (!next) return;
    view.issue(*next, stream_for(view, *next));
  }
}

}  // namespace dovetail::detail
