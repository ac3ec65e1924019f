#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dovetail/model/detail/native_clock.hpp"
#include "dovetail/model/detail/slot_pool.hpp"
#include "dovetail/model/internal/arbiter.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/list_pool.hpp"
#include "dovetail/model/internal/program.hpp"
#include "dovetail/model/internal/window.hpp"

namespace dovetail::detail {

/// A command that the simulator has been given.
struct simulated_command {
  enum class phase : std::uint8_t { waiting, running, finished, reported };

  [[no_unique_address]] command_ref ref;
  command_kind kind = command_kind::kernel;
  phase state = phase::waiting;
  bool is_small = false;   ///< A small copy, which takes no engine.
  bool has_waits = false;  ///< For another stream or another engine.
  bool memory_bound = false;
  engine_id engine = 0;  ///< Whose queue it travels in.
  stream_id stream = 0;
  queue_id queue = 0;
  std::uint32_t unmet_conditions = 1;  ///< Its issue, inputs that have not ended, and one ahead yet to start.
  std::int32_t parts = 0;              ///< Of its engine.
  std::int32_t parts_started = 0;
  std::int32_t parts_ended = 0;
  list_pool<ticket>::list dependents;
  ticket behind = no_ticket;  ///< In its hardware queue.
  double contention = 0;      ///< As in its `operation`.
  duration start{};           ///< Until it starts: the earliest that it could.
  duration end{};             ///< Until it ends: its time alone.
};

/// The GPU's and the workers' side of the simulator: commands wait for each other, take engines and end, in
/// the clock's time.
template <typename Clock>
class simulated_engines {
public:
  /// The machine must outlive it. Only a foreign clock needs a source.
  simulated_engines(const machine& target, std::uint32_t history, const clock_source& source);

  [[nodiscard]] window<simulated_command>& commands() { return commands_; }
  /// Those that have finished, until the host takes them out.
  [[nodiscard]] std::vector<ticket>& unreported() { return unreported_; }
  [[nodiscard]] bool was_contested() const;
  void reserve(std::size_t commands);

  // A command is described, ordered after others, and then submitted.
  [[nodiscard]] operation lower(const command& what) const {
    return detail::lower(what, *machine_, engine_of_);
  }
  void describe(simulated_command& op, const operation& what) const;
  void order_after(ticket number, ticket earlier);
  /// The driver takes a queue for idle if its last command ended before `known_until`.
  void submit(ticket number, duration known_until);

  /// Runs until that command has finished, or else up to the limit.
  [[nodiscard]] bool finishes_by(ticket number, duration limit);

  /// Moves to the next moment at which something happens; false if there is none up to the limit.
  bool step(duration limit);

private:
  using phase = simulated_command::phase;

  /// What the clock is timing: a command, or one wave of a kernel's blocks.
  struct activity {
    enum class awaiting : std::uint8_t { start, flow, end };
    ticket owner = 0;
    std::int32_t parts = 0;
    awaiting next = awaiting::end;
  };

  struct engine_state {
    arbiter queues;
    std::int64_t free_parts = 0;
    std::uint32_t rank = 0;
    std::uint32_t running = 0;
    std::uint32_t copying = 0;
    std::optional<duration> last_end;
    duration alarm{};
  };

  void meet_condition(ticket number);
  void grant(engine_id id);
  [[nodiscard]] duration start_of(const simulated_command& op, engine_id id) const;
  void mark_started(simulated_command& op, duration when);
  void begin(clock_tag slot, duration when);
  void begin_flow(clock_tag slot);
  void end(clock_tag slot);
  void add_link_drag(double change);
  void delay_after(const simulated_command& done, simulated_command& waiter) const;

  const machine* machine_;
  engine_table engine_of_;
  Clock clock_;
  std::int64_t link_drag_parts_ = 0;
  std::uint32_t engines_to_choose_ = 0;  // By rank, a bit for each engine that may have a new choice.
  window<simulated_command> commands_;
  list_pool<ticket> dependents_;
  slot_pool<activity> activities_;
  std::vector<engine_state> engines_;
  std::vector<ticket> unreported_;
  std::vector<clock_tag> ended_;
};

extern template class simulated_engines<native_clock>;
extern template class simulated_engines<std::unique_ptr<simulation_clock>>;

}  // namespace dovetail::detail
