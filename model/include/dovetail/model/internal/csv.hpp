#pragma once

// What tables of tasks and tables of traces share: separators, cells, and titles with units.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::detail {

inline constexpr std::string_view csv_separators = ",;\t|";

struct csv_row {
  std::uint32_t line = 0;
  std::vector<std::string> cells;  ///< Trimmed.
  bool quote_left_open = false;    ///< The text ended inside a quoted cell.

  [[nodiscard]] bool is_blank() const;
};

/// RFC 4180, with any separator and any kind of line end.
class csv_reader {
public:
  csv_reader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// False at the end of the text.
  bool next(csv_row& row);

private:
  /// False if the closing quote is missing.
  bool take_quoted(std::string& cell);

  std::string_view rest_;
  char separator_;
  std::uint32_t line_ = 1;
};

struct column_title {
  std::string name;
  std::string unit;
};

/// Takes `kernel (ms)`, `Kernel time [ms]`, `kernel_ms`, `kernelMs`, `kernel/ms` and `kernel in ms`.
[[nodiscard]] column_title split_title(std::string text);

}  // namespace dovetail::detail
