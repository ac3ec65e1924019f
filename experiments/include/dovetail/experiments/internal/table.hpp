#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dovetail::experiments {

/// Columns of text for a terminal. The first `left_aligned` hold words, and the rest numbers.
class table {
public:
  table(std::vector<std::string> headings, std::size_t left_aligned);

  void add(std::vector<std::string> cells);
  [[nodiscard]] std::string text() const;

private:
  std::vector<std::vector<std::string>> rows_;
  std::size_t left_aligned_;
};

}  // namespace dovetail::experiments
