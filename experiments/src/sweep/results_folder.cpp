#include "dovetail/experiments/internal/results_folder.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/sweep/journal.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::string_view list_format = "dovetail-sweep-checksums/1";

/// Empty if there is no such file.
std::string content_of(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return "";
  std::ifstream bytes(file, std::ios::binary);
  if (!bytes) throw input_error(fmt::format("{}: cannot read it", detail::printable(file.string())));
  std::ostringstream text;
  text << bytes.rdbuf();
  return std::move(text).str();
}

[[noreturn]] void refuse_to_replace(const std::filesystem::path& file, std::string_view cause) {
  throw input_error(fmt::format("{}: that file {}; choose another folder with -o, or add --force",
                                detail::printable(file.string()), cause));
}

}  // namespace

results_folder::results_folder(const sweep_spec& spec, sweep_options options, bool is_forced)
    : spec_(&spec),
      options_(std::move(options)),
      journal_name_(options_.stem().append(journal_extension)),
      names_{options_.stem() + ".csv"},
      is_forced_(is_forced) {
  if (options_.shards == 0) {
    names_.emplace_back("summary.csv");
    std::ranges::move(plot_names(spec), std::back_inserter(names_));
  }
  names_.push_back(list_name_);
  for (const std::string& path : paths()) {
    if (std::ranges::any_of(spec.files_read,
                            [&](const std::string& read) { return is_same_file(path, read); }))
      throw input_error(fmt::format("{}: the sweep reads that file; choose another folder with -o",
                                    detail::printable(path)));
  }
}

std::vector<std::string> results_folder::paths() const {
  std::vector<std::string> all{(folder_ / journal_name_).string()};
  for (const std::string& name : names_) all.push_back((folder_ / name).string());
  return all;
}

results_folder::checksums results_folder::read_list() const {
  const std::string text = content_of(folder_ / list_name_);
  checksums list;
  if (!text.starts_with(list_format)) return list;
  for (const std::string_view line : detail::split(text, '\n')) {
    const std::vector<std::string_view> cells = detail::split(detail::trim(line), '\t');
    if (cells.size() != 2 || cells[1].find('/') != std::string_view::npos) continue;
    std::uint64_t checksum = 0;
    std::from_chars(cells[0].data(), cells[0].data() + cells[0].size(), checksum, 16);
    list[std::string(cells[1])].insert(checksum);
  }
  return list;
}

void results_folder::write_list(const checksums& list) const {
  std::string text = std::string(list_format) + '\n';
  for (const auto& [name, known] : list) {
    for (const std::uint64_t checksum : known) text += fmt::format("{:016x}\t{}\n", checksum, name);
  }
  write_file((folder_ / list_name_).string(), text);
}

void results_folder::check_replaceable() const {
  check_folder(folder_, "-o");
  for (const std::string& path : paths()) {
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) detail::check_writable(path);
  }
  if (is_forced_) return;
  if (holds_other_than_journal(folder_ / journal_name_))
    refuse_to_replace(folder_ / journal_name_, "is not from a sweep");
  const checksums list = read_list();
  for (const std::string& name : names_) {
    const std::string text = content_of(detail::destination_of((folder_ / name).string()));
    if (text.empty() || (name == list_name_ && text.starts_with(list_format))) continue;
    const auto known = list.find(name);
    if (known == list.end())
      refuse_to_replace(folder_ / name, fmt::format("is not listed in {} as this sweep's own", list_name_));
    if (!known->second.contains(digest_of(text)))
      refuse_to_replace(folder_ / name, "was edited after the sweep wrote it");
  }
}

std::map<std::string, std::string> results_folder::write(const sweep_results& results) const {
  std::map<std::string, std::string> files;
  if (options_.shards == 0) {
    const std::vector<sweep_group> groups = groups_of(*spec_, results);
    files = plots_of(*spec_, groups);
    files["summary.csv"] = summary_csv(*spec_, groups);
  }
  files[options_.stem() + ".csv"] = results_csv(*spec_, results);
  check_replaceable();  // Again, since the cases may have taken hours. The journal keeps their results.
  make_folder(folder_.string());
  checksums list = read_list();
  for (const auto& [name, text] : files) list[name].insert(digest_of(text));
  write_list(list);  // An interruption from here on leaves old and new files, and the list knows both.
  for (const auto& [name, text] : files) {
    write_file((folder_ / name).string(), text);
    list[name] = {digest_of(text)};
  }
  std::erase_if(list, [&](const auto& entry) {
    const auto& [name, known] = entry;
    std::error_code ignored;
    return !files.contains(name) && known.contains(digest_of(content_of(folder_ / name))) &&
           std::filesystem::remove(folder_ / name, ignored);
  });
  write_list(list);
  return files;
}

}  // namespace dovetail::experiments
