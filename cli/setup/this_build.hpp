#pragma once

#include <span>
#include <string_view>

namespace dovetail::cli {

/// The version of what was left out is empty.
struct build_facts {
  std::string_view compiler;
  std::string_view type;  ///< CMake's, such as Release.
  std::string_view cuda;
  std::string_view cuda_architectures;
  std::string_view simgrid;
  std::string_view simdjson;
  std::string_view sqlite;
  std::string_view package_folder;  ///< Of `find_package`, from the installed program's.
};

struct embedded_file {
  std::string_view path;
  std::string_view bytes;
};

[[nodiscard]] build_facts this_build();
[[nodiscard]] std::span<const embedded_file> completion_scripts();

}  // namespace dovetail::cli
