#include <fmt/core.h>

#include "cli/commands.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::experiments {

std::string list_entry(std::string& text, std::string_view name, std::string_view summary,
                       std::span<const parameter> parameters) {
  using detail::json_quote;
  table lines({}, 2);
  detail::json_block rows("[]");
  for (const parameter& setting : parameters) {
    lines.add({setting.name + (setting.fallback.empty() ? "" : "=") + setting.fallback, setting.help});
    rows.add(fmt::format(R"({{"name":{},"default":{},"help":{}}})", json_quote(setting.name),
                         json_quote(setting.fallback), json_quote(setting.help)));
  }
  text += fmt::format("{}: {}\n{}\n", detail::printable(name), detail::printable(summary), lines.text());
  return fmt::format(R"({{"name":{},"summary":{},"parameters":{}}})", json_quote(name), json_quote(summary),
                     rows.text());
}

void policies_command(const invocation& call) {
  report findings;
  detail::json_block policies("[]");
  for (const policy_info& each : call.policies().all()) {
    policies.add(list_entry(findings.text, each.name, each.summary, each.parameters));
  }
  findings.summary.add("policies", policies.text());
  call.print(findings.summary, findings.text + "Choose one with --policy NAME[:key=value,...].\n");
}

}  // namespace dovetail::experiments
