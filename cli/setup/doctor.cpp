#include <fmt/core.h>

#include "cli/setup/checks.hpp"
#include "cli/setup/setup.hpp"
#include "dovetail/model/detail/text.hpp"

namespace dovetail::experiments {
namespace {

std::string check_text(const setup_check& check) {
  constexpr std::string_view layout = "  {:8} {:12} {}\n";
  const std::string line =
      fmt::format(layout, check.is_found ? "found" : "MISSING", check.title, detail::printable(check.detail));
  return check.is_found ? line : line + fmt::format(layout, "", "", check.advice);
}

std::string check_json(const setup_check& check) {
  return fmt::format(R"({{"found":{},"detail":{},"advice":{}}})", check.is_found,
                     detail::json_quote(check.detail),
                     check.is_found ? "null" : detail::json_quote(check.advice));
}

}  // namespace

void doctor_command(const invocation& call) {
  std::string text = version_text();
  detail::json_block checks("{}");
  for (const check_group& group : {check_measuring(call.world()), check_modules(), check_plugin_tools()}) {
    text += fmt::format("\n{}\n", group.purpose);
    for (const setup_check& check : group.checks) {
      text += check_text(check);
      checks.add(check.key, check_json(check));
    }
  }
  detail::json_block summary("{}");
  summary.add("build", version_json());
  summary.add("checks", checks.text());
  call.print(summary, text + "\nEverything else, such as demo, simulate and rank, needs none of these.\n");
}

}  // namespace dovetail::experiments
