#include "cli/views/scatter_plot.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {

std::string scatter_plot(std::span<const plotted_run> runs, std::size_t width) {
  constexpr std::size_t margin = 12;
  constexpr std::size_t rows = 25;
  constexpr std::size_t rows_per_label = 6;
  constexpr char mixed = '*';
  const std::size_t columns = std::clamp<std::size_t>(width, margin + 32, margin + 3 * rows) - margin - 2;

  const auto logarithm = [](duration time) { return std::log(to_us(std::max(time, duration{1}))); };
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const plotted_run& run : runs) {
    least = std::min({least, logarithm(run.measured), logarithm(run.predicted)});
    most = std::max({most, logarithm(run.measured), logarithm(run.predicted), least + 0.1});
  }
  const auto cell = [&](double value, std::size_t cells) {
    return static_cast<std::size_t>(
        std::lround((value - least) / (most - least) * static_cast<double>(cells - 1)));
  };
  const auto at_row = [&](std::size_t row) {
    return std::lerp(least, most, static_cast<double>(row) / (rows - 1));
  };
  const auto label = [&](std::size_t row) { return detail::pretty(from_us(std::exp(at_row(row)))); };

  std::vector<std::string> grid(rows, std::string(columns, ' '));
  for (std::size_t row = 0; row < rows; ++row) grid[row][cell(at_row(row), columns)] = '.';
  for (const plotted_run& run : runs) {
    char& mark = grid[cell(logarithm(run.predicted), rows)][cell(logarithm(run.measured), columns)];
    mark = mark == ' ' || mark == '.' || mark == run.mark ? run.mark : mixed;
  }

  std::string text = fmt::format("{:>{}}\n", "predicted", margin);
  for (std::size_t row = rows; row-- > 0;) {
    grid[row].erase(grid[row].find_last_not_of(' ') + 1);
    text += fmt::format("{:>{}} |{}\n", row % rows_per_label == 0 ? label(row) : "", margin, grid[row]);
  }
  return text + fmt::format("{:>{}} +{}\n{:>{}}  {:<{}}{:^{}}{:>{}}\n", "", margin, std::string(columns, '-'),
                            "measured", margin, label(0), columns / 3, label(rows / 2), columns / 3,
                            label(rows - 1), columns / 3);
}

}  // namespace dovetail::cli
