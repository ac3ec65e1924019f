#include "dovetail/model/internal/text.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// Those that drive a terminal, break a line, reorder or hide text, or are not allowed in XML.
bool is_control(char32_t value) {
  const auto is_in = [&](char32_t first, char32_t last) { return value >= first && value <= last; };
  return value < ' ' || is_in(0x7F, 0x9F) || value == 0x61C || value == 0x200B || is_in(0x200E, 0x200F) ||
         is_in(0x2028, 0x202E) || is_in(0x2066, 0x2069) || value == 0xFEFF || is_in(0xFFFE, 0xFFFF);
}

bool is_visible_ascii(char byte) { return byte > ' ' && byte < '\x7F'; }

std::string_view trim_any_blanks(std::string_view text) {
  static constexpr auto blanks = std::to_array<std::string_view>(
      {" ", "\t", "\r", "\n", "\u00a0", "\u2007", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"});
  for (std::size_t size = 0; std::exchange(size, text.size()) != text.size();) {
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const bool is_done = text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back()));
  return is_done ? text : trim_any_blanks(text);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return letters;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

std::size_t letters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string result;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* start = next;
    const utf::code_point value = utf::utf_traits<char>::decode(next, text.end());
    if (value >= utf::incomplete) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else if (is_control(value)) {
      result += value < 0x100 ? fmt::format("\\x{:02x}", value) : fmt::format("\\u{:04x}", value);
    } else {
      result.append(start, next);
    }
  }
  return result;
}

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string quote(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && is_continuation(text[size])) --size;
  return fmt::format("\"{}{}\"", printable(text.substr(0, size)), size < text.size() ? "..." : "");
}

std::optional<std::string_view> nearest(std::string_view given, std::span<const std::string_view> valid) {
  const std::string slip = lower(given.substr(0, 64));
  std::optional<std::string_view> best;
  std::size_t least = slip.size() <= 5 ? 2 : 3;
  for (const std::string_view name : valid) {
    const std::size_t distance = edit_distance(slip, lower(name.substr(0, 64)));
    if (distance >= least) continue;
    least = distance;
    best = name;
  }
  return best;
}

std::string unknown(std::string_view what, std::string_view given, std::span<const std::string_view> valid) {
  constexpr std::size_t most_listed = 24;
  std::string message = fmt::format("unknown {} {}", what, quote(given));
  const auto guess = nearest(given, valid);
  message += guess ? fmt::format("; did you mean {}?", quote(*guess)) : ".";
  if (valid.empty()) return message + " There are none";
  const auto listed = valid.first(std::min(valid.size(), most_listed));
  return message + printable(fmt::format(" Valid: {}{}", fmt::join(listed, ", "),
                                         listed.size() < valid.size() ? ", ..." : ""));
}

std::size_t choose(std::string_view what, std::string_view given, std::span<const std::string_view> valid) {
  const auto found = std::ranges::find(valid, lower(trim(given)));
  if (found == valid.end()) throw value_error(unknown(what, given, valid));
  return static_cast<std::size_t>(found - valid.begin());
}

}  // namespace dovetail::detail
