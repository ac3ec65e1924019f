#pragma once

// Rows of totals. A label alone proves nothing, since a task may be called `sum`: the figures must add up
// too.

#include <array>
#include <string_view>

#include "files/task_entry.hpp"

namespace dovetail::detail {

class table_totals {
public:
  /// A `statistic` is such as `Max`, directly under another summary.
  enum class label_kind : std::uint8_t { task, total, maybe_total, maybe_mean, statistic };

  /// An empty label is that of a row without a name.
  [[nodiscard]] label_kind kind_of(std::string_view label) const;

  void add(const task_entry& task);

  /// Whether the stages of a row with such a label sum up the tasks above it. If so, a new subtotal starts.
  [[nodiscard]] bool take_summary(label_kind kind, const task_entry& row);

  /// Whether the last task looks like a row of totals, whatever it is called.
  [[nodiscard]] bool ends_in_total() const;

private:
  using amounts = std::array<double, 6>;  ///< The bytes and the time of each stage.

  amounts total_{};
  amounts subtotal_{};
  amounts last_{};
  std::size_t count_ = 0;
  bool all_are_named_ = true;
  bool follows_summary_ = false;
};

}  // namespace dovetail::detail
