// What the titles of a task table mean.

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/tables/task_table.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {
namespace {

using word_list = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, word_list words) { return std::ranges::count(words, word) != 0; }
bool is_any_unit(std::string_view word) { return is_time_unit(word) || is_size_unit(word); }

bool strip_any(std::string_view& letters, word_list words) {
  const std::size_t before = letters.size();
  for (const std::string_view word : words) {
    if (letters.starts_with(word)) letters.remove_prefix(word.size());
    if (letters.ends_with(word)) letters.remove_suffix(word.size());
  }
  return letters.size() != before;
}

/// Ignores words that add nothing, as in `CUDA memcpy HtoD` and `kernel duration`.
void set_name(table_column& column, std::string_view name) {
  column.name = name;
  const std::string all = letters_of(column.name);
  std::string_view letters = all;
  column.says_time = strip_any(letters, {"runtime", "time", "duration"});
  column.key = is_one_of(all, {"id", "taskid", "jobid", "label"})
                   ? "name"
                   : key_among(letters, task_keys).value_or("");
  if (column.key.empty()) {
    strip_any(letters, {"size", "cuda", "memcpy", "copy", "transfer", "data"});
    column.key = key_among(letters, std::to_array<std::string_view>({"h2d", "d2h"})).value_or("");
  }
  const bool takes_time =
      column.is_stage() || is_one_of(column.key, {"cpu", "arrival", "period", "deadline"});
  if (column.key == "commands" || (column.says_time && !takes_time)) column.key = "";
}

bool resembles(const table_column& column, const std::string& letters, std::string_view key) {
  std::vector<std::string_view> words{key};
  for (const key_alias& each : key_pattern(key).aliases()) {
    if (each.word.size() > 3 && key != "name") words.push_back(each.word);
  }
  if (key == "after")
    words.insert(words.end(), {"parents", "prerequisites", "requires", "needs", "waitsfor"});
  if (nearest(letters, words)) return true;
  if (!table_column{.key = key}.is_stage()) return false;
  if (std::ranges::any_of(words, [&](auto word) { return letters.find(word) != std::string::npos; }))
    return true;
  if (!is_any_unit(column.unit)) return false;
  if (key == "kernel") return is_one_of(letters, {"time", "duration", "runtime", "gpu", "gputime", "exec"});
  return letters.starts_with(key == "h2d" ? "input" : "output") || letters == (key == "h2d" ? "in" : "out");
}

/// Such as `memset` or `kernel 2`: work that a table cannot hold.
bool is_further_command(const table_column& column) {
  const std::string letters = letters_of(column.name);
  const std::string stem = letters.substr(0, letters.find_last_not_of("0123456789.#") + 1);
  const auto kind = key_among(stem, std::span(command_kind_names).first(5));
  return kind && (stem != letters || !table_column{.key = *kind}.is_stage());
}

/// Decides between columns with one key: `name` before `task` before `id`, and `h2d (MB)` before `h2d
/// (GB/s)`.
int precedence(const table_column& column) {
  if (column.key != "name") return column.unit.empty() || is_any_unit(column.unit) ? 1 : 0;
  if (letters_of(column.name).ends_with("name")) return 2;
  return key_pattern("name").matches(column.name) ? 1 : 0;
}

}  // namespace

bool table_column::holds_numbers() const {
  return is_stage() || is_one_of(key, {"size", "repeat", "arrival", "period", "share", "traffic", "cpu",
                                       "memory", "priority", "deadline"});
}

void table_column::set_unit(std::string_view text) {
  text = trim(text);
  if (lower(text).starts_with("in ")) text = trim(text.substr(3));
  const bool is_remark =
      is_one_of(lower(text), {"-", "#", "n", "count", "elements", "fraction", "0-1", "optional"});
  const bool is_ignored =
      !key.empty() && (!holds_numbers() || key == "priority" || key_pattern(key).matches(text));
  unit = is_remark || is_ignored ? "" : text;
  if (is_size_unit(letters_of(unit))) std::erase(unit, ' ');
}

table_column parse_column(const std::string& title) {
  table_column column{.title = title};
  if (title.size() > 100) return column;
  const auto [name, unit] = split_title(title);
  set_name(column, name);
  column.set_unit(unit);
  return column;
}

std::string_view intended_key(const table_column& column, std::span<const table_column> others) {
  const std::string letters = letters_of(column.name);
  const bool is_common_word =
      is_one_of(letters, {"gpu", "user", "used", "site", "side", "shape", "round", "date", "game"});
  if (letters.empty() || (is_common_word && !is_any_unit(column.unit))) return {};
  for (const std::string_view key : task_keys) {
    if (std::ranges::count(ambiguous_task_keys, key) > 0) continue;
    const bool is_absent = key != "commands" && std::ranges::count(others, key, &table_column::key) == 0;
    if (is_absent && resembles(column, letters, key)) return key;
  }
  return {};
}

void assign_keys(std::span<table_column> columns) {
  for (table_column& later : columns) {
    table_column& first = *std::ranges::find(columns, later.key, &table_column::key);
    if (later.key.empty() || &first == &later) continue;
    if (precedence(first) == precedence(later) && later.key != "name") {
      throw value_error(fmt::format("two columns give {}: {} and {}; remove or rename one", quote(later.key),
                                    quote(first.title), quote(later.title)));
    }
    (precedence(later) > precedence(first) ? first : later).key = "";
  }
  for (const table_column& each : columns) {
    if (!each.key.empty()) continue;
    if (const std::string_view meant = intended_key(each, columns); !meant.empty()) {
      std::vector<std::string_view> valid(task_keys.begin(), task_keys.end());
      std::erase(valid, "commands");
      throw value_error(fmt::format("unknown column {}; did you mean {}? Rename or remove it. Valid: {}",
                                    quote(each.name), quote(meant), fmt::join(valid, ", ")));
    }
    if (is_further_command(each)) {
      throw value_error(fmt::format(
          R"(the column {} is work that a table cannot hold; remove it, or list the "commands" in JSON)",
          quote(each.title)));
    }
  }
}

}  // namespace dovetail::detail
