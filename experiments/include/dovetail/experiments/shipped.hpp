#pragma once

// The data files of experiments/, built into the library so that programs run from anywhere.

#include <map>
#include <string_view>

#include "dovetail/model/files.hpp"

namespace dovetail::experiments {

/// The machine that is used where none is named.
inline constexpr std::string_view default_machine = "h200";

/// Returns Dovetail's version, such as "0.1.0".
[[nodiscard]] std::string_view version();

/// Returns the bytes of every built-in file, by its path, such as "workloads/tasks.csv".
[[nodiscard]] const std::map<std::string_view, std::string_view>& shipped_files();

/// Returns the file with that path, for a reader such as `parse_workload`. Throws `std::out_of_range` if
/// there is none.
[[nodiscard]] source_text shipped_file(std::string_view path);

/// Returns the built-in machines, for `load_machine` and `parse_machine`.
[[nodiscard]] const machine_catalog& shipped_machines();

/// Returns a digest of the source code on which simulated results depend. All builds of that code have the
/// same one.
[[nodiscard]] std::string_view simulation_digest();

}  // namespace dovetail::experiments
