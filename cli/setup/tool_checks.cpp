#include <cstdio>
#include <filesystem>
#include <optional>
#include <sstream>

#include <fmt/core.h>

#include "cli/setup/setup.hpp"

namespace dovetail::cli {
namespace {

/// What a shell command prints first, if it succeeds.
std::optional<std::string> first_line_of(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are this file's own.
  std::FILE* output = popen(fmt::format("({}) </dev/null 2>/dev/null", command).c_str(), "r");
  if (output == nullptr) return std::nullopt;
  std::string text;
  for (int letter = std::fgetc(output); letter != EOF; letter = std::fgetc(output))
    text += static_cast<char>(letter);
  if (pclose(output) != 0) return std::nullopt;
  return text.substr(0, text.find('\n'));
}

/// Whether the compiler that CMake would take can read this header as C++20.
bool can_include(std::string_view header) {
  return first_line_of(fmt::format("echo '#include <{}>' | ${{CXX:-c++}} -std=c++20 -x c++ -M -", header))
      .has_value();
}

setup_check check_compiler() {
  const setup_check check{"compiler", "Compiler"};
  const std::string advice = "On Debian, `apt-get install g++`; or name another in CXX.";
  const auto name = first_line_of("${CXX:-c++} --version");
  if (!name) return check.missing("no C++ compiler starts", advice);
  return can_include("source_location") ? check.found(*name) : check.missing(*name + " has no C++20", advice);
}

setup_check check_cmake() {
  const setup_check check{"cmake", "CMake"};
  const std::string advice =
      "It takes 3.25 or later, and make or Ninja. On Debian, `apt-get install cmake make`.";
  const auto name = first_line_of("cmake --version");
  if (!name) return check.missing("cmake does not start", advice);
  std::pair<int, int> release;
  char dot = 0;
  std::istringstream(name->substr(name->rfind(' ') + 1)) >> release.first >> dot >> release.second;
  if (release < std::pair(3, 25)) return check.missing(*name + " is too old", advice);
  if (!first_line_of("command -v make || command -v ninja"))
    return check.missing("it has neither make nor Ninja to build with", advice);
  return check.found(*name);
}

setup_check check_fmt() {
  const setup_check check{"fmt", "fmt"};
  if (can_include("fmt/core.h")) return check.found("the compiler finds its headers");
  return check.missing("no compiler finds its headers", "On Debian, `apt-get install libfmt-dev`.");
}

setup_check check_package() {
  const setup_check check{"package", "Package"};
  if (const auto folder = find_own_package()) return check.found(*folder);
  return check.missing("Dovetail's headers and libraries are not with the program",
                       "Install all of it, with `cmake --install` or from the .deb.");
}

}  // namespace

std::optional<std::string> find_own_package() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path home = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& folder : {home, (home / this_build().package_folder).lexically_normal()}) {
    if (fs::exists(folder / "dovetail-config.cmake", ignored)) return folder.string();
  }
  return std::nullopt;
}

check_group check_plugin_tools() {
  return {"For building plug-ins", {check_compiler(), check_cmake(), check_fmt(), check_package()}};
}

}  // namespace dovetail::cli
