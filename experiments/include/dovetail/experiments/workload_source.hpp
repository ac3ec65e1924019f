#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/files.hpp"

namespace dovetail::experiments {

inline constexpr std::string_view generator_prefix = "gen:";

/// For the nodes of a DOT graph.
struct given_rates {
  std::optional<double> gpu;
  std::optional<double> cpu;
  std::optional<duration> node_time;
};

/// Whatever a user may give as a workload: a file of any kind, or `gen:NAME[:key=value,...]`.
class workload_source {
public:
  /// Reads a file at once. Appends to `notes` what it passed over. Throws `input_error`.
  workload_source(const std::string& path_or_generator, given_rates rates, std::vector<std::string>& notes);
  /// The same for a file's text.
  workload_source(const source_text& file, given_rates rates, std::vector<std::string>& notes);

  /// Returns the workload's own machine, for `parse_machine`, or an empty text.
  [[nodiscard]] const std::string& machine_json() const { return read_.machine_json; }

  /// Returns the workload, not yet resolved. Only a generator looks at the seed and the machine, and throws
  /// as `generate` does.
  [[nodiscard]] workload make(std::uint64_t seed, const machine& target) const&;
  [[nodiscard]] workload make(std::uint64_t seed, const machine& target) &&;

private:
  std::string generator_;
  workload read_;
};

}  // namespace dovetail::experiments
