#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/setup/setup.hpp"
#include "cli/setup/this_build.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/scheduler/internal/plugin_interface.hpp"

namespace dovetail::cli {

std::string version_text() {
  const build_facts built = this_build();
  const auto or_none = [](std::string_view text) { return std::string(text.empty() ? "none" : text); };
  table lines({}, 2);
  lines.add({"compiler", std::string(built.compiler)});
  lines.add({"build type", or_none(built.type)});
  lines.add({"CUDA", built.cuda.empty()
                         ? "none"
                         : fmt::format("{}, for architectures {}", built.cuda, built.cuda_architectures)});
  lines.add({"SimGrid", or_none(built.simgrid)});
  lines.add({"simdjson", or_none(built.simdjson)});
  lines.add({"SQLite", or_none(built.sqlite)});
  lines.add({"plug-in interface", DOVETAIL_PLUGIN_INTERFACE});
  return fmt::format("dovetail {}\n{}", version(), lines.text());
}

json version_json() {
  const build_facts built = this_build();
  json facts;
  const auto add = [&](std::string_view key, std::string_view text) {
    facts[std::string(key)] = text.empty() ? json() : json(text);
  };
  add("version", version());
  add("compiler", built.compiler);
  add("type", built.type);
  add("cuda", built.cuda);
  add("cuda_architectures", built.cuda_architectures);
  add("simgrid", built.simgrid);
  add("simdjson", built.simdjson);
  add("sqlite", built.sqlite);
  add("plugin_interface", DOVETAIL_PLUGIN_INTERFACE);
  return facts;
}

}  // namespace dovetail::cli
