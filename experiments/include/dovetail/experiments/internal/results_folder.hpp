#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "dovetail/experiments/sweep.hpp"

namespace dovetail::experiments {

/// The tables and plots of a sweep or of one shard. A table has no room for a mark, so a list of checksums
/// beside them tells the sweep's own files from edited ones. Every failure is an `input_error`.
class results_folder {
public:
  /// Refuses a folder in which the sweep would replace a file that it reads. The spec must outlive it.
  results_folder(const sweep_spec& spec, sweep_options options, bool is_forced);

  /// Of all that the sweep may write, the journal and the list too.
  [[nodiscard]] std::vector<std::string> paths() const;

  /// Refuses to go on if one of those holds anything but a sweep's unedited output, unless it is forced.
  void check_replaceable() const;

  /// Writes the tables and plots, and returns them by name. It removes the unedited plots of an earlier spec,
  /// which would pass for current ones.
  [[nodiscard]] std::map<std::string, std::string> write(const sweep_results& results) const;

private:
  using checksums = std::map<std::string, std::set<std::uint64_t>>;  ///< By file name.

  [[nodiscard]] checksums read_list() const;
  void write_list(const checksums& list) const;

  const sweep_spec* spec_;
  sweep_options options_;
  std::filesystem::path folder_ = options_.folder;
  std::string list_name_ = options_.stem() + ".checksums";
  std::string journal_name_;
  std::vector<std::string> names_;  // Of all files but the journal.
  bool is_forced_;
};

}  // namespace dovetail::experiments
