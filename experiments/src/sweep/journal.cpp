#include "experiments/src/sweep/journal.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "dovetail/experiments/internal/child_process.hpp"
#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::string_view journal_family = "dovetail-sweep-journal/";
constexpr std::string_view journal_format = "dovetail-sweep-journal/2";
constexpr std::string_view first_journal_format = "dovetail-sweep-journal/1";
constexpr std::size_t figures_of_first_format = 8;
constexpr std::size_t hex_digits = 16;

[[noreturn]] void cannot(std::string_view action, const std::string& path, int code) {
  throw input_error(fmt::format("{}: cannot {}: {}", detail::printable(path), action,
                                std::generic_category().message(code)));
}

std::string with_checksum(std::string_view entry) {
  return fmt::format("{:016x}\t{}", digest_of(entry), entry);
}

void read_journal(const std::string& path, results_by_key& results) {
  std::ifstream file(path, std::ios::binary);
  if (!file) cannot("read", path, errno);
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.starts_with(journal_family) && line.size() > journal_family.size() && line != journal_format &&
        line != first_journal_format) {
      throw input_error(fmt::format("{}: this release reads up to {}, not {}; a newer release may",
                                    detail::printable(path), journal_format, detail::quote(line)));
    }
    if (line.size() < 2 * (hex_digits + 1)) continue;
    const std::string_view entry = std::string_view(line).substr(hex_digits + 1);
    const auto result =
        line == with_checksum(entry) ? result_from(entry.substr(hex_digits + 1)) : std::nullopt;
    if (!result) continue;
    std::uint64_t key = 0;
    std::from_chars(&entry.front(), &entry[hex_digits], key, 16);
    // A case that went well when it was tried again stays so, whichever journal is read first.
    const auto [known, is_new] = results.try_emplace(key, *result);
    const bool had_longer =
        result->status == case_status::hung && known->second.figures.back() > result->figures.back();
    if (!is_new && known->second.is_fault() && !had_longer) known->second = *result;
  }
}

}  // namespace

std::string to_line(const case_result& result) {
  std::string line = fmt::format("{}\t{}\t", case_status_names.at(static_cast<std::size_t>(result.status)),
                                 fmt::join(result.figures, "\t"));
  for (const auto& [name, value] : result.class_figures)
    line += fmt::format("{}\t{}\t", detail::printable(name), value);
  return line + detail::printable(result.message);
}

std::optional<case_result> result_from(std::string_view line) {
  std::vector<std::string_view> cells = detail::split(line, '\t');
  // The first format lacks the figures that now come before the planning time.
  if (cells.size() == figures_of_first_format + 2)
    cells.insert(cells.end() - 2, figure_names.size() - figures_of_first_format, "nan");
  if (cells.size() < figure_names.size() + 2 || (cells.size() - figure_names.size()) % 2 != 0)
    return std::nullopt;
  const auto* status = std::ranges::find(case_status_names, cells.front());
  if (status == case_status_names.end()) return std::nullopt;
  case_result result{.status = static_cast<case_status>(status - case_status_names.begin()),
                     .message = std::string(cells.back())};
  const auto read = [](std::string_view cell, double& value) {
    return std::from_chars(cell.data(), cell.data() + cell.size(), value).ec == std::errc{};
  };
  for (std::size_t at = 0; at < figure_names.size(); ++at) {
    if (!read(cells[at + 1], result.figures.at(at))) return std::nullopt;
  }
  for (std::size_t at = figure_names.size() + 1; at + 1 < cells.size(); at += 2) {
    if (!read(cells[at + 1], result.class_figures[std::string(cells[at])])) return std::nullopt;
  }
  return result;
}

results_by_key read_journals(const std::filesystem::path& folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == journal_extension) paths.push_back(entry.path().string());
  }
  std::ranges::sort(paths);
  results_by_key results;
  for (const std::string& path : paths) read_journal(path, results);
  return results;
}

bool holds_other_than_journal(const std::filesystem::path& file) {
  std::string start(journal_family.size(), '\0');
  std::ifstream bytes(file, std::ios::binary);
  start.resize(static_cast<std::size_t>(bytes.read(start.data(), std::ssize(start)).gcount()));
  return !journal_family.starts_with(start);
}

journal::journal(const std::filesystem::path& stem) : path_(stem.string().append(journal_extension)) {
  file_ =
      open(path_.c_str(),
           O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (holds_other_than_journal(path_) ? O_TRUNC : 0), 0666);
  if (file_ < 0) cannot("write", path_, errno);
  // A line break closes any line that the last run left torn. That run may have written an older format.
  append(fmt::format("{}{}\n", lseek(file_, 0, SEEK_END) == 0 ? "" : "\n", journal_format));
}

journal::~journal() {
  fdatasync(file_);
  close(file_);
}

void journal::append(std::string_view text) const {
  if (!write_all(file_, text)) cannot("write", path_, errno);
}

void journal::add(std::uint64_t key, const case_result& result) {
  append(with_checksum(fmt::format("{:016x}\t{}", key, to_line(result))) + '\n');
  const auto now = std::chrono::steady_clock::now();
  if (now - synced_at_ < std::chrono::seconds{1}) return;
  fdatasync(file_);  // Against a power cut. The end of this process alone loses nothing.
  synced_at_ = now;
}

}  // namespace dovetail::experiments
