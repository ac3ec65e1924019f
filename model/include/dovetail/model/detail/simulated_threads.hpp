#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "dovetail/model/detail/simulated_engines.hpp"
#include "dovetail/model/internal/call_order.hpp"

namespace dovetail::detail {

/// The threads that issue commands side by side, in a workload that has several. Unlike the simulator's own
/// host, they move in step with the engines, since each may wait for an end while the others go on.
class simulated_threads {
public:
  /// A call for a command that the engines hold already, ordered after all that it waits for.
  struct call {
    command_number number = 0;
    duration cost{};
    duration handed_over{};
    host_wait wait = host_wait::nothing;
    ticket last_on_stream = no_ticket;  ///< For a sync of a stream.
    std::vector<thread_call> earlier;
  };

  [[nodiscard]] bool is_unused() const { return threads_.empty(); }

  void add(call next, const request& source);

  /// As the engines' function of that name, while the threads make their calls.
  [[nodiscard]] duration run_until_known(simulated_engines& engines, duration deadline, duration host_time);

  /// When the command's call began, if a thread made it. It can be asked only once.
  [[nodiscard]] std::optional<duration> take_issue_time(command_number number);

private:
  enum class activity : std::uint8_t { idle, syncing, calling, held_by_copy, returning };

  struct thread {
    std::deque<call> calls;  ///< The first is under way, unless the thread is idle.
    activity doing = activity::idle;
    duration until{};                ///< The end of what it does, as far as that is known.
    std::vector<ticket> awaited;     ///< While it is syncing or held.
    std::vector<engine_id> resumed;  ///< The engines for which it has made a call since its last pause.
  };

  [[nodiscard]] bool has_returned(thread_call other) const;
  [[nodiscard]] duration call_time(thread& own, const simulated_command& op, const host_costs& costs) const;
  void begin_call(thread& own, simulated_engines& engines);
  static void await_ends(thread& own, simulated_engines& engines);
  [[nodiscard]] thread* next_to_end_a_call(simulated_engines& engines);
  void end_call(thread& own, simulated_engines& engines);

  call_order order_;
  std::vector<thread> threads_;
  std::map<command_number, duration> issue_times_;
  duration now_{};
};

}  // namespace dovetail::detail
