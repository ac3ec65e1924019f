#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/setup/setup.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

void samples_command(const invocation& call) {
  const std::filesystem::path folder = call.given().folder.value_or("samples");
  if (folder.empty()) throw input_error("the folder's name is empty");
  json files = json::array();
  json kept = json::array();
  for (const auto& [path, bytes] : shipped_files()) {
    constexpr std::array<std::string_view, 4> sample_folders{"machines/", "sweeps/", "traces/", "workloads/"};
    if (std::ranges::count(sample_folders, path.substr(0, path.find('/') + 1)) == 0) continue;
    const std::filesystem::path file = folder / path;
    files.push_back(file.string());
    if (call.given().force || is_free_for(file, bytes)) {
      std::error_code is_missing;
      if (!call.given().force && std::filesystem::file_size(file, is_missing) == bytes.size()) continue;
      make_folder(file.parent_path().string());
      write_file(file.string(), bytes);
    } else {
      call.note(fmt::format("{} differs from the sample, and stays as it is unless you add --force",
                            detail::printable(file.string())));
      kept.push_back(file.string());
    }
  }

  const auto word = [&](const char* path) { return shell_word((folder / path).string()); };
  call.print({{"folder", folder.string()}, {"files", files}, {"kept", kept}},
             fmt::format("Workloads, machines, traces and sweeps are in {0}. Next:\n\n"
                         "  {1} rank {2}\n"
                         "  {1} inspect {3}\n"
                         "  {1} sweep {4}\n",
                         detail::printable(folder.string()), call.env().program, word("workloads/tasks.csv"),
                         word("traces/mlp-pageable.json.gz"), word("sweeps/streams.json")));
}

}  // namespace dovetail::cli
