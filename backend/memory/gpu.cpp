#include "dovetail/backend/gpu.hpp"

#include <fmt/format.h>

#include "dovetail/backend/detail/gpu_state.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail {
namespace detail {
namespace {

std::vector<std::string> shortcomings(const gpu_properties& card, const gpu_requirements& wanted) {
  std::vector<std::string> found;
  if (wanted.index && wanted.index != card.index)
    found.push_back(fmt::format("is not GPU {}", *wanted.index));
  if (card.name.find(wanted.name_contains) == std::string::npos)
    found.push_back(fmt::format("has no {} in its name", quote(wanted.name_contains)));
  const auto at_least = [&](std::string_view what, auto has, auto needed, auto shown) {
    if (has < needed) found.push_back(fmt::format("has {} {}, not {}", what, shown(has), shown(needed)));
  };
  const auto as_size = [](byte_count size) { return pretty(size); };
  at_least("compute capability", card.compute_capability, wanted.compute_capability, std::identity());
  at_least("a memory of", card.memory, wanted.memory, as_size);
  at_least("a multiprocessor count of", card.multiprocessors, wanted.multiprocessors, std::identity());
  at_least("a shared memory of", card.shared_memory_per_block, wanted.shared_memory_per_block, as_size);
  if (wanted.copies_both_ways && !card.copies_both_ways) found.emplace_back("cannot copy both ways at once");
  return found;
}

}  // namespace

const gpu_properties& choose_gpu(std::span<const gpu_properties> cards, const gpu_requirements& wanted) {
  std::string causes;
  for (const gpu_properties& card : cards) {
    const std::vector<std::string> lacks = shortcomings(card, wanted);
    if (lacks.empty()) return card;
    causes += fmt::format("; GPU {} ({}) {}", card.index, card.name, fmt::join(lacks, ", and "));
  }
  throw no_gpu_error("no GPU meets the requirements" + causes);
}

gpu_state& state_of(const gpu& card) { return *card.state_; }

}  // namespace detail

gpu::gpu(const gpu_requirements& wanted)
    : gpu(detail::open_driver(detail::choose_gpu(detail::list_gpus(), wanted))) {}
gpu::gpu(std::shared_ptr<detail::driver> calls)
    : state_(std::make_shared<detail::gpu_state>(std::move(calls))) {}

const gpu_properties& gpu::properties() const { return state_->calls()->properties(); }
stream_ref gpu::stream() const { return state_->stream(); }
void gpu::synchronize() const { state_->synchronize(); }
transfer_counts gpu::transfers() const { return state_->counts(); }
void gpu::start_recording() const { state_->start_recording(); }
recording gpu::stop_recording() const { return state_->stop_recording(); }

std::vector<gpu> cut_into_parts(const gpu& card, unsigned count) {
  std::vector<gpu> parts;
  for (std::unique_ptr<detail::driver>& each : detail::open_parts(card.properties(), count))
    parts.emplace_back(std::move(each));
  return parts;
}

}  // namespace dovetail
