#include <fmt/core.h>

#include "dovetail/backend/internal/simgrid.hpp"
#include "dovetail/model/internal/modules.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "entry_point.hpp"

namespace dovetail::detail {

bool was_built_with_simgrid() { return DOVETAIL_HAS_SIMGRID != 0; }

clock_source load_simgrid() try {
  if (!was_built_with_simgrid()) throw value_error("this program was built without SimGrid");
  void* symbol = simgrid_module.load();
  return [make = reinterpret_cast<decltype(&dovetail_new_simgrid_clock)>(symbol)](
             const clock_resources& resources) { return std::unique_ptr<simulation_clock>(make(resources)); };
} catch (const value_error& error) {
  throw input_error(fmt::format("the simgrid engine is not available: {}. {}; or use the native engine",
                                printable(error.what()), simgrid_module.advice()));
}

}  // namespace dovetail::detail
