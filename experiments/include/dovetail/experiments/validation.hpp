#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "dovetail/experiments/measurement.hpp"
#include "dovetail/model/detail/validation_record.hpp"

namespace dovetail::experiments {

/// Runs each way of the trial on the GPU, interleaved, and fills in what was measured. Gives the faults
/// found.
[[nodiscard]] std::vector<std::string> measure_trial(const meter& instrument, const machine& target,
                                                     detail::trial& drawn);

struct outcome {
  const detail::trial* drawn = nullptr;
  const detail::trial_run* run = nullptr;
  std::size_t number = 0;  ///< Of the trial in its class, from 1.
  duration measured{};
  duration predicted{};
  duration unrefreshed{};
};

/// Of absolute errors, in percent.
struct error_figures {
  double median = 0;
  double p95 = 0;
};

struct class_score {
  std::string name;
  std::size_t workloads = 0;
  std::vector<outcome> outcomes;  ///< The worst predicted first.
  error_figures error;
  error_figures unrefreshed_error;
  double bias_percent = 0;                 ///< The median signed error.
  double noise_percent = 0;                ///< The median spread of a run's repeats.
  std::optional<double> rank_correlation;  ///< Spearman's, between a workload's runs, at the mean.
  double mean_loss_percent = 0;            ///< Of the run that the model picks against the best one.
  double worst_loss_percent = 0;
};

/// Predicts every run from the record's machine and link readings. The record must outlive the scores.
[[nodiscard]] std::vector<class_score> score(const detail::validation_record& record);

}  // namespace dovetail::experiments
