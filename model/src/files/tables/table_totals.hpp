#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "dovetail/model/internal/text.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {

/// Finds rows of totals. A label alone proves nothing, since a task may be called `sum`: the figures must add
/// up too.
class table_totals {
public:
  /// A `statistic` is such as `Max`, directly under another summary.
  enum class label_kind : std::uint8_t { task, total, maybe_total, maybe_mean, statistic };

  /// An empty label is that of a row without a name.
  [[nodiscard]] label_kind kind_of(std::string_view label) const {
    if (label.empty()) return all_are_named_ ? label_kind::maybe_total : label_kind::task;
    std::string word = letters_of(label.substr(0, 64));
    std::erase_if(word, [](char letter) { return letter == ':' || letter == '*'; });
    const auto is_among = [&](auto... words) { return ((word == std::string_view(words)) || ...); };
    if (is_among("total", "totals", "grandtotal", "subtotal", "subtotals", "gesamt", "gesamtergebnis",
                 "totale") &&
        label.find('_') == std::string_view::npos)
      return label_kind::total;
    if (is_among("average", "avg", "mean"))
      return follows_summary_ ? label_kind::statistic : label_kind::maybe_mean;
    if (follows_summary_ && is_among("min", "max", "minimum", "maximum", "median", "std", "stdev", "stddev"))
      return label_kind::statistic;
    const bool is_sum = is_among("sum", "all", "summe", "somme", "suma", "summa", "totaal", "razem", "toplam",
                                 "Итого", "合計", "合计", "总计", "합계");
    return is_sum || word.find("total") != std::string::npos ? label_kind::maybe_total : label_kind::task;
  }

  void add(const task_entry& task) {
    last_ = amounts_of(task);
    std::ranges::transform(total_, last_, total_.begin(), std::plus{});
    std::ranges::transform(subtotal_, last_, subtotal_.begin(), std::plus{});
    ++count_;
    follows_summary_ = false;
    all_are_named_ = all_are_named_ && !task.fields.name.empty();
  }

  /// Whether the stages of a row with such a label sum up the tasks above it. If so, a new subtotal starts.
  [[nodiscard]] bool take_summary(label_kind kind, const task_entry& row) {
    const amounts given = amounts_of(row);
    const bool is_labelled = kind == label_kind::total;
    if (kind == label_kind::statistic) return true;
    // A row like the one before it is one more task, though it may also be their mean.
    if (!is_labelled && (count_ < 2 || given == last_ || given == amounts{})) return false;
    follows_summary_ = kind == label_kind::maybe_mean
                           ? agree(given, total_, false, 1 / static_cast<double>(count_))
                           : agree(given, total_, is_labelled) || agree(given, subtotal_, is_labelled);
    if (follows_summary_ && kind != label_kind::maybe_mean) subtotal_ = {};
    return follows_summary_;
  }

  /// Whether the last task looks like a row of totals, whatever it is called.
  [[nodiscard]] bool ends_in_total() const {
    const auto stages = std::ranges::count_if(last_, [](double amount) { return amount > 0; });
    return count_ >= (stages > 1 ? 3U : 4U) && stages > 0 && agree(last_, total_, false, 0.5);
  }

private:
  using amounts = std::array<double, 6>;  ///< The bytes and the time of each stage.

  static amounts amounts_of(const task_entry& row) {
    amounts found{};
    for (std::size_t at = 0; at < row.stages.size(); ++at) {
      const std::optional<command>& stage = row.stages.at(at);
      if (stage && is_copy(stage->kind)) found.at(2 * at) = static_cast<double>(stage->bytes.count);
      if (stage) found.at(2 * at + 1) = to_us(stage->time);
    }
    return found;
  }

  /// A spreadsheet adds exact figures and saves rounded ones, so they agree only within 0.5%. A row that is
  /// labelled as a total may be 5% off, and may leave columns out.
  static bool agree(const amounts& row, const amounts& sums, bool is_labelled, double factor = 1) {
    return std::ranges::equal(row, sums, [&](double given, double sum) {
      return (is_labelled && given == 0) ||
             std::abs(given - factor * sum) <= (is_labelled ? 0.05 : 0.005) * factor * sum;
    });
  }

  amounts total_{};
  amounts subtotal_{};
  amounts last_{};
  std::size_t count_ = 0;
  bool all_are_named_ = true;
  bool follows_summary_ = false;
};

}  // namespace dovetail::detail
