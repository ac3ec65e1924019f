#pragma once

#include <optional>
#include <string>

#include "bundle.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

/// A group of tasks on its way through the scheduler.
struct flight {
  batch* source = nullptr;
  task_group members;
  host_footprint footprint;
  std::size_t unfinished_inputs = 0;  ///< Earlier flights that it conflicts with.
  std::vector<flight*> dependents;    ///< Later ones that conflict with it.
  std::vector<task_id> recorded_inputs;
  std::optional<bundle> layout;
  task work;  ///< As the policy sees it.
  std::span<std::byte> device_slot;
  std::span<std::byte> pinned_slot;

  std::vector<timeline_entry> entries;  ///< One for each command.
  std::vector<bool> is_sample;
  std::size_t copies = 0;  ///< As issued.
  std::size_t launches = 0;
  std::size_t finished = 0;
  std::optional<std::string> failure;  ///< From then on its commands do nothing.
  bool is_admitted = false;
  bool has_landed = false;

  void fail(const std::string& cause) {
    if (!failure) failure = cause;
  }
};

using flight_list = std::vector<std::unique_ptr<flight>>;

}  // namespace dovetail::detail
