#include "cli/outputs/output_files.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/process/progress.hpp"
#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

bool is_standard_output(const output_file& file) {
  return detail::descriptor_named_by(file.path) == STDOUT_FILENO;
}

bool holds_exactly(const std::filesystem::path& file, const detail::streamed_text& text) {
  std::ifstream bytes(file, std::ios::binary);
  bool is_same = true;
  text([&](std::string_view piece) {
    std::string found(piece.size(), '\0');
    is_same = is_same && bytes.read(found.data(), std::ssize(found)) && found == piece;
  });
  return is_same && bytes.peek() == std::ifstream::traits_type::eof();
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
                                                      const detail::streamed_text& coming) const {
  if (is_forced_ || detail::descriptor_named_by(file.path)) return std::nullopt;
  const std::filesystem::path target = detail::destination_of(file.path);
  std::error_code ignored;
  if (std::filesystem::is_block_file(target, ignored)) return "what this disk holds";
  if (!std::filesystem::is_regular_file(target, ignored)) return std::nullopt;
  const std::optional<std::string> reason = reason_to_keep(target, file.origin);
  return reason && coming && holds_exactly(target, coming) ? std::nullopt : reason;
}

void output_files::check_replaceable(const detail::streamed_text& coming) const {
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

void output_files::write(std::string_view option, const detail::streamed_text& text) const {
  const auto file =
      std::ranges::find_if(files_, [&](const output_file& each) { return each.origin.option == option; });
  if (file == files_.end()) return;
  const scoped_stage saving("saving");
  const auto marked = [&](const detail::text_sink& sink) { write_marked(text, file->origin, sink); };
  if (is_standard_output(*file)) return marked([&](std::string_view piece) { *out_ << piece; });
  std::optional<std::string> kept;
  detail::write_streamed(file->path, marked, [&] {
    kept = objection_to(*file, text);
    return !kept;
  });
  if (!kept) return;
  const std::string beside = experiments::save_under_free_name(file->path, "");
  detail::write_streamed(beside, marked);
  throw input_error(fmt::format("{}: by now, {} would replace {}, so its output is in {}",
                                detail::printable(file->path), option, *kept, detail::printable(beside)));
}

}  // namespace dovetail::cli
