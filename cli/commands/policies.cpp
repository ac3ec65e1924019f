#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

json list_entry(std::string& text, std::string_view name, std::string_view summary,
                std::span<const parameter> parameters) {
  table lines({}, 2);
  json rows = json::array();
  for (const parameter& setting : parameters) {
    lines.add({setting.name + (setting.fallback.empty() ? "" : "=") + setting.fallback, setting.help});
    rows.push_back({{"name", setting.name}, {"default", setting.fallback}, {"help", setting.help}});
  }
  text += fmt::format("{}: {}\n{}\n", detail::printable(name), detail::printable(summary), lines.text());
  return {{"name", name}, {"summary", summary}, {"parameters", rows}};
}

void policies_command(const invocation& call) {
  report findings;
  json policies = json::array();
  for (const policy_info& each : call.policies().all()) {
    policies.push_back(list_entry(findings.text, each.name, each.summary, each.parameters));
  }
  findings.summary["policies"] = std::move(policies);
  call.print(findings.summary, findings.text + "Choose one with --policy NAME[:key=value,...].\n");
}

}  // namespace dovetail::cli
