#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dovetail::detail {

struct page_table {
  std::vector<std::string> headings;  ///< Without any, the table cannot be sorted.
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> footer;  ///< A last row that sorting leaves in its place.
  std::size_t left_aligned = 0;     ///< So many columns hold words, and the rest numbers.
};

}  // namespace dovetail::detail
