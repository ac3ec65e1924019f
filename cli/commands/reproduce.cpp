#include <cmath>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "cli/views/wrapping.hpp"
#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

/// Gives its JSON, and appends its text.
json add_table(const figure_table& figures, std::string& text) {
  std::vector<const figure_column*> columns;
  std::vector<std::string> headings{""};
  for (const figure_column& each : figures.columns) {
    if (each.figures.empty()) continue;
    columns.push_back(&each);
    headings.push_back(each.heading + ' ');
  }
  table lines(std::move(headings), 1);
  json rows = json::array();
  bool has_inputs = false;
  for (std::size_t row = 0; row < figures.rows.size(); ++row) {
    std::vector<std::string> cells{figures.rows[row]};
    json values{{"row", figures.rows[row]}};
    std::vector<std::string> inputs;
    for (const figure_column* column : columns) {
      const figure shown = row < column->figures.size() ? column->figures[row] : figure{};
      cells.push_back(
          shown.value ? fmt::format("{:.{}f}{}", *shown.value, column->decimals, shown.is_input ? '*' : ' ')
                      : "- ");
      if (shown.value && std::isfinite(*shown.value)) values[column->heading] = *shown.value;
      if (shown.is_input) inputs.push_back(column->heading);
    }
    has_inputs = has_inputs || !inputs.empty();
    lines.add(std::move(cells));
    values["inputs"] = inputs;
    rows.push_back(std::move(values));
  }
  text += fmt::format(
      "\n{}\n\n{}{}", detail::printable(figures.title), lines.text(),
      has_inputs
          ? "\n  * The model was built from the paper's figure here, so agreeing with it proves nothing.\n"
          : "");
  return {{"title", figures.title}, {"rows", rows}};
}

std::string chart_of(const figure_table& figures) {
  detail::bar_table bars{figures.title, figures.rows};
  for (const figure_column& column : figures.columns) {
    if (column.figures.empty()) continue;
    bars.series.push_back({column.heading});
    for (const figure& each : column.figures) bars.series.back().values.push_back(each.value);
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
  paper_context context{call.chosen_machine(), call.given().seed};
  const std::unique_ptr<testbed> gpu = call.given().gpu ? call.open_testbed(context.target) : nullptr;
  std::optional<meter> instrument;
  if (gpu) {
    measure_options options = call.given().measuring;
    options.traced_repeats = 0;
    context.instrument = &instrument.emplace(*gpu, context.target, options);
    context.gpu = gpu.get();
    context.target = instrument->current_machine();
  }
  const reproduction result = call.env().reproduce(paper, context);

  std::string text = result.paper + (gpu ? fmt::format("\nMeasured on {}\n", gpu->identity().name)
                                         : "\nNothing is measured; --gpu does that.\n");
  json tables = json::array();
  json claims = json::array();
  for (const figure_table& each : result.tables) {
    tables.push_back(add_table(each, text));
    call.page().add_chart(chart_of(each));
  }
  text += "\nClaims\n";
  for (const claim& each : result.claims) claims.push_back(add_claim(each, text));
  text += "\nNotes\n";
  for (const std::string& each : result.notes) {
    text += wrapped("  - ", each, call.env().style.width);
  }
  json summary;
  summary["paper"] = result.paper;
  summary["device"] = gpu ? json(gpu->identity().name) : json();
  summary["tables"] = std::move(tables);
  summary["claims"] = std::move(claims);
  summary["notes"] = result.notes;
  call.print(summary, text);
}

}  // namespace dovetail::cli
