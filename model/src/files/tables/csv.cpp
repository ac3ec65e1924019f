#include "dovetail/model/internal/csv.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {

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
  row.cells.clear();
  do {
    if (row.cells.size() == max_cells)
      throw value_error(fmt::format("more than {} cells in a row, which is the limit", max_cells));
    std::string cell;
    if (skip_match(rest_, opening_quote)) row.quote_left_open = !take_quoted(cell);
    const std::string_view unquoted = take_match(rest_, *(x3::char_ - separator - x3::eol));
    row.cells.emplace_back(trim(cell.empty() ? unquoted : cell.append(unquoted)));
  } while (skip_match(rest_, separator));
  skip_match(rest_, x3::eol);
  ++line_;
  return true;
}

}  // namespace dovetail::detail
