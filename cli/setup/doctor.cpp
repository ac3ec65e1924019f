#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/setup/checks.hpp"
#include "cli/setup/setup.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

std::string check_text(const setup_check& check) {
  constexpr std::string_view layout = "  {:8} {:12} {}\n";
  const std::string line =
      fmt::format(layout, check.is_found ? "found" : "MISSING", check.title, detail::printable(check.detail));
  return check.is_found ? line : line + fmt::format(layout, "", "", check.advice);
}

json check_json(const setup_check& check) {
  return {{"found", check.is_found},
          {"detail", check.detail},
          {"advice", check.is_found ? json() : json(check.advice)}};
}

}  // namespace

void doctor_command(const invocation& call) {
  std::string text = version_text();
  json checks;
  for (const check_group& group : {check_measuring(call.env()), check_modules(), check_plugin_tools()}) {
    text += fmt::format("\n{}\n", group.purpose);
    for (const setup_check& check : group.checks) {
      text += check_text(check);
      checks[std::string(check.key)] = check_json(check);
    }
  }
  json summary;
  summary["build"] = version_json();
  summary["checks"] = std::move(checks);
  call.print(summary, text + "\nEverything else, such as demo, simulate and rank, needs none of these.\n");
}

}  // namespace dovetail::cli
