#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "dovetail/model/machine.hpp"

namespace dovetail {

/// When and where one command ran.
struct timeline_entry {
  command_ref ref;
  command_kind kind = command_kind::kernel;
  engine_id engine = 0;
  stream_id stream = 0;
  byte_count bytes;
  duration issued{};  ///< When the host began the call.
  duration start{};
  duration end{};

  [[nodiscard]] duration length() const { return end - start; }
  friend bool operator==(const timeline_entry&, const timeline_entry&) = default;
};

/// Positions in a timeline's entries: `to` could not start until `from` had ended.
struct dependency {
  std::size_t from = 0;
  std::size_t to = 0;

  friend bool operator==(dependency, dependency) = default;
};

/// What ran where and when, predicted or measured. Time 0 is when the host could first issue.
struct timeline {
  std::vector<std::string> tasks;       ///< Names, by `command_ref::task`.
  std::vector<std::string> engines;     ///< Names, by `engine_id`.
  std::vector<timeline_entry> entries;  ///< In the order of issue.
  std::vector<dependency> dependencies;
  /// The names of the user's tasks behind each tile or merged launch.
  std::map<task_id, std::vector<std::string>> sources;
  duration makespan{};  ///< Until the host knew that everything had finished.

  friend bool operator==(const timeline&, const timeline&) = default;
};

namespace detail {

/// As a timeline has them: the machine's, and then the issuing thread.
[[nodiscard]] std::vector<std::string> names_of_engines(const machine& target);

/// Positions in the entries, by start.
[[nodiscard]] std::vector<std::size_t> by_start(const timeline& run);

/// Takes the entries in this order, and gives each the lowest row of its engine that is free within `slack`
/// of its start.
[[nodiscard]] std::vector<std::size_t> rows_of(const timeline& run, const std::vector<std::size_t>& order,
                                               duration slack);

}  // namespace detail
}  // namespace dovetail
