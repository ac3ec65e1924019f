#include "dovetail/model/internal/real_kernels.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

std::uint64_t pieces_of(std::uint64_t total, std::uint64_t piece) { return (total + piece - 1) / piece; }

/// Of an element, or of a matrix's row.
std::uint64_t unit_bytes(const kernel_use& use) {
  return use.shape->element.count * (use.shape->square ? use.size : 1);
}

double steps_per_element(const kernel_use& use) {
  return use.shape->cubic ? static_cast<double>(use.size) : 1;
}

command copy_of(command_kind kind, const array_part& part) {
  return {.kind = kind,
          .rows = static_cast<std::uint32_t>(part.rows > 1 ? part.rows : 0),
          .bytes = {part.width * part.rows}};
}

/// The wait for the cache lines that a CPU tile shares with its neighbours, as so many more steps. A tile of
/// one granule waits for both of its edges at once.
double steps_for_edges(const kernel_use& use, const kernel_cost& cost) {
  if (!is_ragged(use)) return 0;
  return cost.ragged_rows * static_cast<double>(use.size) / (use.count > use.shape->granule ? 1 : 2);
}

}  // namespace

bool is_ragged(const kernel_use& use) {
  constexpr std::uint64_t cache_line = 64;
  return use.shape->output == output_form::transposed && unit_bytes(use) % cache_line != 0;
}

std::uint64_t input_bytes(const kernel_use& use) { return unit_bytes(use) * use.size; }

std::uint64_t output_bytes(const kernel_use& use) {
  if (use.shape->output != output_form::sum) return input_bytes(use);
  return use.shape->element.count * (1 + pieces_of(use.size, use.shape->granule));
}

std::vector<std::size_t> arrays_copied(const kernel_use& use) {
  std::vector<std::size_t> arrays;
  for (std::size_t array = 0; array < use.shape->inputs.size(); ++array) {
    const kernel_step copier =
        use.shape->inputs[array].shared ? kernel_step::shared_inputs : kernel_step::range;
    if (use.is_whole() || use.step == copier) arrays.push_back(array);
  }
  return arrays;
}

array_part input_part(const kernel_use& use, std::size_t array) {
  const input_array& input = use.shape->inputs[array];
  if (input.shared) return {.width = input_bytes(use)};
  const std::uint64_t from = use.first - std::min(use.first, input.halo);
  const std::uint64_t to = std::min(use.size, use.first + use.count + input.halo);
  return {.offset = from * unit_bytes(use), .width = (to - from) * unit_bytes(use)};
}

array_part output_part(const kernel_use& use) {
  const std::uint64_t element = use.shape->element.count;
  if (use.shape->output == output_form::sum) {
    return {.offset = use.count == use.size ? 0 : element * (1 + use.first / use.shape->granule),
            .width = element};
  }
  if (use.shape->output == output_form::transposed && !use.is_whole()) {
    return {.offset = use.first * element,
            .width = use.count * element,
            .rows = use.size,
            .pitch = unit_bytes(use)};
  }
  return {.offset = use.first * unit_bytes(use), .width = use.count * unit_bytes(use)};
}

std::uint64_t blocks_of(const kernel_use& use) {
  return pieces_of(use.count, use.shape->block) *
         (use.shape->square ? pieces_of(use.size, use.shape->block) : 1);
}

double steps_of(const kernel_use& use) {
  return static_cast<double>(use.count * (use.shape->square ? use.size : 1)) * steps_per_element(use);
}

double padded_steps(const kernel_use& use, std::uint32_t multiprocessors) {
  if (multiprocessors == 0) return steps_of(use);
  const std::uint64_t blocks = pieces_of(blocks_of(use), multiprocessors) * multiprocessors;
  return static_cast<double>(blocks * use.shape->block * (use.shape->square ? use.shape->block : 1)) *
         steps_per_element(use);
}

const kernel_cost& cost_of(const kernel_use& use, const machine& target) {
  const auto found = target.kernels.find(use.shape->name);
  if (found == target.kernels.end()) {
    throw value_error(
        fmt::format("machine {} has no cost for {}; its file can give one under \"kernels\", as `dovetail "
                    "calibrate` does",
                    quote(target.name), quote(use.shape->name)));
  }
  return found->second;
}

std::vector<command> commands_for(const kernel_use& use, const machine& target) {
  const kernel_cost& cost = cost_of(use, target);
  if (use.step == kernel_step::combine) return {{.kind = command_kind::cpu, .time = cost.cpu_fixed}};
  std::vector<command> chain;
  for (const std::size_t array : arrays_copied(use))
    chain.push_back(copy_of(command_kind::h2d, input_part(use, array)));
  if (use.step == kernel_step::shared_inputs) {
    chain.push_back({.kind = command_kind::host});  // Waits for the tiles, so that the memory stays taken.
    return chain;
  }
  const std::uint32_t units = target.multiprocessors;
  chain.push_back({.kind = command_kind::kernel,
                   .share = units == 0 ? 1 : std::min(1.0, static_cast<double>(blocks_of(use)) / units),
                   .time = cost.gpu_fixed + from_seconds(padded_steps(use, units) / cost.gpu_per_second)});
  chain.push_back(copy_of(command_kind::d2h, output_part(use)));
  return chain;
}

command cpu_command_for(const kernel_use& use, const machine& target, std::uint32_t threads,
                        bool beside_copies) {
  const kernel_cost& cost = cost_of(use, target);
  const double all = cpu_threads(target);
  const double step = (beside_copies ? cost.cpu_slowdown : 1) / cost.cpu_per_second;
  const double alone = step * (is_ragged(use) ? cost.ragged_slowdown : 1);
  const double crowded = (beside_copies ? cost.all_cpu_slowdown : 1) * all / cost.all_cpu_per_second;
  const double each = std::lerp(alone, std::max(alone, crowded), threads > 1 ? (threads - 1) / (all - 1) : 0);
  return {.kind = command_kind::cpu,
          .time = cost.cpu_fixed + from_seconds(steps_of(use) * each + steps_for_edges(use, cost) * step),
          .link_drag = (cost.copy_slowdown - 1) / all};
}

}  // namespace dovetail::detail
