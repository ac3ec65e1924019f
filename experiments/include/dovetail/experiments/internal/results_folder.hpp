#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace dovetail::experiments {

/// The tables and plots of a sweep or of one shard. A table has no room for a mark, so a list of checksums
/// beside them tells the sweep's own files from edited ones. Every failure is an `input_error`.
class results_folder {
public:
  /// `stem` names the journal and the list. `names` are the files that `write` will be given.
  results_folder(std::filesystem::path folder, const std::string& stem, std::vector<std::string> names,
                 bool is_forced);

  /// Of all that the sweep may write, the journal and the list too.
  [[nodiscard]] std::vector<std::string> paths() const;

  /// Refuses to go on if one of those holds anything but a sweep's unedited output, unless it is forced.
  void check_replaceable() const;

  /// Writes the files, and removes the unedited plots of an earlier spec, which would pass for current ones.
  void write(const std::map<std::string, std::string>& files) const;

private:
  using checksums = std::map<std::string, std::set<std::uint64_t>>;  ///< By file name.

  [[nodiscard]] checksums read_list() const;
  void write_list(const checksums& list) const;

  std::filesystem::path folder_;
  std::string list_name_;
  std::string journal_name_;
  std::vector<std::string> names_;
  bool is_forced_;
};

}  // namespace dovetail::experiments
