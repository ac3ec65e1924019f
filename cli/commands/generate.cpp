#include <filesystem>
#include <ostream>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/generators.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

void list_generators(const invocation& call) {
  if (call.given().output) throw input_error("-o needs a generator; `dovetail generate` lists them");
  report findings;
  json rows = json::array();
  for (const generator& each : generators())
    rows.push_back(list_entry(findings.text, each.name, each.summary, each.parameters));
  findings.summary["generators"] = std::move(rows);
  call.print(findings.summary,
             findings.text + "Any command takes gen:NAME[:key=value,...] in place of a workload's file.\n");
}

}  // namespace

void generate_command(const invocation& call) {
  const settings& given = call.given();
  if (given.name.empty()) return list_generators(call);
  const bool is_file = given.rates.gpu || std::filesystem::is_regular_file(given.name) ||
                       given.name.find_first_of("./") < given.name.find(':');
  if (is_file) call.refuse_to_overwrite({given.name});
  const bool has_prefix = given.name.starts_with(generator_prefix);
  std::vector<std::string> notes;
  const machine target = call.chosen_machine();
  workload work =
      call.open_workload(is_file || has_prefix ? given.name : std::string(generator_prefix) + given.name,
                         notes)
          .make(given.seed, target);
  const detail::streamed_text text =
      detail::set_aside(detail::streamed_json(work), given.output.value_or("/dev/stdout"));
  work = resolve(std::move(work), target);
  for (const std::string& each : notes) call.note(each);
  if (!given.output) return text([&](std::string_view piece) { *call.env().out << piece; });
  // A workload without a mark may be the user's own, so only its very text shows that nothing would be lost.
  call.outputs().check_replaceable(text);
  call.outputs().write("-o", text);
  json summary;
  summary["tasks"] = work.tasks.size();
  call.print(summary, fmt::format("{} tasks in {}\n", work.tasks.size(), detail::printable(*given.output)));
}

}  // namespace dovetail::cli
