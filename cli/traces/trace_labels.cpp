#include "cli/traces/trace_labels.hpp"

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"

namespace dovetail::cli {

std::map<std::size_t, detail::command_label> traced_labels(const timeline& run, const timeline& traced,
                                                           const detail::traced_program& program) {
  // An import has the GPU's commands in the order of the program's steps.
  std::map<std::size_t, const detail::gpu_operation*> operations;
  for (std::size_t at = 0; at < traced.entries.size(); ++at) {
    if (runs_on_gpu(traced.entries[at].kind))
      operations.emplace(at, program.steps.at(operations.size()).traced);
  }
  std::map<std::size_t, detail::command_label> labels;
  for (const auto [own, original] : compare(run, traced, {}).commands) {
    if (!own || !original || !operations.contains(*original)) continue;
    const detail::gpu_operation& operation = *operations.at(*original);
    labels[*own] = {fmt::format("{} #{}", detail::short_name(program.source->names[operation.name]),
                                &operation - program.source->operations.data() + 1),
                    operation.bytes};
  }
  return labels;
}

}  // namespace dovetail::cli
