#include "files/tables/table_columns.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/model/detail/keys.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t longest_title = 100;

using word_list = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, word_list words) { return std::ranges::count(words, word) != 0; }
bool is_any_unit(std::string_view word) { return is_time_unit(word) || is_size_unit(word); }

std::string with_plain_marks(std::string title) {
  static constexpr auto marks = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\uff08", "("}, {"\uff09", ")"}, {"\u00a0", " "}, {"\u202f", " "}, {"\n", " "}, {"\t", " "}});
  for (const auto& [odd, plain] : marks) {
    for (std::size_t at = title.find(odd); at != std::string::npos; at = title.find(odd, at))
      title.replace(at, odd.size(), plain);
  }
  title.erase(0, title.find_first_not_of("#*` "));
  title.erase(title.find_last_not_of(":?*` ") + 1);
  return title;
}

bool strip_any(std::string_view& letters, word_list words) {
  const std::size_t before = letters.size();
  for (const std::string_view word : words) {
    if (letters.starts_with(word)) letters.remove_prefix(word.size());
    if (letters.ends_with(word)) letters.remove_suffix(word.size());
  }
  return letters.size() != before;
}

/// Sees through words that add nothing, as in `CUDA memcpy HtoD` and `kernel duration`.
void give_name(table_column& column, std::string_view name) {
  column.name = trim(name);
  const std::string all = letters_of(column.name);
  std::string_view letters = all;
  column.says_time = strip_any(letters, {"runtime", "time", "duration"});
  column.key = key_among(letters, task_keys).value_or("");
  if (column.key.empty()) {
    strip_any(letters, {"size", "cuda", "memcpy", "copy", "transfer", "data"});
    column.key = key_among(letters, std::to_array<std::string_view>({"h2d", "d2h"})).value_or("");
  }
  const bool takes_time =
      column.is_stage() || is_one_of(column.key, {"cpu", "arrival", "period", "deadline"});
  if (column.key == "commands" || (column.says_time && !takes_time)) column.key = "";
}

/// Where a unit at the end starts. It needs a boundary, or `kernels` would be in seconds.
std::size_t start_of_unit(std::string_view title) {
  const auto is_capital = [&](std::size_t at) { return title[at] >= 'A' && title[at] <= 'Z'; };
  for (std::size_t at = 1; at < title.size(); ++at) {
    const bool is_boundary = std::string_view("_/ -,").find(title[at - 1]) != std::string_view::npos ||
                             (is_capital(at) && !is_capital(at - 1));
    if (is_boundary && is_any_unit(title.substr(at))) return at;
  }
  return std::string_view::npos;
}

std::vector<std::string_view> keys_absent_from(std::span<const table_column> columns) {
  std::vector<std::string_view> absent;
  std::ranges::copy_if(task_keys, std::back_inserter(absent), [&](std::string_view key) {
    return key != "commands" && std::ranges::count(columns, key, &table_column::key) == 0;
  });
  return absent;
}

bool resembles(const table_column& stranger, const std::string& letters, std::string_view key) {
  std::vector<std::string_view> words{key};
  const key_pattern pattern(key);
  for (const key_alias& each : pattern.aliases()) {
    if (each.word.size() > 3 && key != "name") words.push_back(each.word);
  }
  if (nearest(letters, words)) return true;
  if (!table_column{.key = key}.is_stage()) return false;
  if (std::ranges::any_of(words, [&](auto word) { return letters.find(word) != std::string::npos; }))
    return true;
  if (!is_any_unit(stranger.unit)) return false;
  if (key == "kernel") return is_one_of(letters, {"time", "duration", "runtime", "gpu", "gputime", "exec"});
  return letters.starts_with(key == "h2d" ? "input" : "output") || letters == (key == "h2d" ? "in" : "out");
}

/// `name` goes before `task`, and that before `id`.
void settle_name(std::span<table_column> columns) {
  const auto rank = [](const table_column& each) {
    const std::string letters = letters_of(each.name);
    if (each.key == "name") return letters.ends_with("name") ? 3 : 2;
    return is_one_of(letters, {"id", "taskid", "jobid", "label"}) ? 1 : 0;
  };
  const auto best = std::ranges::max_element(columns, {}, rank);
  if (rank(*best) == 0) return;
  for (table_column& each : columns) {
    if (each.key == "name") each.key = "";
  }
  best->key = "name";
}

/// Beside `h2d (MB)`, the column `h2d (GB/s)` is another matter.
void settle_rivals(std::span<table_column> columns, std::string_view key) {
  table_column* holder = nullptr;
  const auto is_odd = [](const table_column& each) { return !each.unit.empty() && !is_any_unit(each.unit); };
  for (table_column& each : columns) {
    if (each.key != key) continue;
    if (holder != nullptr && is_odd(each) == is_odd(*holder)) {
      throw value_error(fmt::format("two columns give {}: {} and {}; remove or rename one", quote(key),
                                    quote(holder->title), quote(each.title)));
    }
    if (holder != nullptr) (is_odd(each) ? each : *holder).key = "";
    if (!each.key.empty()) holder = &each;
  }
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
  if (title.size() > longest_title) return column;
  const std::string plain = with_plain_marks(title);
  const std::string_view text = plain;
  if (const std::size_t open = text.find_last_of("(["); open != std::string_view::npos) {
    const std::size_t close = std::min(text.find_first_of(")]", open), text.size());
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    const std::string outside = std::string(plain).erase(open, close - open + 1);
    give_name(column, outside.empty() ? inside : outside);
    if (!outside.empty()) column.set_unit(inside);
  } else if (const std::size_t unit = start_of_unit(text); unit != std::string_view::npos) {
    const std::string_view name = text.substr(0, text.find_last_not_of("_/ -,", unit - 1) + 1);
    give_name(column, name);
    if (column.key.empty() && (lower(name).ends_with(" in") || lower(name).ends_with("_in")))
      give_name(column, name.substr(0, name.size() - 3));
    column.set_unit(text.substr(unit));
  } else {
    give_name(column, text);
  }
  return column;
}

std::optional<std::string_view> key_meant_by(const table_column& stranger,
                                             std::span<const std::string_view> absent) {
  const std::string letters = letters_of(stranger.name);
  const bool is_a_word =
      is_one_of(letters, {"gpu", "user", "used", "site", "side", "shape", "round", "date", "game"});
  if (letters.empty() || (is_a_word && !is_any_unit(stranger.unit))) return std::nullopt;
  for (const std::string_view key : absent) {
    if (resembles(stranger, letters, key)) return key;
  }
  return std::nullopt;
}

std::vector<std::string> settle_columns(std::span<table_column> columns) {
  settle_name(columns);
  for (const std::string_view key : task_keys) settle_rivals(columns, key);
  const std::vector<std::string_view> absent = keys_absent_from(columns);
  std::vector<std::string> remarks;
  for (const table_column& each : columns) {
    if (!each.key.empty() || each.title.empty()) continue;
    if (const auto meant = key_meant_by(each, absent)) {
      throw value_error(fmt::format("unknown column {}; did you mean {}? Rename or remove it. Valid: {}",
                                    quote(each.name), quote(*meant), fmt::join(keys_absent_from({}), ", ")));
    }
    remarks.push_back(fmt::format("the column {} is not used", quote(each.title)));
  }
  return remarks;
}

}  // namespace dovetail::detail
