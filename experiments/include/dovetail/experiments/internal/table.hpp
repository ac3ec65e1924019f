#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dovetail/analysis/internal/page_table.hpp"

namespace dovetail::experiments {

/// Columns of text. The first `left_aligned` hold words, and the rest numbers.
class table {
public:
  table(std::vector<std::string> headings, std::size_t left_aligned);

  void add(std::vector<std::string> cells);
  void set_footer(std::vector<std::string> cells);

  /// For a terminal.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const detail::page_table& cells() const { return cells_; }

private:
  detail::page_table cells_;
};

}  // namespace dovetail::experiments
