#pragma once

// What `validate` measured, with all that is needed to predict it again.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/files.hpp"

namespace dovetail::detail {

struct link_rates {
  bandwidth h2d;
  bandwidth d2h;
  bandwidth h2d_duplex;
  bandwidth d2h_duplex;
};

/// One way to run a workload. Nothing in it is left for the model to choose, so it stays the same program
/// when the model changes.
struct trial_run {
  std::string policy;
  std::vector<task_id> order;  ///< Of the tasks, as the policy gets them. Empty for the workload's own.

  // As they were read before the repeat with the median prediction.
  link_rates link;
  std::optional<duration> probe_call;
  double cpu_slowness = 1;
  double row_slowness = 1;
  std::vector<std::uint32_t> h2d_queue_order;  ///< These two are empty where they were not read.
  std::vector<std::uint32_t> d2h_queue_order;

  std::vector<duration> repeats;
};

struct trial {
  std::string class_name;
  workload work;
  std::vector<trial_run> runs;
  std::optional<byte_count> memory;  ///< If set, it replaces the machine's.
};

struct validation_record {
  std::string version;
  std::string device;
  std::string driver;
  std::uint64_t seed = 0;
  machine target;
  std::vector<trial> trials;
};

[[nodiscard]] validation_record parse_validation(const source_text& source, const kernel_catalog& kernels);
[[nodiscard]] std::string to_json(const validation_record& record);

}  // namespace dovetail::detail
