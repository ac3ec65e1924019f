// Algorithms 1 and 2 of Nakagawa, Ino and Hagihara, with each of the machine's copy engines as a bus.
// Works where a strict queue would let a blocked command hold up a ready one. Fails for short commands, since
// an engine idles while the host notices one end and issues the next.

#include <bitset>
#include <deque>

#include "dovetail/model/internal/engines.hpp"
#include "policies/built_in.hpp"
#include "policies/stream_turns.hpp"

namespace dovetail::detail {
namespace {

class priority final : public policy {
public:
  explicit priority(const arguments& given)
      : streams_(static_cast<std::size_t>(given.integer("streams", 1, max_stream + 1))) {}

  void dispatch(dispatch_view& view) override {
    const std::vector<engine>& engines = view.target().engines;
    if (!engine_of_) {
      engine_of_.emplace(view.target());
      devices_.resize(view.target().device_count(), {.active = std::vector<std::size_t>(engines.size() + 1)});
    }
    for (const task_id id : view.arrived()) enqueue(id, *view.pending(id), view.device_of(id));

    using enum command_kind;
    for (const device_id on : device_ids(devices_.size())) {
      for (const command_kind kind : {kernel, memset, d2d, wait, h2d, d2h, cpu, host, sync}) {
        if (!has_seen_.test(static_cast<std::size_t>(kind))) continue;
        const engine_id id = (*engine_of_)(kind);
        const std::size_t slots = id < engines.size() ? engines[id].slots : 1;
        if (view.in_flight_on_engine(id, on) < slots) select(view, on, kind, devices_[on].active[id]);
      }
    }

    // The paper's tasks are independent. Ours may wait for one that is stuck behind them, which then goes
    // first.
    if (view.in_flight() > 0) return;
    if (const auto next = view.first_ready())
      view.issue(*next, static_cast<stream_id>(next->owner->source % streams_));
  }

private:
  struct device_state {
    std::vector<std::deque<task_id>> queues;  ///< By stream.
    std::vector<std::size_t> active;          ///< For each engine, the stream that it served last.
  };

  void enqueue(task_id id, const task& work, device_id on) {
    devices_[on].queues.resize(streams_);
    devices_[on]
        .queues[(devices_.size() > 1 ? turns_.number_for(work, on) : work.source) % streams_]
        .push_back(id);
    for (const command& what : work.commands) has_seen_.set(static_cast<std::size_t>(what.kind));
  }

  /// Issues the first command of this kind that heads the queue of an idle stream, looking from `active` on.
  void select(dispatch_view& view, device_id on, command_kind kind, std::size_t& active) {
    std::vector<std::deque<task_id>>& queues = devices_[on].queues;
    for (std::size_t offset = 0; offset < queues.size(); ++offset) {
      const std::size_t stream = (active + offset) % queues.size();
      std::deque<task_id>& queue = queues[stream];
      while (!queue.empty() && view.pending(queue.front()) == nullptr) queue.pop_front();
      if (queue.empty() || view.in_flight_on_stream(static_cast<stream_id>(stream), on) > 0) continue;
      const auto next = view.ready_in(queue.front());
      if (!next || next->what->kind != kind || !view.inputs_finished(*next)) continue;
      active = stream;
      view.issue(*next, static_cast<stream_id>(stream));
      return;
    }
  }

  std::size_t streams_;
  std::vector<device_state> devices_;
  stream_turns turns_;
  std::optional<engine_table> engine_of_;
  std::bitset<command_kind_names.size()> has_seen_;  // Spares a search for kinds that no task has.
};

}  // namespace

policy_info priority_policy() {
  return {
      .name = "priority",
      .summary = "Nakagawa et al.: out of order at run time, kernel before H2D before D2H",
      .parameters = {{"streams", "2", "how many streams, and so how many tasks are under way on a device"}},
      .make = [](const arguments& given) { return std::make_unique<priority>(given); }};
}

}  // namespace dovetail::detail
