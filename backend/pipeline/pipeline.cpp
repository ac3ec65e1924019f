#include "dovetail/backend/pipeline.hpp"

#include <fmt/core.h>

#include "dovetail/backend/detail/gpu_state.hpp"
#include "runtime.hpp"

namespace dovetail {
namespace {

void check_ranges(const pipeline_options& options) {
  const auto check = [](std::string_view name, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
    if (value >= least && value <= most) return;
    throw input_error(fmt::format("the pipeline's option \"{}\" is {}, but must be from {} to {}", name,
                                  value, least, most));
  };
  check("slots", options.slots, 1, 4096);
  check("queue", options.queue, 1, 1'000'000);
  if (options.memory) check("memory", options.memory->count, kibibytes(4).count, UINT64_MAX);
}

}  // namespace

pipeline::pipeline(const gpu& card, const pipeline_options& options) {
  check_ranges(options);
  runtime_ = std::make_unique<detail::runtime>(detail::state_of(card).shared_from_this(), options);
}

pipeline::~pipeline() = default;

pipeline_task pipeline::begin(std::uint64_t id, const task_options& options) {
  return pipeline_task({runtime_->queue(), id, options});
}

void pipeline::synchronize() { runtime_->queue().synchronize(); }
pipeline_statistics pipeline::statistics() const { return runtime_->queue().statistics(); }
recording pipeline::recorded() const { return runtime_->recorded(); }

}  // namespace dovetail
