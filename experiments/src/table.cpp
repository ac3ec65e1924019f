#include "dovetail/experiments/internal/table.hpp"

#include <algorithm>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

using detail::letters_in;

std::vector<std::string> printable_cells(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = detail::printable(cell);
  return cells;
}

}  // namespace

table::table(std::vector<std::string> headings, std::size_t left_aligned)
    : cells_{.headings = printable_cells(std::move(headings)), .left_aligned = left_aligned} {}

void table::add(std::vector<std::string> cells) { cells_.rows.push_back(printable_cells(std::move(cells))); }

void table::set_footer(std::vector<std::string> cells) { cells_.footer = printable_cells(std::move(cells)); }

std::string table::text() const {
  const auto for_each_row = [&](const auto& visit) {
    visit(cells_.headings);
    std::ranges::for_each(cells_.rows, visit);
    visit(cells_.footer);
  };
  std::vector<std::size_t> widths;
  for_each_row([&](const std::vector<std::string>& row) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], letters_in(row[at]));
  });
  std::string result;
  for_each_row([&](const std::vector<std::string>& row) {
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string padding(widths[at] - letters_in(row[at]), ' ');
      line += "  " + (at < cells_.left_aligned ? row[at] + padding : padding + row[at]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) result += line + '\n';
  });
  return result;
}

}  // namespace dovetail::experiments
