#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "charts/value_axis.hpp"
#include "dovetail/analysis/internal/memory_account.hpp"
#include "dovetail/analysis/internal/pictures.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::size_t letters = 26;
constexpr std::size_t most_rows = 4;  // For one engine; further commands share the last.
constexpr std::size_t margin = 12;
constexpr std::size_t room_for_share = 7;
constexpr std::array backgrounds{117, 215, 114, 218, 229, 147, 180, 80};  // Pale, for black letters.

/// Numbers tasks by name, so that a task has the same letter in every timeline.
class legend {
public:
  explicit legend(std::span<const titled_timeline> runs) {
    for (const titled_timeline& each : runs) {
      for (const std::string& name : each.run->tasks) {
        if (numbers_.emplace(name, names_.size()).second) names_.emplace_back(name);
      }
    }
    // Tasks that are called A, B and so on keep those letters.
    const auto is_letter = [&](std::string_view name) {
      return name.size() == 1 && name[0] >= 'A' && name[0] - 'A' < std::ssize(names_) && name[0] <= 'Z';
    };
    if (!std::ranges::all_of(names_, is_letter)) return;
    std::ranges::sort(names_);
    for (auto& [name, number] : numbers_) number = static_cast<std::size_t>(name[0] - 'A');
  }

  [[nodiscard]] std::size_t number_of(std::string_view name) const { return numbers_.at(name); }

  [[nodiscard]] std::string text(std::size_t width) const {
    if (names_.size() > letters) {
      return "  The tasks take the letters in turn; a capital starts a command.\n";
    }
    std::string result;
    std::size_t line_start = 0;
    for (std::size_t number = 0; number < names_.size(); ++number) {
      const std::string item =
          fmt::format("  {} {}", static_cast<char>('A' + number), printable(names_[number]));
      if (number > 0 && result.size() - line_start + item.size() > width)
        line_start = (result += '\n').size();
      result += item;
    }
    return result + '\n';
  }

private:
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::vector<std::string_view> names_;
};

struct cell {
  double filled = 0;
  double largest_part = 0;
  const timeline_entry* shown = nullptr;
};

struct row {
  std::vector<cell> cells;
  double filled = 0;
};

void paint(row& line, const timeline_entry& entry, double cell_us) {
  const double from = to_us(entry.start) / cell_us;
  const double to = to_us(entry.end) / cell_us;
  for (auto at = static_cast<std::size_t>(from); at < line.cells.size() && static_cast<double>(at) < to;
       ++at) {
    const double part = std::min(to, static_cast<double>(at + 1)) - std::max(from, static_cast<double>(at));
    cell& spot = line.cells[at];
    const double added = std::min(part, 1 - spot.filled);
    spot.filled += added;
    line.filled += added;
    // A command too short to fill half of any cell still shows, in the cell that holds its middle.
    const bool holds_middle = at == static_cast<std::size_t>((from + to) / 2);
    if (part <= spot.largest_part || (part < 0.5 && !holds_middle)) continue;
    spot.largest_part = part;
    spot.shown = &entry;
  }
}

std::string cells_text(const row& line, const timeline& run, const legend& key, bool colour) {
  std::string text;
  const timeline_entry* last = nullptr;
  for (const cell& spot : line.cells) {
    const bool starts = spot.shown != std::exchange(last, spot.shown);
    if (spot.shown == nullptr) {
      text += colour && starts ? "\x1b[0m." : ".";
      continue;
    }
    const std::size_t number = key.number_of(run.tasks[spot.shown->ref.task]);
    if (colour && starts)
      text += fmt::format("\x1b[38;5;16;48;5;{}m", backgrounds.at(number % backgrounds.size()));
    const char letter = static_cast<char>((starts ? 'A' : 'a') + number % letters);
    text += colour && !starts ? ' ' : letter;
  }
  return colour ? text + "\x1b[0m" : text;
}

/// `gpu2 compute` becomes `2 compute`, which fits the margin.
std::string row_label(std::string_view engine_name) {
  return printable(without_device(engine_name) == engine_name ? engine_name : engine_name.substr(3));
}

