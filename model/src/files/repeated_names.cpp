#include "files/repeated_names.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {
namespace {

/// Reads `i`, `i-1` or `i + 2`.
std::optional<std::int64_t> offset_in(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('i') && !text.starts_with('I')) return std::nullopt;
  text = trim(text.substr(1));
  if (text.empty()) return 0;
  if (!text.starts_with('-') && !text.starts_with('+')) return std::nullopt;
  return (text.front() == '-' ? -1 : 1) * parse_integer(text.substr(1), 0, max_tasks);
}

}  // namespace

std::optional<std::uint32_t> repeated_names::add(std::string_view name, repeat_range range) {
  const auto [holder, is_new] = ranges_.emplace(name, range);
  return is_new ? std::nullopt : std::optional(holder->second.entry);
}

std::optional<repeat_range> repeated_names::find_repeat(std::string_view name) const {
  const std::size_t mark = name.rfind('#');
  const auto named = mark == std::string_view::npos ? ranges_.end() : ranges_.find(name.substr(0, mark));
  if (named == ranges_.end()) return std::nullopt;
  const repeat_range& all = named->second;
  const std::string_view digits = name.substr(mark + 1);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  const bool is_plain_number =
      error == std::errc{} && end == digits.end() && (digits.size() == 1 || digits.front() != '0');
  if (!all.is_numbered || !is_plain_number || number >= all.count) return std::nullopt;
  return repeat_range{all.entry, all.first + number, 1};
}

repeat_range repeated_names::entry_named(std::string_view name) const {
  if (const auto found = ranges_.find(name); found != ranges_.end()) return found->second;
  if (const auto whole = ranges_.find(name.substr(0, name.rfind('#')));
      whole != ranges_.end() && whole->second.is_numbered) {
    throw value_error(fmt::format("unknown {0} {1}; the repeats of {2} are numbered from 0 to {3}", noun_,
                                  quote(name), quote(whole->first), whole->second.count - 1));
  }
  if (ranges_.empty())
    throw value_error(fmt::format(R"(there is no {0} {1}; list it under "{0}s")", noun_, quote(name)));
  std::vector<std::string_view> names;
  names.reserve(ranges_.size());
  for (const auto& [each, unused] : ranges_) names.push_back(each);
  std::ranges::sort(names);
  throw value_error(unknown(noun_, name, names));
}

named_repeats repeated_names::find(std::string_view name, const repeat_range& asking) const {
  name = trim(name);
  if (const auto found = ranges_.find(name); found != ranges_.end()) return {found->second};
  if (const auto repeat = find_repeat(name)) return {*repeat};
  const std::size_t mark = name.rfind('#');
  const auto offset = mark == std::string_view::npos ? std::nullopt : offset_in(name.substr(mark + 1));
  if (!offset) return {entry_named(name)};
  const repeat_range all = entry_named(trim(name.substr(0, mark)));
  if (!asking.is_numbered)
    throw value_error(
        fmt::format(R"({} means a task's own number, so the task needs "repeat")", quote(name)));
  // `#i+1` may name nothing in the last repeat, as `#i-1` does in the first.
  if (!all.is_numbered || asking.count + std::min<std::int64_t>(*offset, 0) > all.count) {
    throw value_error(fmt::format("{} stands in {} repeats, but that {} has {}", quote(name), asking.count,
                                  noun_, all.is_numbered ? std::to_string(all.count) : R"(no "repeat")"));
  }
  if (std::abs(*offset) > 1 && (*offset >= all.count || -*offset >= asking.count))
    throw value_error(
        fmt::format("{} names no {} in any of the {} repeats", quote(name), noun_, asking.count));
  return {all, offset};
}

}  // namespace dovetail::detail
