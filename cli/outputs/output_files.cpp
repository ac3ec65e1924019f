#include "cli/outputs/output_files.hpp"

#include <algorithm>
#include <ostream>

#include <fmt/core.h>
#include <unistd.h>

#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

bool is_standard_output(const output_file& file) {
  return detail::descriptor_named_by(file.path) == STDOUT_FILENO;
}

}  // namespace

output_files::output_files(std::vector<output_file> files, bool is_forced, std::ostream& out)
    : files_(std::move(files)), is_forced_(is_forced), out_(&out) {
  for (auto each = files_.begin(); each != files_.end(); ++each) {
    if (each->path == "-")
      throw input_error(fmt::format("{}: for standard output, name /dev/stdout", each->origin.option));
    detail::check_writable(each->path);
    for (auto earlier = files_.begin(); earlier != each; ++earlier) {
      if (!experiments::is_same_file(earlier->path, each->path)) continue;
      throw input_error(fmt::format("{}: {} and {} name the same file", detail::printable(each->path),
                                    earlier->origin.option, each->origin.option));
    }
  }
}

void output_files::refuse_any_of(const std::vector<std::string>& paths, std::string_view role) const {
  for (const output_file& file : files_) {
    if (std::ranges::none_of(
            paths, [&](const std::string& other) { return experiments::is_same_file(file.path, other); }))
      continue;
    throw input_error(fmt::format("{}: this command {}; choose another name for {}",
                                  detail::printable(file.path), role, file.origin.option));
  }
}

std::optional<std::string> output_files::objection_to(const output_file& file,
                                                      std::string_view coming) const {
  if (is_forced_ || detail::descriptor_named_by(file.path) || experiments::is_free_for(file.path, coming))
    return std::nullopt;
  const std::filesystem::path target = detail::destination_of(file.path);
  std::error_code ignored;
  if (std::filesystem::is_block_file(target, ignored)) return "what this disk holds";
  return std::filesystem::is_regular_file(target, ignored) ? reason_to_keep(target, file.origin)
                                                           : std::nullopt;
}

void output_files::check_replaceable(std::string_view coming) const {
  for (const output_file& file : files_) {
    if (const std::optional<std::string> kept = objection_to(file, coming)) {
      throw input_error(fmt::format("{}: {} would replace {}; choose another name, or add --force",
                                    detail::printable(file.path), file.origin.option, *kept));
    }
  }
}

void output_files::expect_no_measurement() {
  for (output_file& file : files_) file.origin.is_measured = false;
  check_replaceable();
}

std::string_view output_files::option_on_standard_output() const {
  const auto found = std::ranges::find_if(files_, is_standard_output);
  return found == files_.end() ? std::string_view() : found->origin.option;
}

void output_files::write(std::string_view option, std::string text) const {
  const auto file =
      std::ranges::find_if(files_, [&](const output_file& each) { return each.origin.option == option; });
  if (file == files_.end()) return;
  const std::optional<std::string> kept = objection_to(*file, text);
  text = with_mark(std::move(text), file->origin);
  if (is_standard_output(*file)) {
    *out_ << text;
    return;
  }
  if (kept) {
    throw input_error(fmt::format("{}: by now, {} would replace {}, so its output is in {}",
                                  detail::printable(file->path), option, *kept,
                                  detail::printable(experiments::save_under_free_name(file->path, text))));
  }
  write_file(file->path, text);
}

}  // namespace dovetail::cli
