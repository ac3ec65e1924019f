#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/setup/setup.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

namespace {

bool is_sample(std::string_view path) {
  const std::string_view folder = path.substr(0, path.find('/'));
  return folder == "machines" || folder == "sweeps" || folder == "traces" || folder == "workloads";
}

}  // namespace

void samples_command(const invocation& call) {
  const std::filesystem::path folder = call.given().folder.value_or("samples");
  if (folder.empty()) throw input_error("the folder's name is empty");
  json files = json::array();
  json kept = json::array();
  for (const auto& [path, bytes] : shipped_files()) {
    if (!is_sample(path)) continue;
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

  json summary;
  summary["folder"] = folder.string();
  summary["files"] = std::move(files);
  summary["kept"] = std::move(kept);
  const auto word = [&](const char* path) { return shell_word((folder / path).string()); };
  call.print(summary, fmt::format("Workloads, machines, traces and sweeps are in {}. Next:\n\n"
                                  "  dovetail rank {}\n"
                                  "  dovetail inspect {}\n"
                                  "  dovetail sweep {}\n",
                                  detail::printable(folder.string()), word("workloads/tasks.csv"),
                                  word("traces/mlp-pageable.json.gz"), word("sweeps/streams.json")));
}

}  // namespace dovetail::cli
