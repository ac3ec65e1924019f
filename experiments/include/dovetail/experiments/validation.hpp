#pragma once

// The model against a GPU, on seeded workloads; docs/validating.md describes the classes and the figures.

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/experiments/measurement.hpp"
#include "dovetail/experiments/progress.hpp"
#include "dovetail/model/internal/validation_record.hpp"

namespace dovetail::experiments {

// What was measured: a record has trials, and a trial is one workload with a few runs. `to_json` saves a
// record.
using detail::trial;
using detail::trial_run;
using detail::validation_record;

/// The classes of workload that `validate` draws. The last needs a machine of several devices.
inline constexpr std::array<std::string_view, 10> class_names{
    "coarse", "fine", "streams", "live", "kernels", "buffers", "waves", "graphs", "threads", "devices"};

struct validation_options {
  std::vector<std::string>
      classes;  ///< Some of `class_names`. Empty for `devices` if there are several, and else for all others.
  std::size_t count = 100;  ///< Workloads in each class.
  std::uint64_t seed = 0;
  measure_options measuring{.repeats = 7, .traced_repeats = 0, .attempts = 2};
};

struct validation {
  validation_record record;
  /// Wrong outputs. If the GPU failed midway, that comes first, and the record has the trials before it.
  std::vector<std::string> faults;
};

/// Draws workloads for the machine, and measures each in three ways. Throws `input_error` for an unknown
/// class, `no_gpu_error` from `open`, and `run_error` if the GPU fails on the first workload. Each class is a
/// step, and `on_progress` counts its workloads.
[[nodiscard]] validation validate(const machine& target, const gpu_opener& open,
                                  const validation_options& options = {}, const step_callback& on_step = {},
                                  const progress_callback& on_progress = {});

/// Reads a saved record. Its copies have their sizes, so its `target` can be replaced to score another
/// machine. Throws `input_error`.
[[nodiscard]] validation_record read_validation(const source_text& saved);

/// Keeps only the trials of these classes, or all if none is named. Throws `input_error` for a name that the
/// record lacks.
void keep_classes(validation_record& record, std::span<const std::string> names);

/// Returns the trial's workload with its tasks in the order of one of its runs.
[[nodiscard]] workload workload_of(const trial& drawn, const trial_run& run);

/// Returns the machine with the trial's memory, if that has its own.
[[nodiscard]] machine machine_of(const trial& drawn, machine target);

/// The makespan of one run, as it was measured and as it is predicted.
struct scored_run {
  std::size_t trial_index = 0;  ///< In the record's `trials`.
  std::size_t run_index = 0;    ///< In that trial's `runs`.
  std::size_t number = 0;       ///< Of the trial in its class, from 1.
  std::string policy;
  duration measured{};
  duration predicted{};
  duration unrefreshed{};               ///< Predicted without the link's rates of the moment.
  double spread_percent = 0;            ///< The interquartile range of its repeats,
  double predicted_spread_percent = 0;  ///< and the model's.
};

/// Of absolute errors, in percent.
struct error_figures {
  double median = 0;
  double p95 = 0;
};

struct class_score {
  std::string name;
  std::size_t workloads = 0;
  std::vector<scored_run> runs;  ///< The worst predicted first.
  error_figures error;
  error_figures unrefreshed_error;
  double bias_percent = 0;                 ///< The median signed error.
  double noise_percent = 0;                ///< The median spread of a run's repeats,
  double predicted_noise_percent = 0;      ///< and the model's.
  std::optional<double> rank_correlation;  ///< Spearman's, between a workload's runs, at the mean.
  double mean_loss_percent = 0;            ///< Of the run that the model picks against the best one.
  double worst_loss_percent = 0;
};

/// Predicts every run from the record's machine and link readings, and returns the figures of each class.
/// Throws `input_error` if a run's policy is unknown, or the machine cannot take a workload.
[[nodiscard]] std::vector<class_score> score(const validation_record& record);

}  // namespace dovetail::experiments
