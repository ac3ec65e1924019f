// Works for tasks of like size on a GPU with an engine for each direction. Fails for mixed tasks, whose order
// it leaves to the file and the driver, and depth-first on a single copy queue, where each readback blocks
// the next input.

#include <unordered_map>

#include "policies/built_in.hpp"
#include "policies/stream_turns.hpp"

namespace dovetail::detail {
namespace {

class in_order final : public policy {
public:
  explicit in_order(const arguments& given)
      : streams_(static_cast<task_id>(given.integer("streams", 1, max_stream + 1))),
        breadth_first_(given.choice("issue", {"depth", "breadth"}) == 1) {}

  void dispatch(dispatch_view& view) override {
    has_several_devices_ = view.target().devices.size() > 1;
    while (const auto first = view.first_ready()) {
      if (breadth_first_) {
        for (const ready_command next : view.ready()) issue(view, next);
      } else {
        issue(view, *first);
      }
    }
  }

private:
  [[gnu::noinline]] task_id number_on_device(const ready_command& next) {
    const auto [found, is_new] = numbers_.try_emplace(next.ref.task);
    if (is_new) found->second = turns_.number_for(*next.owner, next.device);
    const task_id number = found->second;
    if (next.owner->is_graph || next.ref.index + 1 == next.owner->commands.size()) numbers_.erase(found);
    return number;
  }

  void issue(dispatch_view& view, const ready_command& next) {
    const task& work = *next.owner;
    const task_id number = has_several_devices_ && !work.stream ? number_on_device(next) : work.source;
    const task_id in_turn = work.thread.value_or(0) * streams_ + number % streams_;
    const stream_id stream = work.stream.value_or(static_cast<stream_id>(in_turn % (max_stream + 1)));
    view.issue_unwatched(
        next, work.urgent && next.what->kind != command_kind::cpu ? urgent_stream(stream) : stream);
  }

  task_id streams_;
  bool breadth_first_;
  bool has_several_devices_ = false;
  stream_turns turns_;
  std::unordered_map<task_id, task_id> numbers_;  // Of the tasks that are partly issued.
};

}  // namespace

policy_info in_order_policy() {
  return {.name = "in-order",
          .summary = "Plain CUDA: file order, task i on stream i mod streams, or on the task's own stream",
          .parameters = {{"streams", "4", "how many streams"},
                         {"issue", "depth",
                          "depth (task by task) or breadth (one command of each task in turn)"}},
          .make = [](const arguments& given) { return std::make_unique<in_order>(given); }};
}

}  // namespace dovetail::detail
