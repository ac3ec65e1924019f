// Tells the formats of workloads apart. Those of other tools are refused by name.

#include "files/workload_formats.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/tables/task_table.hpp"
#include "files/take_match.hpp"

namespace dovetail {
namespace detail {
namespace {

/// Empty for any text that is not known to be of another format.
std::string_view other_format_of(std::string_view text) {
  const auto blank = one_of(" \t");
  const auto space = one_of(" \t\r\n");
  const auto comments = *(space | ('#' >> rest_of_line));
  text = text.substr(0, 4'096);
  skip_match(text, comments);
  const auto starts = [&](const auto& grammar) { return starts_with_match(text, grammar); };
  const auto has_element = [&](std::string_view tag) {
    return text.starts_with('<') && text.find(tag) != std::string_view::npos;
  };

  // The number of tasks on a line of its own, then the entry task: number 0, no time, no predecessors.
  if (starts(+any_digit >> *blank >> x3::eol >> comments >> x3::repeat(3)['0' >> +space]))
    return "a Standard Task Graph (STG) file";
  if (has_element("<adag")) return "a Pegasus DAX workflow";
  if (has_element("<graphml")) return "a GraphML graph";
  if (has_element("<gexf")) return "a GEXF graph";
  if (text.starts_with("<?xml")) return "XML";
  if (starts("graph" >> *space >> '[')) return "a GML graph";
  if (starts((x3::lit("graph") | "flowchart") >> +blank >> (x3::lit("TD") | "TB" | "BT" | "LR" | "RL") >>
             space))
    return "a Mermaid flowchart";
  if (starts(x3::lit("@HYPERPERIOD") | "@TASK_GRAPH")) return "a TGFF task graph";
  // A table may have any title, and JSON any text, so only a first word that is a key counts as YAML.
  const auto yaml_start = "---" | (+(x3::char_('a', 'z') | '_') >> ':');
  const auto yaml_list = (x3::lit("tasks:") | "jobs:") >> +space >> "- ";
  if (starts(yaml_start) && starts(*(!yaml_list >> rest_of_line >> x3::eol) >> yaml_list)) return "YAML";
  return {};
}

/// The content decides. For a file that is neither JSON nor a table, the name picks whose message to give.
bool is_json(const source_text& source) {
  if (starts_as_json(source.text)) return true;
  const std::string name = lower(source.origin);
  const std::string_view text = trim(source.text);
  const bool is_likely = name.ends_with(".json") || name.ends_with(".jsonc") ||
                         (!name.ends_with(".csv") && (text.starts_with('[') || text.starts_with("/*")));
  return is_likely && !find_task_table(source.text);
}

}  // namespace

std::string why_not_read(std::string_view format) {
  return fmt::format(
      R"(this is {}, which Dovetail does not read; convert it to a DOT graph, or to tasks with )"
      R"("after" in JSON or CSV)",
      format);
}

}  // namespace detail

workload parse_workload(const source_text& source, const kernel_catalog& kernels,
                        std::vector<std::string>* notes) {
  if (const std::string_view format = detail::other_format_of(source.text); !format.empty())
    throw input_error(fmt::format("{}: {}", detail::printable(source.origin), detail::why_not_read(format)));
  if (detail::is_json(source)) return detail::read_task_list(source, kernels);
  std::vector<std::string> unwanted;
  return detail::read_task_table(source, kernels, notes != nullptr ? *notes : unwanted);
}

}  // namespace dovetail
