#include "dovetail/experiments/workload_source.hpp"

#include <fmt/core.h>

#include "dovetail/experiments/generators.hpp"
#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

void refuse_rates(const std::string& origin, given_rates rates) {
  if (!rates.gpu && !rates.cpu && !rates.node_time) return;
  throw input_error(fmt::format("{}: a GPU or CPU rate, or a node's time, is only for a DOT task graph",
                                detail::printable(origin)));
}

workload read_any(const source_text& file, given_rates rates, std::vector<std::string>& notes) {
  if (!is_task_graph(file)) {
    refuse_rates(file.origin, rates);
    return parse_workload(file, built_in_kernels(), &notes);
  }
  return parse_task_graph(file, {rates.gpu.value_or(0), rates.cpu}, rates.node_time);
}

}  // namespace

workload_source::workload_source(const std::string& path_or_generator, given_rates rates,
                                 std::vector<std::string>& notes) {
  if (path_or_generator.starts_with(generator_prefix)) {
    refuse_rates(path_or_generator, rates);
    generator_ = path_or_generator;
  } else {
    read_ = read_any(read_file(path_or_generator), rates, notes);
  }
}

workload_source::workload_source(const source_text& file, given_rates rates, std::vector<std::string>& notes)
    : read_(read_any(file, rates, notes)) {}

workload workload_source::make(std::uint64_t seed, const machine& target) const& {
  return workload_source(*this).make(seed, target);
}

workload workload_source::make(std::uint64_t seed, const machine& target) && {
  return generator_.empty() ? std::move(read_)
                            : generate(generator_.substr(generator_prefix.size()), seed, target);
}

}  // namespace dovetail::experiments
