#include "dovetail/backend/pipeline.hpp"

#include <fmt/core.h>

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

pipeline::pipeline(const gpu& card, const pipeline_options& options)
    : pipeline(std::span(&card, 1), options) {}

pipeline::pipeline(std::span<const gpu> cards, const pipeline_options& options) {
  if (cards.empty() || cards.size() > max_devices)
    throw input_error(fmt::format("a pipeline takes from 1 to {} GPUs, not {}", max_devices, cards.size()));
  check_ranges(options);
  runtime_ = std::make_unique<detail::runtime>(cards, options);
}

pipeline::~pipeline() = default;

pipeline_task pipeline::begin(std::uint64_t id, const task_options& options) {
  return pipeline_task({*runtime_->core(), id, options});
}

std::shared_ptr<detail::data_owner> pipeline::add_data(const detail::data_layout& layout,
                                                       const data_options& options) {
  return std::make_shared<detail::data_owner>(runtime_->core(), layout, options);
}

void pipeline::synchronize() {
  runtime_->hand_back();
  runtime_->core()->queue.synchronize();
}

pipeline_statistics pipeline::statistics() const { return runtime_->core()->queue.statistics(); }
recording pipeline::recorded() const { return runtime_->recorded(); }

}  // namespace dovetail
