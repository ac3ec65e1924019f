#include "experiments/benchmarks/simulator/command_growth.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"

namespace dovetail::experiments {
namespace {

namespace fs = std::filesystem;

process_cost typical(const std::vector<process_cost>& rounds) {
  std::vector<double> seconds(rounds.size());
  std::ranges::transform(rounds, seconds.begin(), &process_cost::seconds);
  return {detail::median(seconds),
          std::ranges::max(rounds, {}, &process_cost::peak_mebibytes).peak_mebibytes};
}

}  // namespace

std::string own_dovetail() { return fs::read_symlink("/proc/self/exe").replace_filename("dovetail"); }

process_cost run_process(std::vector<std::string> words, const std::string& output) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t redirection;
  posix_spawn_file_actions_init(&redirection);
  posix_spawn_file_actions_addopen(&redirection, STDOUT_FILENO, output.c_str(), O_WRONLY | O_TRUNC, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &redirection, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&redirection);
  int status = 0;
  rusage used{};
  if (error != 0 || wait4(child, &status, 0, &used) != child || status != 0)
    throw run_error(fmt::format("`{}` failed", fmt::join(words, " ")));

  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(used.ru_utime) + seconds(used.ru_stime), static_cast<double>(used.ru_maxrss) / 1024};
}

scratch_file::scratch_file(std::string_view name, const std::string& text)
    : path_(fs::temp_directory_path() / fmt::format("dovetail-{}-{}", getpid(), name)) {
  write_file(path(), text);
}

scratch_file::~scratch_file() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

growth measure_growth(const scratch_file& small, const scratch_file& large, std::string_view target,
                      std::string_view policy, std::size_t repeats) {
  const auto simulate = [&](const scratch_file& file) {
    return run_process({own_dovetail(), "simulate", file.path(), "--json", "--machine", std::string(target),
                        "--policy", std::string(policy)});
  };
  std::vector<process_cost> of_small;
  std::vector<process_cost> of_large;
  while (of_large.size() < repeats) {
    of_small.push_back(simulate(small));
    of_large.push_back(simulate(large));
  }
  return {typical(of_small), typical(of_large)};
}

}  // namespace dovetail::experiments
