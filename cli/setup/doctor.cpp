#include "cli/commands/figure_rows.hpp"
#include "cli/setup/setup.hpp"
#include "dovetail/model/internal/modules.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_interface.hpp"

namespace dovetail::cli {
namespace {

/// The version is empty if the module was not built.
setup_check check_module(const setup_check& check, const detail::optional_module& part,
                         std::string_view version) {
  const std::string advice = part.advice() + '.';
  if (version.empty())
    return check.missing(fmt::format("this program was built without {}", part.library), advice);
  try {
    static_cast<void>(part.load());
    return check.found(fmt::format("{} {}", part.library, version));
  } catch (const detail::value_error& error) {
    return check.missing(error.what(), advice);
  }
}

setup_check check_sqlite(const setup_check& check, std::string_view version) {
  return version.empty() ? check.missing("this program was built without SQLite",
                                         fmt::format("{}.", detail::sqlite_advice))
                         : check.found(fmt::format("SQLite {}", version));
}

check_group check_modules() {
  return {"For --engine simgrid, and for traces in JSON or SQLite",
          {check_module({"simgrid", "SimGrid"}, detail::simgrid_module, this_build().simgrid),
           check_module({"json_traces", "JSON traces"}, detail::kineto_module, this_build().simdjson),
           check_sqlite({"sqlite_traces", "nsys SQLite"}, this_build().sqlite)}};
}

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

std::string version_text() { return build_report().text; }

void doctor_command(const invocation& call) {
  constexpr std::string_view layout = "  {:8} {:12} {}\n";
  auto [build, text] = build_report();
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
  call.print({{"build", build}, {"checks", checks}},
             text + "\nEverything else, such as demo, simulate and rank, needs none of these.\n");
}

}  // namespace dovetail::cli
