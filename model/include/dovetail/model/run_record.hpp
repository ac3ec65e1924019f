#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/timeline.hpp"

namespace dovetail {

/// What a run on a GPU adds to its timeline.
struct gpu_record {
  std::string device;
  std::string driver;
  std::vector<duration> repeats;  ///< The makespan of each untraced repeat.
  std::uint32_t discarded = 0;    ///< Repeats thrown away because the link drifted while they ran.
  double drift_percent = 0;       ///< Between the link probes on either side of a kept repeat, at the median.
  bool verified = false;          ///< Its outputs were checked, and were right.
  timeline predicted;             ///< Made before the run, with the link's rates refreshed.
  duration predicted_unrefreshed{};  ///< From the machine as it was given.

  friend bool operator==(const gpu_record&, const gpu_record&) = default;
};

/// A run as it is saved, with all that is needed to repeat it.
struct run_record {
  std::string source;   ///< "native", "simgrid", "cuda" or "import".
  std::string version;  ///< Of the Dovetail that made it.
  std::string policy;   ///< With every parameter spelled out.
  bool replay = false;  ///< Each engine's predicted order was frozen, and the policy did not dispatch.
  std::uint64_t seed = 0;
  std::string workload_json;
  std::string machine_json;
  std::string emulated_json;  ///< The machine whose queueing rules were imposed, if any.
  duration makespan{};        ///< On a GPU, the median of the untraced repeats.
  timeline commands;          ///< On a GPU, a traced repeat, which has its own makespan.
  std::optional<gpu_record> gpu;

  [[nodiscard]] bool is_prediction() const { return source == "native" || source == "simgrid"; }
  friend bool operator==(const run_record&, const run_record&) = default;
};

}  // namespace dovetail
