#pragma once

// Results as they come, one line each, so that an interruption loses none.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <unordered_map>

#include "dovetail/experiments/sweep.hpp"

namespace dovetail::experiments {

inline constexpr std::string_view journal_extension = ".journal";

using results_by_key = std::unordered_map<std::uint64_t, case_result>;

/// A result as one line with tabs between its parts, as journals and child processes give it.
[[nodiscard]] std::string to_line(const case_result& result);
[[nodiscard]] std::optional<case_result> result_from(std::string_view line);

/// All that the folder's journals hold. A line that was torn or damaged is passed over, so its case runs
/// again.
[[nodiscard]] results_by_key read_journals(const std::filesystem::path& folder);

/// Whether the file is there, and is neither empty nor a journal.
[[nodiscard]] bool holds_other_than_journal(const std::filesystem::path& file);

class journal {
public:
  /// Appends to the file of this name and `.journal`, or replaces it if it holds something else. Throws
  /// `input_error`, as `add` does.
  explicit journal(const std::filesystem::path& stem);
  journal(const journal&) = delete;
  journal& operator=(const journal&) = delete;
  ~journal();

  void add(std::uint64_t key, const case_result& result);

private:
  void append(std::string_view text) const;

  std::string path_;
  int file_ = -1;
  std::chrono::steady_clock::time_point synced_at_;
};

}  // namespace dovetail::experiments
