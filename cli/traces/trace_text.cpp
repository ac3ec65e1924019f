#include "cli/traces/trace_text.hpp"

#include "cli/views/wrapping.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::experiments {

void add_assumptions(report& findings, const std::vector<std::string>& assumptions) {
  detail::json_block list("[]");
  if (!assumptions.empty()) findings.text += "\nAssumed:\n";
  for (const std::string& each : assumptions) {
    list.add(detail::json_quote(each));
    findings.text += wrapped("  - ", each + '.');
  }
  findings.summary.add("assumptions", list.text());
}

}  // namespace dovetail::experiments
