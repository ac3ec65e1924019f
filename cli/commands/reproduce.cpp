#include <cmath>

#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

/// One chart for each unit, so that no axis mixes two. Their files are named after `stem`.
document charts_by_unit(const figure_table& figures, const std::string& stem) {
  std::vector<detail::bar_table> charts;
  for (const figure_column& column : figures.columns) {
    for (std::size_t row = 0; row < column.figures.size(); ++row) {
      if (!column.figures[row].value) continue;
      const std::string& unit = figures.row_units.empty() ? column.unit : figures.row_units.at(row);
      auto bars = std::ranges::find(charts, unit, &detail::bar_table::unit);
      if (bars == charts.end())
        bars = charts.insert(bars, {.title = figures.title, .rows = figures.rows, .unit = unit});
      if (bars->series.empty() || bars->series.back().name != column.heading)
        bars->series.push_back({column.heading, std::vector<std::optional<double>>(column.figures.size())});
      bars->series.back().values[row] = column.figures[row].value;
    }
  }
  document drawn;
  for (std::size_t at = 0; at < charts.size(); ++at)
    drawn += chart_figure(detail::bar_chart(charts[at]),
                          charts.size() == 1 ? stem : fmt::format("{}-{}", stem, at + 1));
  return drawn;
}

/// Gives its JSON, and appends its charts and its text.
json add_table(const figure_table& figures, const std::string& stem, document& text) {
  figure_rows rows(1);
  bool has_inputs = false;
  for (std::size_t row = 0; row < figures.rows.size(); ++row) {
    std::vector cells{word_figure("row", "", figures.rows[row])};
    std::vector<std::string> inputs;
    for (const auto& [name, column, decimals, unit] : figures.columns) {
      if (column.empty()) continue;
      const auto [value, is_input] = row < column.size() ? column[row] : figure{};
      cells.push_back({value && std::isfinite(*value) ? name : "", or_null(value), name + ' ',
                       value ? fmt::format("{:.{}f}{}", *value, decimals, is_input ? '*' : ' ') : "- "});
      if (is_input) inputs.push_back(name);
    }
    has_inputs = has_inputs || !inputs.empty();
    cells.push_back({"inputs", inputs});
    rows.add(cells);
  }
  text += heading(figures.title, fmt::format("\n{}\n\n", detail::printable(figures.title))) +
          charts_by_unit(figures, stem) + document(rows.lines);
  if (has_inputs) {
    const std::string remark =
        "* The model was built from the paper's figure here, so agreeing with it proves nothing.";
    text += either(fmt::format("\n  {}\n", remark), remark);
  }
  return {{"title", figures.title}, {"rows", rows.objects}};
}

bool is_tested(const claim& each) { return std::ranges::any_of(each.verdicts, &verdict::is_a_test); }

json add_claim(const claim& each, std::string& text, table& on_page) {
  std::array<std::vector<std::string>, 2> places;
  json verdicts = json::object();
  for (const verdict& found : each.verdicts) {
    places.at(found.holds ? 0 : 1).push_back(detail::printable(found.where));
    verdicts[found.where] = found.holds;
  }
  text += fmt::format("  {}\n", each.text);
  if (!places[0].empty()) text += fmt::format("      holds: {}\n", fmt::join(places[0], "; "));
  if (!places[1].empty()) text += fmt::format("      FAILS: {}\n", fmt::join(places[1], "; "));
  if (!is_tested(each)) {
    text += "      not tested\n";
    places[0].emplace_back("not tested");
  }
  on_page.add(
      {each.text, fmt::to_string(fmt::join(places[0], "; ")), fmt::to_string(fmt::join(places[1], "; "))});
  return {{"claim", each.text}, {"holds", verdicts}};
}

std::string claims_answer(std::span<const claim> claims) {
  const auto tested = std::ranges::count_if(claims, is_tested);
  if (tested == 0)
    return fmt::format("None of the {} claims was tested, since they need a GPU.", claims.size());
  const auto failed = std::ranges::count_if(claims, [](const claim& each) {
    return is_tested(each) && !std::ranges::all_of(each.verdicts, &verdict::holds);
  });
  return fmt::format(
      "Claims that hold wherever they were tested: {} of {}. Claims that fail somewhere: {}.{}",
      tested - failed, claims.size(), failed, tested < std::ssize(claims) ? " The others need a GPU." : "");
}

}  // namespace

void reproduce_command(const invocation& call) {
  const std::size_t paper = detail::choose("experiment", call.given().name, paper_names);
  if (call.env().reproduce == nullptr) {
    throw input_error(
        "the papers are in dovetail-reproduce, which is not with this program or does not start; "
        "`./run build` builds it, and `cmake --install` installs it");
  }
  const machine target = call.chosen_machine();
  const std::unique_ptr<testbed> gpu = call.given().gpu ? call.open_testbed(target) : nullptr;
  const reproduction result =
      call.env().reproduce(paper, {target, call.given().seed, gpu.get()}, call.given().measuring);

  document text = result.paper + (gpu ? fmt::format("\nMeasured on {}\n", gpu->identity().name)
                                      : "\nNothing is measured; --gpu does that.\n");
  text.set_answer(claims_answer(result.claims));
  std::string claims_text = "\nClaims\n";
  table claims_table({"claim", "holds for", "fails for"}, 3);
  const auto claims =
      collect(result.claims, [&](const claim& each) { return add_claim(each, claims_text, claims_table); });
  text += only_on_page(heading("Claims") + document(claims_table));
  json tables = json::array();
  for (const figure_table& each : result.tables)
    tables.push_back(add_table(each, fmt::format("{}-{}", paper_names.at(paper), tables.size() + 1), text));
  text += only_in_terminal(claims_text) + heading("Notes", "\nNotes\n");
  for (const std::string& each : result.notes) text += paragraph("  - ", each, call.env().style.width);
  call.print({{"paper", result.paper},
              {"device", gpu ? json(gpu->identity().name) : json()},
              {"tables", tables},
              {"claims", claims},
              {"notes", result.notes}},
             text);
}

}  // namespace dovetail::cli
