#include "dovetail/kernels/catalog.hpp"

#include <algorithm>
#include <thread>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "real/table.hpp"

namespace dovetail {
namespace detail {
namespace {

const std::vector<real_kernel>& real_kernels() {
  static const std::vector<real_kernel> table = []<typename... Kernels>(std::tuple<Kernels...>) {
    std::size_t number = 0;
    return std::vector<real_kernel>{{Kernels::shape(), number++, Kernels::on_cpu, Kernels::reference}...};
  }(real_kernel_table{});
  return table;
}

}  // namespace

const real_kernel& real_kernel_for(const kernel_shape& shape) {
  const auto found = std::ranges::find_if(
      real_kernels(), [&](const real_kernel& each) { return each.shape.name == shape.name; });
  if (found == real_kernels().end())
    throw input_error("there is no code for the kernel " + quote(shape.name));
  return *found;
}

std::vector<std::uint32_t> reference_output(const real_kernel& code, kernel_arguments whole) {
  const bool is_sum = code.shape.output == output_form::sum;
  const std::uint64_t elements = whole.size * (code.shape.square ? whole.size : 1);
  std::vector<std::uint32_t> output(is_sum ? 1 : elements);
  whole.out = output.data();
  const std::uint64_t parts =
      is_sum || elements < 100'000 ? 1 : std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::jthread> helpers;
  for (std::uint64_t part = 0; part < parts; ++part) {
    whole.first = whole.size * part / parts;
    whole.count = whole.size * (part + 1) / parts - whole.first;
    part + 1 < parts ? static_cast<void>(helpers.emplace_back(code.reference, whole)) : code.reference(whole);
  }
  helpers.clear();
  return output;
}

}  // namespace detail

const kernel_catalog& built_in_kernels() {
  static const kernel_catalog shapes = [] {
    kernel_catalog all;
    for (const detail::real_kernel& each : detail::real_kernels())
      all.push_back(std::make_shared<kernel_shape>(each.shape));
    return all;
  }();
  return shapes;
}

}  // namespace dovetail
