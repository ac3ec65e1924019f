#pragma once

// How the time and memory of the whole `dovetail simulate` command grow with its workload.

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::experiments {

/// A file in the system's temporary folder, which goes with it.
class scratch_file {
public:
  scratch_file(std::string_view name, const std::string& text);
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file();

  [[nodiscard]] std::string path() const { return path_.string(); }

private:
  std::filesystem::path path_;
};

struct process_cost {
  double seconds = 0;  ///< Of CPU time, the system's included.
  double peak_mebibytes = 0;
};

/// The path of the `dovetail` that stands beside this program.
[[nodiscard]] std::string own_dovetail();

/// Runs a program with its standard output in a file that exists. Throws `run_error` if it fails.
process_cost run_process(std::vector<std::string> words, const std::string& output = "/dev/null");

struct growth {
  process_cost small;
  process_cost large;

  [[nodiscard]] double of_time() const { return large.seconds / small.seconds; }
  [[nodiscard]] double of_memory() const { return large.peak_mebibytes / small.peak_mebibytes; }
};

/// Simulates the two files in turns, with `own_dovetail`. Gives the median
/// time and the highest peak of each. Throws `run_error` if the command fails.
[[nodiscard]] growth measure_growth(const scratch_file& small, const scratch_file& large,
                                    std::string_view target, std::string_view policy, std::size_t repeats);

}  // namespace dovetail::experiments
