#pragma once

// What the simulator says of a traced program, as it is and with changes. docs/traces.md gives the rules.
// Each result refers to the job that it was made from, which must outlive it.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/report_page.hpp"
#include "dovetail/analysis/internal/traced_program.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::experiments {

/// A traced program's run on the simulator.
struct simulated_program {
  std::vector<detail::traced_program> programs;  ///< One for each GPU.
  machine target;
  timeline traced;  ///< The same commands at their traced times, which holds only if nothing was changed.
  std::vector<const detail::gpu_operation*> operations;  ///< By entry of that; null for the host's.
  schedule planned;
  timeline run;

  [[nodiscard]] detail::explanation_context context() const { return {&planned.work, &target}; }

  /// By position in the run: each GPU command's traced size, and a name that no change of the program alters.
  [[nodiscard]] std::map<std::size_t, detail::command_label> labels() const;
};

/// Without a policy, the commands are issued in the traced order.
[[nodiscard]] simulated_program simulate_program(std::vector<detail::traced_program> programs,
                                                 detail::workload_options options = {},
                                                 const std::optional<policy_choice>& policy = std::nullopt);

/// How well the simulated run of an unchanged program repeats its trace.
struct replay_check {
  duration traced{};
  duration simulated{};
  double span_error_percent = 0;
  /// Of commands' times from their calls to their ends; none without host calls.
  std::optional<double> median_error_percent;
  std::optional<duration> median_error;
  duration missing{};  ///< The cost of the finding `missing_work`.

  /// Why the model cannot stand in for this trace, if it cannot.
  [[nodiscard]] std::optional<std::string> misfit(
      std::string_view cause = "so something that it does not show held the GPU up") const;
};

[[nodiscard]] replay_check check_replay(detail::traced_job job, const timeline& run);

struct import_options {
  bool is_independent = false;  ///< Each iteration becomes a task.
  bool gives_sizes = false;     ///< Of copies, and not their traced times.
};

struct imported_trace {
  workload work;  ///< With the fitted machine.
  std::size_t iterations = 0;
  std::vector<std::string> assumptions;
  simulated_program replayed;  ///< In the traced order, whatever the options say of iterations.
  replay_check check;
  std::vector<std::string> distortions;  ///< Why the workload is not to be trusted. Empty if it is.
};

/// Throws `input_error` if iterations are to be independent and there are none.
[[nodiscard]] imported_trace import_trace(detail::traced_job job, import_options options = {});

struct program_changes {
  std::optional<machine> target;  ///< Its link and engines replace the fitted ones.
  std::optional<policy_choice> policy;
  bool pins = false;
  bool drops_syncs = false;
  bool is_independent = false;
  std::optional<std::uint32_t> streams;  ///< The iterations are independent, and take so many in turn.
  std::optional<double> kernel_speed;
  std::optional<double> link_speed;
  bool uses_graphs = false;
  bool prefetches = false;
  bool batches_copies = false;

  /// No change: how long the traced stretch of the program takes without the profiler.
  std::optional<duration> untraced;

  [[nodiscard]] bool has_any() const {
    return target || policy || pins || drops_syncs || is_independent || streams || kernel_speed ||
           link_speed || uses_graphs || prefetches || batches_copies;
  }
};

/// Both of its runs are without the profiler's cost.
struct predicted_change {
  simulated_program as_it_is;
  simulated_program changed;
  workload work;           ///< The changed program, before it was resolved.
  detail::interval range;  ///< Of the changed program's makespan, in which the real one is likely to lie.
  duration bound{};        ///< For any schedule of the changed program.
  duration profiler_cost{};
  replay_check check;
  std::vector<std::string> distortions;  ///< Why the answer is not to be trusted. Empty if it is.

  [[nodiscard]] double speedup() const {
    return to_us(as_it_is.run.makespan) / to_us(std::max(changed.run.makespan, duration{1}));
  }
};

/// Throws `input_error` if iterations are to be independent and there are none.
[[nodiscard]] predicted_change predict_change(detail::traced_job job, const program_changes& wanted);

/// A usual change of a program, and how to make it.
struct cure {
  std::string_view option;     ///< Of `dovetail whatif`.
  std::string_view condition;  ///< That a trace cannot show; empty if there is none.
  std::string_view in_pytorch;
  std::string_view in_cuda;
  void (*apply)(program_changes&) = nullptr;
};

struct tried_cures {
  std::vector<const cure*> cures;
  predicted_change answer;

  [[nodiscard]] program_changes changes() const;
};

/// Each cure that the trace allows, by itself, and the fewest together that gain about the most. The fastest
/// comes first, and those that cannot be trusted come last.
[[nodiscard]] std::vector<tried_cures> try_cures(detail::traced_job job, std::optional<duration> untraced);

/// Only the changed program's run, under the usual guesses.
[[nodiscard]] duration predict_makespan(detail::traced_job job, const program_changes& wanted);

}  // namespace dovetail::experiments
