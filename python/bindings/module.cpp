#include "bindings.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/modules.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace {

/// A rate in bytes a second, a size in bytes, or a time in microseconds.
std::optional<double> amount_in(const std::string& text) try {
  using namespace dovetail::detail;
  if (text.ends_with("/s")) return parse_bandwidth(text).bytes_per_second;
  return text.ends_with('B') ? static_cast<double>(parse_size(text).count)
                             : dovetail::to_us(parse_time(text));
} catch (const dovetail::detail::value_error&) {
  return std::nullopt;
}

std::uint64_t size_in(const std::string& argument, const std::string& text) try {
  return dovetail::detail::parse_size(text).count;
} catch (const dovetail::detail::value_error& error) {
  throw dovetail::input_error(argument + ": " + error.what());
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  using namespace dovetail;
  using namespace dovetail::python;
  py::register_exception<input_error>(module, "InputError", PyExc_ValueError);
  py::register_exception<run_error>(module, "RunError", PyExc_RuntimeError);
  py::register_exception<no_gpu_error>(module, "NoGpuError", PyExc_RuntimeError);
  module.def("set_program_folder", &detail::set_program_folder);
  module.def("estimate_mean", [](const std::vector<double>& values) {
    const detail::estimate found = detail::estimate_mean(values);
    return std::pair(found.mean, found.margin);
  });
  module.def("amount_in", &amount_in);
  module.def("size_in", &size_in);
  module.def("size_text", [](std::uint64_t bytes) { return detail::pretty(byte_count{bytes}); });
  bind_values(module);
  bind_planner(module);
  bind_staging(module);
  bind_dispatch_view(module);
  bind_search(module);
  bind_commands(module);
}
