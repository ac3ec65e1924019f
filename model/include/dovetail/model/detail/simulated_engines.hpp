#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dovetail/model/detail/native_clock.hpp"
#include "dovetail/model/detail/routed_flows.hpp"
#include "dovetail/model/detail/shared_flows.hpp"
#include "dovetail/model/internal/arbiter.hpp"
#include "dovetail/model/internal/list_pool.hpp"
#include "dovetail/model/internal/program.hpp"
#include "dovetail/model/internal/window.hpp"

namespace dovetail::detail {

/// A ticket of the simulator. No workload has more commands than this holds.
using command_number = std::uint32_t;
inline constexpr command_number no_command = UINT32_MAX;

/// A command that the simulator has been given. Its last members are those of its `operation`.
struct simulated_command {
  enum class phase : std::uint8_t { waiting, running, finished, reported };

  [[no_unique_address]] command_ref ref;
  stream_id stream = 0;
  duration start{};  ///< Until it starts: the earliest that it could.
  duration end{};    ///< Until it ends: its time alone.
  duration call_end{};
  queue_id queue = 0;
  std::uint32_t unmet_conditions = 1;  ///< Its issue, inputs that have not ended, and one ahead yet to start.
  command_number next_in_queue = no_command;    ///< It waits for this one's start.
  command_number first_dependent = no_command;  ///< Most commands have only one, which then needs no list.
  list_pool<command_number>::list other_dependents;
  std::int32_t parts = 0;
  double contention = 0;
  std::uint16_t waves = 1;
  engine_id queue_engine = 0;
  route_id way = 0;
  command_resource resource = command_resource::multiprocessors;
  device_id device = 0;
  device_id card = 0;  ///< The machine's `card_of` that.
  bool sends = false;
  bool takes_no_engine = false;
  bool memory_bound = false;
  bool has_waits = false;  ///< For another stream or another engine.
  bool is_split = false;   ///< Its blocks start at different times.
  bool is_watched = true;
  stream_joint joint = stream_joint::event;
  bool begins_graph = false;
  bool is_within_graph = false;  ///< The host learns of its end with that of the last in its graph.
  phase state = phase::waiting;

  [[nodiscard]] bool is_copy() const { return resource == command_resource::link; }
  [[nodiscard]] bool runs_on_gpu() const { return resource <= command_resource::stream; }
};

/// The GPU's and the workers' side of the simulator: commands wait for each other, take engines and end, in
/// the clock's time.
class simulated_engines {
public:
  /// An empty source stands for the native clock.
  simulated_engines(std::shared_ptr<const machine_graph> graph, std::uint32_t history,
                    const clock_source& source);

  [[nodiscard]] const machine_graph& graph() const { return *graph_; }
  [[nodiscard]] window<simulated_command>& commands() { return commands_; }
  [[nodiscard]] bool was_contested() const;

  // A command is added to `commands`, ordered after others, and then submitted.
  void order_after(command_number number, ticket earlier);
  /// The driver takes a queue for idle if the host could know by the call's end that its last command is
  /// over.
  void submit(command_number number, duration call_end);

  /// Moves to the next moment at which something happens; false if there is none up to the limit.
  bool step(duration limit);
  [[nodiscard]] duration now() const { return now_; }

  /// The earliest time at which the host can know of an end that it has not been told of.
  [[nodiscard]] duration first_known() const { return first_known_; }

  /// Runs until that command has finished, or else up to the limit.
  [[nodiscard]] bool finishes_by(ticket number, duration limit);

  /// Runs until the host can know of an end, or else up to the deadline, and at least up to `host_time`.
  /// Gives the time at which it stopped, which is `host_time` if there was nothing to wait for.
  [[nodiscard]] duration run_until_known(duration deadline, duration host_time);

  /// Marks a command as finished at its `end`.
  void finish(command_number number);

  /// When the host can first know that it has finished.
  [[nodiscard]] duration known_at(const simulated_command& done) const {
    return done.runs_on_gpu() ? done.end + reaction_ : done.end;
  }

