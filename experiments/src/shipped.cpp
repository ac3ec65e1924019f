#include "dovetail/experiments/shipped.hpp"

#include <filesystem>

namespace dovetail::experiments {

const std::map<std::string_view, std::string_view>& shipped_files() {
  static const std::map<std::string_view, std::string_view> table{
#include "shipped.inc"
  };
  return table;
}

std::string_view version() { return DOVETAIL_VERSION; }

source_text shipped_file(std::string_view path) {
  return {std::string(path), std::string(shipped_files().at(path))};
}

const machine_catalog& shipped_machines() {
  static const machine_catalog catalog = [] {
    machine_catalog all;
    for (const auto& [path, text] : shipped_files()) {
      if (path.starts_with("machines/")) all.emplace(std::filesystem::path(path).stem().string(), text);
    }
    return all;
  }();
  return catalog;
}

std::string_view simulation_digest() {
  return
#include "simulation_digest.inc"
      ;
}

}  // namespace dovetail::experiments
