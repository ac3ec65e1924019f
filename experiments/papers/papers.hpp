#pragma once

// The papers' experiments: their figures beside the model's and a GPU's, and which of their claims hold.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/measurement.hpp"

namespace dovetail::experiments {

inline constexpr std::array<std::string_view, 7> paper_names{"nakagawa",  "cupp",   "raju",   "valero",
                                                             "reduction", "memory", "reorder"};

struct figure {
  std::optional<double> value;
  bool is_input = false;  ///< The model was built from it, so agreeing with it proves nothing.
};

struct figure_column {
  std::string heading;
  std::vector<figure> figures;  ///< By row. Empty for a column that was not measured, which is left out.
  int decimals = 2;
  std::string unit;  ///< Only where the table's title does not give one for all.
};

struct figure_table {
  std::string title;
  std::vector<std::string> rows;
  std::vector<figure_column> columns;
  std::vector<std::string> row_units;  ///< Only in a table whose rows differ in their unit.
};

struct verdict {
  std::string where;  ///< Such as "gtx1050 model" or "measured".
  bool holds = false;

  /// The figures that a claim was drawn from are no test of it.
  [[nodiscard]] bool is_a_test() const { return !where.ends_with("paper"); }
};

struct claim {
  std::string text;
  std::vector<verdict> verdicts;
};

struct reproduction {
  std::string paper;
  std::vector<figure_table> tables;
  std::vector<claim> claims;
  std::vector<std::string> notes;
};

/// Today's machine, and a GPU if the figures are to be measured too.
struct paper_context {
  machine target;
  std::uint64_t seed = 0;
  testbed* gpu = nullptr;
  const meter* instrument = nullptr;  ///< Set by `reproduce_paper` if there is a GPU.

  [[nodiscard]] std::string model_name() const { return target.name + " model"; }

  /// Interleaved; empty without a GPU. Throws for a wrong output.
  [[nodiscard]] std::vector<double> measure_us(std::span<const schedule> rivals) const;
};

[[nodiscard]] figure_column column_of(std::string heading, const std::vector<double>& values,
                                      int decimals = 2);

/// The predicted makespan under a built-in policy.
[[nodiscard]] double predicted_us(std::string_view policy, const workload& resolved, const machine& target);

/// Judges a claim on each column that has figures. `test` takes a function from a row to its value.
template <typename Test>
[[nodiscard]] claim judge(std::string text, std::span<const figure_column> columns, const Test& test) {
  claim result{std::move(text)};
  for (const figure_column& column : columns) {
    if (column.figures.empty()) continue;
    result.verdicts.push_back(
        {column.heading, test([&](std::size_t row) { return column.figures.at(row).value.value(); })});
  }
  return result;
}

/// Takes a position in `paper_names`. With a GPU, the model has the link's rates of the moment.
[[nodiscard]] reproduction reproduce_paper(std::size_t paper, paper_context context,
                                           measure_options measuring);

[[nodiscard]] reproduction reproduce_nakagawa(const paper_context& context);
[[nodiscard]] reproduction reproduce_cupp(const paper_context& context);
[[nodiscard]] reproduction reproduce_raju(const paper_context& context);
[[nodiscard]] reproduction reproduce_valero(const paper_context& context);
[[nodiscard]] reproduction reproduce_reduction(const paper_context& context);
[[nodiscard]] reproduction reproduce_memory(const paper_context& context);
[[nodiscard]] reproduction reproduce_reorder(const paper_context& context);

}  // namespace dovetail::experiments