  /// Calls `report` with each finished command that the host can know of at this time, and forgets it.
  template <typename Report>
  void take_known(duration host_time, Report report) {
    first_known_ = duration::max();
    auto kept = unreported_.begin();
    for (const command_number number : unreported_) {
      const simulated_command& done = commands_[number];
      if (known_at(done) <= host_time) {
        command_number first = number;
        while (commands_[first].joint == stream_joint::graph) --first;
        for (; first <= number; ++first) {
          commands_[first].state = phase::reported;
          report(first, commands_[first]);
        }
      } else {
        first_known_ = std::min(first_known_, known_at(done));
        *kept++ = number;
      }
    }
    unreported_.erase(kept, unreported_.end());
    ticket first = commands_.first();
    while (first < commands_.past_last() && commands_[first].state == phase::reported) ++first;
    if (first > commands_.first()) commands_.drop_front(first - commands_.first());
  }

private:
  using phase = simulated_command::phase;

  /// What the clock is timing. It fits into a `clock_tag`.
  struct event {
    enum class type : std::uint8_t { end, flow_start, small_copy_start, engine_alarm };

    command_number number = 0;  ///< For an alarm, the engine's number.
    std::int32_t parts = 0;     ///< Of the command, or of one wave of its blocks.
    type what = type::end;

    [[nodiscard]] clock_tag tag() const;
    [[nodiscard]] static event from(clock_tag tag);
  };

  /// A kernel of several waves, or one that did not fit at once. Its blocks are counted in parts of its
  /// engine.
  struct split_kernel {
    arbiter::claim claim;  ///< It keeps its place among the ready commands from wave to wave.
    std::int64_t parts_to_start = 0;
    std::int32_t parts_running = 0;
    bool is_claiming = true;
  };

  struct engine_state {
    engine_node node;
    arbiter queues;
    arbiter urgent_queues{engine{}, 0};  ///< Only for the engine that runs kernels.
    std::int64_t free_parts = 0;
    std::uint32_t running = 0;
    std::uint32_t copying = 0;
    std::optional<duration> last_end;
    queue_id last_queue = 0;
    duration alarm{};
  };

  struct device_state {
    std::uint32_t copying = 0;            ///< On all the engines of its card.
    std::uint32_t engines_to_choose = 0;  ///< By rank, a bit for each that may have a new choice.
  };

  template <typename Use>
  auto on_clock(Use use) {
    if (is_on_plain_clock_) return use(plain_clock_);
    simulation_clock& other = foreign_clock_ ? *foreign_clock_ : routed_clock_.value();
    return use(other);
  }

  void let_choose(const engine_state& unit) {
    devices_[unit.node.device].engines_to_choose |= 1U << unit.node.rank;
    devices_to_choose_ |= std::uint64_t{1} << unit.node.device;
  }

  void set_timer(duration when, event next);
  void meet_condition(command_number number);
  [[nodiscard]] arbiter& queues_of(const simulated_command& op);
  [[nodiscard]] arbiter* next_to_serve(engine_state& unit);
  void grant(engine_state& unit);
  void go_on_with_split_kernels(engine_state& unit);
  [[nodiscard]] bool start_blocks(engine_state& unit, split_kernel& split, duration when);
  [[nodiscard]] bool end_blocks(simulated_command& op, event run);
  [[nodiscard]] std::vector<split_kernel>::iterator find_split(command_number number);
  [[nodiscard]] duration start_of(const simulated_command& op, const engine_state& unit) const;
  void mark_started(simulated_command& op, duration when);
  void begin(const simulated_command& op, event run, duration when, duration length);
  void begin_flow(const simulated_command& op, event run);
  void end(event run);
  void add_link_drag(double change);
  void delay_after(const simulated_command& done, simulated_command& waiter) const;

  std::shared_ptr<const machine_graph> graph_;
  duration reaction_;
  // The last of these three clocks that is set runs.
  native_clock<shared_flows> plain_clock_;
  std::optional<native_clock<routed_flows>> routed_clock_;
  std::shared_ptr<simulation_clock> foreign_clock_;
  bool is_on_plain_clock_ = true;
  duration now_{};
  std::int64_t link_drag_parts_ = 0;
  std::vector<device_state> devices_;
  std::uint64_t devices_to_choose_ = 0;  // A bit for each.
  window<simulated_command> commands_;
  list_pool<command_number> dependents_;
  std::vector<engine_state> engines_;
  std::vector<split_kernel> split_kernels_;
  std::vector<command_number> unreported_;  // Finished, but not yet known to the host.
  duration first_known_ = duration::max();  // Of those.
  std::vector<clock_tag> ended_;
};

}  // namespace dovetail::detail
