#include "files/other_formats.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "files/take_match.hpp"

namespace dovetail::detail {
namespace {

std::string describe_other_format(std::string_view format) {
  return fmt::format(
      "this is {}, which Dovetail does not read; convert it to a DOT graph, or to tasks with \"after\" in "
      "JSON "
      "or CSV",
      format);
}

/// Empty for any text that is not known to be of another format.
std::string_view other_format_of(std::string_view text) {
  const auto blank = one_of(" \t");
  const auto space = one_of(" \t\r\n");
  const auto digit = x3::char_('0', '9');
  const auto comments = *(space | ('#' >> *(x3::char_ - x3::eol)));
  text = text.substr(0, 4'096);
  skip_match(text, comments);
  const auto starts = [&](const auto& grammar) { return starts_with_match(text, grammar); };
  const auto has_element = [&](std::string_view tag) {
    return text.starts_with('<') && text.find(tag) != std::string_view::npos;
  };

  // The number of tasks on a line of its own, then the entry task: number 0, no time, no predecessors.
  if (starts(+digit >> *blank >> x3::eol >> comments >> x3::repeat(3)['0' >> +space]))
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
  const auto line = *(x3::char_ - x3::eol) >> x3::eol;
  const auto yaml_list = (x3::lit("tasks:") | "jobs:") >> +space >> "- ";
  if (starts(yaml_start) && starts(*(line - yaml_list) >> yaml_list)) return "YAML";
  return {};
}

}  // namespace

void refuse_other_format(const source_text& source) {
  if (const std::string_view format = other_format_of(source.text); !format.empty())
    throw input_error(fmt::format("{}: {}", printable(source.origin), describe_other_format(format)));
}

void refuse_other_format(const json_node& root) {
  if (root.find("workflow") && !root.find("tasks"))
    root.fail(describe_other_format("a WfCommons workflow (WfFormat)"));
  if (root.find("nodes") && (root.find("links") || root.find("edges")))
    root.fail(describe_other_format("a node-link graph, as NetworkX writes"));
}

}  // namespace dovetail::detail
