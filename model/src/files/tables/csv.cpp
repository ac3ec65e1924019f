#include "dovetail/model/internal/csv.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

/// Where a unit at the end starts, or the title's size. It needs a boundary, or `kernels` would be in
/// seconds.
std::size_t start_of_unit(std::string_view title) {
  const auto is_capital = [&](std::size_t at) { return title[at] >= 'A' && title[at] <= 'Z'; };
  for (std::size_t at = 1; at < title.size(); ++at) {
    const bool is_boundary = std::string_view("_/ -,").find(title[at - 1]) != std::string_view::npos ||
                             (is_capital(at) && !is_capital(at - 1));
    if (is_boundary && (is_time_unit(title.substr(at)) || is_size_unit(title.substr(at)))) return at;
  }
  return title.size();
}

}  // namespace

bool csv_row::is_blank() const { return std::ranges::all_of(cells, &std::string::empty); }

bool csv_reader::take_quoted(std::string& cell) {
  for (;;) {
    cell += take_match(rest_, *(x3::char_ - '"' - x3::eol));
    if (skip_match(rest_, x3::eol)) {
      cell += '\n';
      ++line_;
    } else if (skip_match(rest_, x3::lit("\"\""))) {
      cell += '"';
    } else {
      return skip_match(rest_, x3::lit('"'));
    }
  }
}

bool csv_reader::next(csv_row& row) {
  constexpr std::size_t max_cells = 100'000;
  const auto separator = x3::lit(separator_);
  const auto opening_quote = *((x3::lit(' ') | '\t' | "\u00a0") - separator) >> '"';
  if (rest_.empty()) return false;
  row.line = line_;
  row.quote_left_open = false;
  std::size_t count = 0;  // The cells of the last row are used again, to keep their memory.
  do {
    if (count == max_cells)
      throw value_error(fmt::format("more than {} cells in a row, which is the limit", max_cells));
    std::string& cell = count++ < row.cells.size() ? row.cells[count - 1] : row.cells.emplace_back();
    cell.clear();
    if (skip_match(rest_, opening_quote)) row.quote_left_open = !take_quoted(cell);
    cell += take_match(rest_, *(x3::char_ - separator - x3::eol));
    if (const std::string_view trimmed = trim(cell); trimmed.size() < cell.size()) cell = trimmed;
  } while (skip_match(rest_, separator));
  row.cells.resize(count);
  skip_match(rest_, x3::eol);
  ++line_;
  return true;
}

column_title split_title(std::string text) {
  for (const char* space : {"\u00a0", "\u202f", "\n", "\t"}) boost::replace_all(text, space, " ");
  boost::replace_all(text, "\uff08", "(");  // Full-width brackets.
  boost::replace_all(text, "\uff09", ")");
  text.erase(0, text.find_first_not_of("#*` "));
  text.erase(text.find_last_not_of(":?*` ") + 1);

  std::string unit;
  if (const std::size_t open = text.find_last_of("(["); open != std::string::npos) {
    unit = text.substr(open + 1, text.find_first_of(")]", open) - open - 1);
    if (text.erase(open, unit.size() + 2).empty()) text.swap(unit);
  } else if (const std::size_t start = start_of_unit(text); start < text.size()) {
    unit = text.substr(start);
    text.erase(text.find_last_not_of("_/ -,", start - 1) + 1);
    const bool ends_with_in = lower(text).ends_with(" in") || lower(text).ends_with("_in");
    if (ends_with_in && !key_pattern("h2d").matches(text)) text.resize(text.size() - 3);  // But `copy in`.
  }
  return {std::string(trim(text)), std::string(trim(unit))};
}

}  // namespace dovetail::detail
