#include <cmath>

#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "cli/views/wrapping.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

/// Gives its JSON, and appends its text.
json add_table(const figure_table& figures, std::string& text) {
  figure_rows rows(1);
  bool has_inputs = false;
  for (std::size_t row = 0; row < figures.rows.size(); ++row) {
    std::vector cells{word_figure("row", "", figures.rows[row])};
    std::vector<std::string> inputs;
    for (const auto& [heading, column, decimals] : figures.columns) {
      if (column.empty()) continue;
      const auto [value, is_input] = row < column.size() ? column[row] : figure{};
      cells.push_back({value && std::isfinite(*value) ? heading : "", or_null(value), heading + ' ',
                       value ? fmt::format("{:.{}f}{}", *value, decimals, is_input ? '*' : ' ') : "- "});
      if (is_input) inputs.push_back(heading);
    }
    has_inputs = has_inputs || !inputs.empty();
    cells.push_back({"inputs", inputs});
    rows.add(cells);
  }
  text += fmt::format(
      "\n{}\n\n{}{}", detail::printable(figures.title), rows.lines.text(),
      has_inputs
          ? "\n  * The model was built from the paper's figure here, so agreeing with it proves nothing.\n"
          : "");
  return {{"title", figures.title}, {"rows", rows.objects}};
}

std::string chart_of(const figure_table& figures) {
  detail::bar_table bars{figures.title, figures.rows};
  for (const figure_column& column : figures.columns) {
    if (!column.figures.empty())
      bars.series.push_back({column.heading, collect(column.figures, &figure::value)});
  }
  return detail::bar_chart(bars);
}

json add_claim(const claim& each, std::string& text) {
  std::array<std::vector<std::string>, 2> places;
  json verdicts = json::object();
  for (const verdict& found : each.verdicts) {
    places.at(found.holds ? 0 : 1).push_back(detail::printable(found.where));
    verdicts[found.where] = found.holds;
  }
  text += fmt::format("  {}\n", each.text);
  if (!places[0].empty()) text += fmt::format("      holds: {}\n", fmt::join(places[0], "; "));
  if (!places[1].empty()) text += fmt::format("      FAILS: {}\n", fmt::join(places[1], "; "));
  if (each.verdicts.empty()) text += "      not tested\n";
  return {{"claim", each.text}, {"holds", verdicts}};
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

  std::string text = result.paper + (gpu ? fmt::format("\nMeasured on {}\n", gpu->identity().name)
                                         : "\nNothing is measured; --gpu does that.\n");
  const auto tables = collect(result.tables, [&](const figure_table& each) { return add_table(each, text); });
  for (const figure_table& each : result.tables) call.page().add_chart(chart_of(each));
  text += "\nClaims\n";
  const auto claims = collect(result.claims, [&](const claim& each) { return add_claim(each, text); });
  text += "\nNotes\n";
  for (const std::string& each : result.notes) text += wrapped("  - ", each, call.env().style.width);
  call.print({{"paper", result.paper},
              {"device", gpu ? json(gpu->identity().name) : json()},
              {"tables", tables},
              {"claims", claims},
              {"notes", result.notes}},
             text);
}

}  // namespace dovetail::cli
