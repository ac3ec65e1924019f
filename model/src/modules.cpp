#include "dovetail/model/internal/modules.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <dlfcn.h>
#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {

namespace {

std::string given_program_folder;

}  // namespace

void set_program_folder(std::string folder) { given_program_folder = std::move(folder); }

std::array<std::string, 2> places_of_module(const char* file) {
  std::error_code error;
  const std::filesystem::path folder =
      given_program_folder.empty() ? std::filesystem::read_symlink("/proc/self/exe", error).parent_path()
                                   : std::filesystem::path(given_program_folder);
  if (error) return {};
  return {folder / file, (folder / DOVETAIL_MODULE_FOLDER / file).lexically_normal()};
}

void* optional_module::load() const {
  const std::array places = places_of_module(file);
  if (places[0].empty()) throw value_error("the program cannot find its own folder");
  std::error_code ignored;
  const auto* found = std::ranges::find_if(
      places, [&](const std::string& at) { return std::filesystem::exists(at, ignored); });
  if (found == places.end()) throw value_error(fmt::format("neither {} nor {} exists", places[0], places[1]));
  void* handle = dlopen(found->c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = handle != nullptr ? dlsym(handle, entry_point) : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps one message for each thread.
  if (symbol == nullptr) throw value_error(dlerror());
  return symbol;
}

std::string optional_module::advice() const {
  return fmt::format(
      "Install {} (on Debian, `apt-get install {}`). If {} did not come with the program, then "
      "remove the build folder and build again",
      library, debian_packages, file);
}

}  // namespace dovetail::detail
