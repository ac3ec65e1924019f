#include "cli/traces/trace_text.hpp"

#include "cli/views/wrapping.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::cli {

void add_assumptions(report& findings, const std::vector<std::string>& assumptions) {
  if (!assumptions.empty()) findings.text += "\nAssumed:\n";
  for (const std::string& each : assumptions) {
    findings.text += wrapped("  - ", each + '.');
  }
  findings.summary["assumptions"] = assumptions;
}

}  // namespace dovetail::cli
