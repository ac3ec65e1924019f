#include "dovetail/experiments/internal/paths.hpp"

#include <cerrno>
#include <fstream>

#include <fmt/core.h>
#include <unistd.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {

namespace fs = std::filesystem;

bool is_same_file(const std::string& one, const std::string& other) {
  const fs::path first = detail::destination_of(one);
  const fs::path second = detail::destination_of(other);
  const auto descriptor = detail::descriptor_named_by(one);
  if (descriptor && first == second) return true;
  if (descriptor == STDOUT_FILENO || detail::descriptor_named_by(other) == STDOUT_FILENO) return false;
  std::error_code ignored;
  return !fs::is_other(first, ignored) && (first == second || fs::equivalent(first, second, ignored));
}

bool is_free_for(const fs::path& file, std::string_view bytes) {
  const fs::path target = detail::destination_of(file.string());
  std::error_code error;
  if (!fs::exists(fs::symlink_status(target, error))) return true;
  const std::uintmax_t size = fs::file_size(target, error);
  if (error || size != bytes.size()) return !error && size == 0;
  std::string content(bytes.size(), '\0');
  std::ifstream(target, std::ios::binary).read(content.data(), std::ssize(content));
  return content == bytes;
}

std::string save_under_free_name(const fs::path& wanted, std::string_view bytes) {
  fs::path file = wanted;
  for (int copy = 2; !is_free_for(file, bytes); ++copy)
    file.replace_filename(fmt::format("{}-{}{}", wanted.stem().string(), copy, wanted.extension().string()));
  write_file(file.string(), bytes);
  return file.string();
}

void check_folder(const fs::path& folder, std::string_view option) {
  std::error_code ignored;
  fs::path existing = fs::absolute(folder, ignored);
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) existing = existing.parent_path();
  if (folder.empty() || !fs::is_directory(existing, ignored))
    throw input_error(
        fmt::format("{} needs a folder, and {} is none", option, detail::quote(folder.string())));
  if (access(existing.c_str(), W_OK | X_OK) != 0) {
    throw input_error(fmt::format("{}: cannot write: {}", detail::printable(folder.string()),
                                  std::generic_category().message(errno)));
  }
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw input_error(
        fmt::format("{}: cannot make the folder: {}", detail::printable(path), error.message()));
}

}  // namespace dovetail::experiments
