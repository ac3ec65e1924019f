#include "cli/commands/figure_rows.hpp"
#include "cli/setup/setup.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_interface.hpp"

namespace dovetail::cli {
namespace {

report build_report() {
  const build_facts built = this_build();
  const std::string cuda = fmt::format("{}, for architectures {}", built.cuda, built.cuda_architectures);
  report findings;
  table lines({}, 2);
  const auto add = [&](const char* key, std::string title, std::string_view value,
                       std::string_view shown = {}) {
    findings.summary[key] = value.empty() ? json() : json(value);
    if (!title.empty())
      lines.add({std::move(title), std::string(value.empty() ? "none" : shown.empty() ? value : shown)});
  };
  add("version", "", version());
  add("compiler", "compiler", built.compiler);
  add("type", "build type", built.type);
  add("cuda", "CUDA", built.cuda, cuda);
  add("cuda_architectures", "", built.cuda_architectures);
  add("simgrid", "SimGrid", built.simgrid);
  add("simdjson", "simdjson", built.simdjson);
  add("sqlite", "SQLite", built.sqlite);
  add("plugin_interface", "plug-in interface", DOVETAIL_PLUGIN_INTERFACE);
  findings.text = fmt::format("dovetail {}\n{}", version(), lines.text());
  return findings;
}

}  // namespace

std::string version_text() { return build_report().text.text(); }

void doctor_command(const invocation& call) {
  constexpr std::string_view layout = "  {:8} {:12} {}\n";
  const report build = build_report();
  document text = build.text;
  json checks;
  for (const check_group& group : {check_measuring(call.env()), check_modules(), check_plugin_tools()}) {
    text += fmt::format("\n{}\n", group.purpose);
    for (const setup_check& check : group.checks) {
      text += fmt::format(layout, check.is_found ? "found" : "MISSING", check.title,
                          detail::printable(check.detail));
      if (!check.is_found) text += fmt::format(layout, "", "", check.advice);
      checks[std::string(check.key)] = {{"found", check.is_found},
                                        {"detail", check.detail},
                                        {"advice", check.is_found ? json() : json(check.advice)}};
    }
  }
  call.print({{"build", build.summary}, {"checks", checks}},
             text + "\nEverything else, such as demo, simulate and rank, needs none of these.\n");
}

}  // namespace dovetail::cli
