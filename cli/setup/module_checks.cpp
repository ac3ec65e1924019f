#include <fmt/core.h>

#include "cli/setup/setup.hpp"
#include "dovetail/model/internal/modules.hpp"
#include "dovetail/model/internal/text.hpp"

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

}  // namespace

check_group check_modules() {
  return {"For --engine simgrid, and for traces in JSON or SQLite",
          {check_module({"simgrid", "SimGrid"}, detail::simgrid_module, this_build().simgrid),
           check_module({"json_traces", "JSON traces"}, detail::kineto_module, this_build().simdjson),
           check_sqlite({"sqlite_traces", "nsys SQLite"}, this_build().sqlite)}};
}

}  // namespace dovetail::cli
