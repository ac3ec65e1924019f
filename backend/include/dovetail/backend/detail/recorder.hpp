#pragma once

#include <map>
#include <string>
#include <vector>

#include "dovetail/backend/gpu_properties.hpp"
#include "dovetail/backend/recording.hpp"

namespace dovetail::detail {

/// The card's engines with round costs, for where no calibrated machine is at hand.
[[nodiscard]] machine assumed_machine(const gpu_properties& card);

/// Gathers finished tasks. Their times may count from any one origin.
class recorder {
public:
  /// Takes an entry for each command. `position` orders the workload, and its `after` and `waits` name
  /// earlier positions.
  void add(std::uint64_t position, task work, std::vector<timeline_entry> entries) {
    tasks_[position] = {std::move(work), std::move(entries)};
  }

  [[nodiscard]] recording finish(const machine& target, const std::string& policy) const;

private:
  struct finished_task {
    task work;
    std::vector<timeline_entry> entries;
  };

  std::map<std::uint64_t, finished_task> tasks_;
};

}  // namespace dovetail::detail