std::string rows_text(const timeline& run, const legend& key, std::size_t cells, double cell_us,
                      bool colour) {
  const std::vector<std::size_t> row_of = rows_of(run, by_start(run), from_us(cell_us));
  std::map<std::pair<engine_id, std::size_t>, row> rows;
  for (std::size_t at = 0; at < run.entries.size(); ++at) {
    row& line = rows[{run.entries[at].engine, std::min(row_of[at], most_rows - 1)}];
    line.cells.resize(cells);
    paint(line, run.entries[at], cell_us);
  }
  std::string text;
  for (const auto& [place, line] : rows) {
    // Commands that share the last row can fill more of the last cell than the run lasts.
    const double busy =
        line.filled == 0
            ? 0
            : std::min(100.0, 100 * line.filled * cell_us / std::max(to_us(run.makespan), cell_us));
    text +=
        fmt::format("  {:<{}.{}} {} {:3.0f}%\n", place.second == 0 ? row_label(run.engines[place.first]) : "",
                    margin - 3, margin - 3, cells_text(line, run, key, colour), busy);
  }
  return text;
}

/// Each cell has the most that was in use during it, in tenths of the capacity or else of the peak.
std::string memory_row_text(const memory_account& account, std::size_t cells, double cell_us) {
  const auto whole =
      static_cast<double>(std::max<std::uint64_t>(1, account.capacity.value_or(account.peak.total()).count));
  constexpr double rounding = 1e-9;  // A level that ends on the border of a cell does not reach into it.
  std::vector<byte_count> most(cells);
  for (std::size_t at = 0; at + 1 < account.levels.size(); ++at) {
    const double from =
        std::min(to_us(account.levels[at].from) / cell_us + rounding, static_cast<double>(cells));
    const double to = to_us(account.levels[at + 1].from) / cell_us - rounding;
    for (auto spot = static_cast<std::size_t>(from); spot < cells && static_cast<double>(spot) < to; ++spot)
      most[spot] = std::max(most[spot], account.levels[at].total());
  }
  std::string text;
  for (const byte_count held : most) {
    const double tenths = std::min(10.0, std::round(10 * static_cast<double>(held.count) / whole));
    text += held.count == 0 ? '.' : std::string_view("0123456789#").at(static_cast<std::size_t>(tenths));
  }
  return fmt::format("  {:<{}} {}\n", "memory", margin - 3, text);
}

/// Empty if no timeline has a row for its memory.
std::string memory_legend_text(std::span<const titled_timeline> runs) {
  const auto shown = std::ranges::find_if(runs, [](const auto& each) { return each.memory != nullptr; });
  if (shown == runs.end()) return "";
  return fmt::format("  Memory in use is in tenths of {}; # is ten.\n",
                     shown->memory->capacity ? "the machine's" : "its peak");
}

std::string axis_text(std::size_t cells, double cell_us) {
  constexpr double least_cells_between_marks = 12;
  const double step = round_step(cell_us * least_cells_between_marks);
  const auto [unit, unit_us] = step >= 1e6   ? std::pair("s", 1e6)
                               : step >= 1e3 ? std::pair("ms", 1e3)
                                             : std::pair("us", 1.0);

  std::string text;
  for (int mark = 0; mark * step / cell_us < static_cast<double>(cells - 1); ++mark) {
    text.resize(margin + static_cast<std::size_t>(std::lround(mark * step / cell_us)), ' ');
    text += mark == 0 ? "|0" : fmt::format("|{:g} {}", mark * step / unit_us, unit);
  }
  return text + '\n';
}

}  // namespace

std::string draw(std::span<const titled_timeline> runs, drawing_style style) {
  duration span{1};
  for (const titled_timeline& each : runs) {
    span = std::max(span, each.run->makespan);
    for (const timeline_entry& entry : each.run->entries) span = std::max(span, entry.end);
  }
  const std::size_t cells = std::max(style.width, 2 * (margin + room_for_share)) - margin - room_for_share;
  const double cell_us = to_us(span) / static_cast<double>(cells);
  const legend key(runs);

  std::string text;
  for (const titled_timeline& each : runs) {
    text += fmt::format("{}: {}\n", printable(each.title), pretty(each.run->makespan));
    text += rows_text(*each.run, key, cells, cell_us, style.colour);
    if (each.memory) text += memory_row_text(*each.memory, cells, cell_us);
  }
  return text + axis_text(cells, cell_us) + key.text(style.width) + memory_legend_text(runs);
}

}  // namespace dovetail::detail
