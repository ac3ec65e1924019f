#pragma once

// Prediction beside measurement; docs/measuring.md gives the method.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "dovetail/model/run_record.hpp"
#include "experiments/src/gpu/link_probe.hpp"

namespace dovetail::experiments {

struct measure_options {
  std::size_t repeats = 21;
  std::size_t traced_repeats = 7;
  std::size_t attempts = 4;  ///< At most this many times `repeats` are run while the link drifts.
  double drift_limit_percent = 4;
  bool refresh = true;
  scrutiny depth = scrutiny::every_byte;
};

struct measurement {
  duration makespan{};              ///< The median of the untraced repeats.
  gpu_record record;                ///< Each repeat had its own prediction; this holds the median one.
  machine predicted_on;             ///< With the link as it was read for that prediction.
  duration predicted_first{};       ///< The prediction for the very first repeat.
  timeline traced;                  ///< The traced repeat with the median makespan; empty if there was none.
  std::vector<std::string> faults;  ///< Wrong outputs, and broken rules in the traced timelines.
  std::string why_untraced;
};

/// Throws a `run_error` for the first fault, if there is one.
void fail_on(const std::vector<std::string>& faults);

/// A program, and the schedule that predicts it.
struct contender {
  const schedule* planned = nullptr;
  program* runs = nullptr;
};

class meter {
public:
  meter(testbed& gpu, machine target, measure_options options);

  /// A shared host's memory drifts as its link does. This probes again each CPU twin that these drafts use.
  void refresh_cpu(std::span<const schedule> drafts);

  /// The machine with its link as it is now, to plan on.
  [[nodiscard]] machine current_machine() const;

  /// In rounds: read the link, predict each, run each. So drift falls on all alike, and on the predictions
  /// too.
  [[nodiscard]] std::vector<measurement> measure(std::span<const contender> rivals) const;
  [[nodiscard]] std::vector<measurement> measure(std::span<const schedule> rivals) const;

private:
  struct round;

  [[nodiscard]] machine as_read(const link_reading& reading) const;
  [[nodiscard]] std::vector<round> run_rounds(std::span<const contender> rivals) const;
  void summarise(std::span<const round> kept, std::size_t rival, const schedule& planned,
                 measurement& result) const;
  void add_trace(const contender& rival, measurement& result) const;

  testbed* gpu_;
  machine machine_;
  machine with_fresh_cpu_ = machine_;
  measure_options options_;
  link_probe probe_;
};

}  // namespace dovetail::experiments
