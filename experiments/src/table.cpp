#include "dovetail/experiments/internal/table.hpp"

#include <algorithm>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

std::size_t letters_in(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

}  // namespace

table::table(std::vector<std::string> headings, std::size_t left_aligned) : left_aligned_(left_aligned) {
  add(std::move(headings));
}

void table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = detail::printable(cell);
  rows_.push_back(std::move(cells));
}

std::string table::text() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], letters_in(row[at]));
  }
  std::string result;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string padding(widths[at] - letters_in(row[at]), ' ');
      line += "  " + (at < left_aligned_ ? row[at] + padding : padding + row[at]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) result += line + '\n';
  }
  return result;
}

}  // namespace dovetail::experiments
