#pragma once

// Prediction beside measurement; docs/measuring.md gives the method.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/experiments/progress.hpp"
#include "dovetail/experiments/testbed.hpp"
#include "dovetail/model/run_record.hpp"

namespace dovetail::experiments {

struct measure_options {
  std::size_t repeats = 21;        ///< Untraced, which give the makespan. At least 1.
  std::size_t traced_repeats = 7;  ///< Which give the timeline.
  std::size_t attempts = 4;  ///< At most this many times `repeats` are run while the link drifts. At least 1.
  double drift_limit_percent = 4;  ///< A repeat across which the link changes by more is run again.
  bool refresh = true;             ///< Predicts with the rates and the order of queues of the moment.
  verification depth = verification::every_byte;
  progress_callback on_repeat;  ///< Called with 0 before the warm-up, and then with the repeats that count.
};

/// One schedule's runs on a GPU, and their prediction.
struct measurement {
  duration makespan{};               ///< The median of the untraced repeats.
  gpu_record record;                 ///< Each repeat had its own prediction; this holds the median one.
  machine predicted_on;              ///< With the link as it was read for that prediction.
  duration predicted_first{};        ///< The prediction for the very first repeat.
  timeline traced;                   ///< The traced repeat with the median makespan; empty if there was none.
  std::vector<std::string> faults;   ///< Wrong outputs, and broken rules in the traced timelines.
  std::string why_untraced;          ///< Empty if there is a traced repeat.
  std::optional<memory_use> memory;  ///< Set if the workload is larger than the memory.
  double cpu_slowness = 1;  ///< How many times as long as planned the CPU twins took in that prediction.
  double row_slowness = 1;  ///< The same for what each row adds to a strided readback.
};

/// Returns the faults of all of them, in their order.
[[nodiscard]] std::vector<std::string> faults_in(std::span<const measurement> results);

/// Throws a `run_error` for the first fault, if there is one.
void fail_on(const std::vector<std::string>& faults);

/// The interquartile range of the makespans that the model gives with the machine's noise and the driver's
/// choices of queues, in percent of their median.
[[nodiscard]] double predicted_spread_percent(const schedule& planned, const machine& target);

/// What is done to a policy's plan before it runs.
struct plan_options {
  std::optional<machine> emulated;  ///< The card is made to obey this machine's strict queues.
  bool replay = false;              ///< Each engine's predicted order is frozen into lanes.
};

/// Returns the schedule of `make_schedule`, with the options applied. Throws as that does.
[[nodiscard]] schedule plan_run(workload resolved, const machine& target, const policy_choice& chosen,
                                const plan_options& options);

/// Returns the schedule of a built-in policy, such as "in-order:streams=8". Throws as `make_schedule` does.
[[nodiscard]] schedule plan_under(std::string_view policy, const workload& resolved, const machine& target);

struct gpu_run {
  schedule planned;  ///< For the rates that the link had just before the run.
  measurement measured;
};

/// Plans a resolved workload, predicts it, runs it on the GPU and verifies its outputs. Wrong outputs are
/// among the measurement's faults. Throws `input_error` if the policy or the machine cannot take the
/// workload, `no_gpu_error` from `open`, and `run_error` if the policy breaks a rule or the GPU fails.
[[nodiscard]] gpu_run measure(const workload& resolved, const machine& target, const policy_choice& chosen,
                              const gpu_opener& open, const measure_options& options = {},
                              const plan_options& planning = {});

/// A program, and the schedule that predicts it.
struct loaded_schedule {
  const schedule* planned = nullptr;
  program* runs = nullptr;
};

class link_probe;
struct link_reading;

/// Measures schedules against each other on one testbed. Every member throws `run_error` if the GPU fails.
class meter {
public:
  /// The testbed must outlive the meter. Throws `input_error` if `repeats` or `attempts` is 0.
  meter(testbed& gpu, machine target, measure_options options);

  /// Measures again the CPU rate of each real kernel that these schedules run on the CPU, since that drifts
  /// on a shared host.
  void refresh_cpu(std::span<const schedule> drafts);

  /// Returns the machine with its link as it is now, to plan on.
  [[nodiscard]] machine current_machine() const;

  /// Returns a measurement for each schedule, in the same order. Each round reads the link, and then predicts
  /// and runs every schedule once, so that drift affects them and their predictions alike.
  [[nodiscard]] std::vector<measurement> measure(std::span<const schedule> schedules) const;

  /// The same for programs that the caller has loaded, or written by hand.
  [[nodiscard]] std::vector<measurement> measure(std::span<const loaded_schedule> schedules) const;

private:
  struct repeat;
  struct round;

  [[nodiscard]] machine as_read(const link_reading& reading) const;
  [[nodiscard]] machine as_read(link_reading reading, const repeat& next) const;
  [[nodiscard]] std::vector<round> run_rounds(std::span<const loaded_schedule> schedules) const;
  void summarise(std::span<const round> kept, std::size_t entry, const schedule& planned,
                 measurement& result) const;
  void add_trace(const loaded_schedule& entry, measurement& result) const;

  testbed* gpu_;
  machine machine_;
  machine with_fresh_cpu_ = machine_;
  measure_options options_;
  std::shared_ptr<const link_probe> probe_;
};

}  // namespace dovetail::experiments
