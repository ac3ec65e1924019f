#pragma once

// Traces as files: the stored cases, the public ones, and databases made on the spot.

#include <cstdlib>
#include <fstream>

#include <sqlite3.h>

#include "tests/traces/made_trace.hpp"

namespace dovetail::test {

inline std::string bytes_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// Runs the statements on an empty database, or on a copy of the given one.
inline std::string database_of(const char* sql, const std::string& start = {}) {
  const scratch_folder folder;
  const std::string path = folder.write("d", start);
  sqlite3* file = nullptr;
  sqlite3_open(path.c_str(), &file);
  EXPECT_EQ(sqlite3_exec(file, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sqlite3_errmsg(file);
  sqlite3_close(file);
  return bytes_of(path);
}

inline std::string refusal_of(std::string_view bytes, byte_count most = detail::largest_trace) {
  return message_of([&] { static_cast<void>(detail::parse_trace("t", bytes, most)); });
}

inline std::string stored_case(const std::string& name) {
  return bytes_of("tests/data/traces/cases/" + name);
}

/// Empty where they are not at hand.
inline std::string public_traces() {
  const char* shared = std::getenv("DOVETAIL_SHARED");  // NOLINT(concurrency-mt-unsafe)
  return shared != nullptr ? std::string(shared) + "/data/traces/" : "";
}

/// The summary of a command that succeeds on a trace with these bytes.
inline nlohmann::json summary_of(const std::string& bytes, std::vector<std::string> command = {"inspect"}) {
  const scratch_folder folder;
  command.insert(command.end(), {folder.write("trace", bytes), "--json"});
  const outcome result = dovetail(command);
  EXPECT_EQ(result.status, 0) << result.err;
  return result.json();
}

/// In the summary of `inspect`; 0 without such a finding.
inline double cost_of(const nlohmann::json& summary, std::string_view kind) {
  double sum = 0;
  for (const nlohmann::json& each : summary["findings"])
    sum += each["kind"] == kind ? each["cost_us"].get<double>() : 0;
  return sum;
}

}  // namespace dovetail::test
