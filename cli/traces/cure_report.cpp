#include "cli/traces/cure_report.hpp"

#include <fmt/format.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

std::string options_of(const tried_cures& tried) {
  return fmt::to_string(fmt::join(collect(tried.cures, &cure::option), " "));
}

json cure_json(const tried_cures& tried, bool is_pytorch) {
  const predicted_change& answer = tried.answer;
  return {{"options", options_of(tried)},
          {"makespan_us", to_us(answer.changed.run.makespan)},
          {"low_us", to_us(answer.range.start)},
          {"high_us", to_us(answer.range.end)},
          {"speedup", answer.speedup()},
          {"too_distorted", !answer.distortions.empty()},
          {"code", collect(tried.cures, is_pytorch ? &cure::in_pytorch : &cure::in_cuda)}};
}

std::vector<std::string> cure_row(const tried_cures& tried) {
  const predicted_change& answer = tried.answer;
  if (!answer.distortions.empty())
    return {options_of(tried), "-", "-", "too distorted; give that option to see why"};
  return {options_of(tried), detail::pretty(answer.changed.run.makespan),
          fmt::format("{:.2f}x", answer.speedup()),
          fmt::format("{} to {}", detail::pretty(answer.range.start), detail::pretty(answer.range.end))};
}

document code_of(const cure& one, bool is_pytorch) {
  return fmt::format("\n{}{}{}:\n", one.option, one.condition.empty() ? "" : ", if ", one.condition) +
         code_lines("    ", is_pytorch ? one.in_pytorch : one.in_cuda);
}

}  // namespace

bool is_worthwhile(const tried_cures& tried) {
  return tried.answer.distortions.empty() && tried.answer.speedup() >= 1.01;
}

void add_cures(report& findings, std::span<const tried_cures> tried, bool is_pytorch) {
  table lines({"cure", "time", "speed-up", "likely range"}, 1);
  json& rows = findings.summary["cures"] = json::array();
  std::vector<const cure*> worthwhile;
  for (const tried_cures& each : tried) {
    lines.add(cure_row(each));
    rows.push_back(cure_json(each, is_pytorch));
    for (const cure* part : each.cures) {
      if (is_worthwhile(each) && std::ranges::count(worthwhile, part) == 0) worthwhile.push_back(part);
    }
  }
  findings.text += heading("Every cure", "\n") + document(lines);
  if (worthwhile.empty()) findings.text += "\nNone of the usual cures gains 1%.\n";
  for (const cure* each : worthwhile) findings.text += code_of(*each, is_pytorch);
}

}  // namespace dovetail::cli
