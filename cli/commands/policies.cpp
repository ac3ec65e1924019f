#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

json list_entry(document& text, std::string_view name, std::string_view summary,
                std::span<const parameter> parameters) {
  figure_rows rows(2);
  for (const parameter& setting : parameters) {
    rows.add(
        {{"name", setting.name, "", setting.name + (setting.fallback.empty() ? "" : "=") + setting.fallback},
         {"default", setting.fallback},
         word_figure("help", "", setting.help)});
  }
  text += fmt::format("{}: {}\n{}\n", detail::printable(name), detail::printable(summary), rows.lines.text());
  return {{"name", name}, {"summary", summary}, {"parameters", rows.objects}};
}

void policies_command(const invocation& call) {
  document text;
  json rows = json::array();
  for (const policy_info& each : call.policies().all())
    rows.push_back(list_entry(text, each.name, each.summary, each.parameters));
  call.print({{"policies", rows}}, text + "Choose one with --policy NAME[:key=value,...].\n");
}

}  // namespace dovetail::cli
