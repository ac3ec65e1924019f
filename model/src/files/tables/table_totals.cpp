#include "files/tables/table_totals.hpp"

#include <algorithm>
#include <cmath>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

std::array<double, 6> amounts_of(const task_entry& row) {
  std::array<double, 6> found{};
  for (std::size_t at = 0; at < row.stages.size(); ++at) {
    const command stage = row.stages.at(at).value_or(command{});
    if (is_copy(stage.kind)) found.at(2 * at) = static_cast<double>(stage.bytes.count);
    found.at(2 * at + 1) = to_us(stage.time);
  }
  return found;
}

/// A spreadsheet adds exact figures and saves rounded ones, so they agree only within 0.5%. A row that is
/// labelled as a total may be 5% off, and may leave columns out.
bool agree(std::span<const double> row, std::span<const double> sums, bool is_labelled, double factor = 1) {
  return std::ranges::equal(row, sums, [&](double given, double sum) {
    return (is_labelled && given == 0) ||
           std::abs(given - factor * sum) <= (is_labelled ? 0.05 : 0.005) * factor * sum;
  });
}

}  // namespace

table_totals::label_kind table_totals::kind_of(std::string_view label) const {
  static constexpr auto totals = std::to_array<std::string_view>(
      {"total", "totals", "grandtotal", "subtotal", "subtotals", "gesamt", "gesamtergebnis", "totale"});
  static constexpr auto sums =
      std::to_array<std::string_view>({"sum", "all", "summe", "somme", "suma", "summa", "totaal", "razem",
                                       "toplam", "Итого", "合計", "合计", "总计", "합계"});
  static constexpr auto means = std::to_array<std::string_view>({"average", "avg", "mean"});
  static constexpr auto statistics = std::to_array<std::string_view>(
      {"min", "max", "minimum", "maximum", "median", "std", "stdev", "stddev"});
  if (label.empty()) return all_are_named_ ? label_kind::maybe_total : label_kind::task;
  std::string word = letters_of(label.substr(0, 64));
  std::erase_if(word, [](char letter) { return letter == ':' || letter == '*'; });
  const auto is_among = [&](const auto& words) { return std::ranges::count(words, word) != 0; };
  if (is_among(totals) && label.find('_') == std::string_view::npos) return label_kind::total;
  if (follows_summary_ && (is_among(means) || is_among(statistics))) return label_kind::statistic;
  if (is_among(sums) || word.find("total") != std::string::npos) return label_kind::maybe_total;
  return is_among(means) ? label_kind::maybe_mean : label_kind::task;
}

void table_totals::add(const task_entry& task) {
  last_ = amounts_of(task);
  std::ranges::transform(total_, last_, total_.begin(), std::plus{});
  std::ranges::transform(subtotal_, last_, subtotal_.begin(), std::plus{});
  ++count_;
  follows_summary_ = false;
  all_are_named_ = all_are_named_ && !task.fields.name.empty();
}

bool table_totals::take_summary(label_kind kind, const task_entry& row) {
  const amounts given = amounts_of(row);
  const bool is_labelled = kind == label_kind::total;
  if (kind == label_kind::statistic) return true;
  // A row like the one before it is one more task, though it may also be their mean.
  if (!is_labelled && (count_ < 2 || given == last_ || given == amounts{})) return false;
  const bool adds_up = kind == label_kind::maybe_mean
                           ? agree(given, total_, false, 1 / static_cast<double>(count_))
                           : agree(given, total_, is_labelled) || agree(given, subtotal_, is_labelled);
  if (adds_up && kind != label_kind::maybe_mean) subtotal_ = {};
  follows_summary_ = adds_up;
  return adds_up;
}

bool table_totals::ends_in_total() const {
  const auto stages = std::ranges::count_if(last_, [](double amount) { return amount > 0; });
  return count_ >= (stages > 1 ? 3U : 4U) && stages > 0 && agree(last_, total_, false, 0.5);
}

}  // namespace dovetail::detail
