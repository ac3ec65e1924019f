#include "dovetail/kernels/detail/workspace.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "dovetail/kernels/detail/stand_in.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "gpu/evict.hpp"

namespace dovetail::detail {
namespace {

void fill(std::byte* area, std::size_t size, std::uint64_t seed) {
  std::uint32_t counter = scramble(static_cast<std::uint32_t>(seed ^ (seed >> 32U)));
  for (std::uint32_t& word : std::span(reinterpret_cast<std::uint32_t*>(area), size / 4))
    word = scramble(++counter);
}

/// Pinning too much does not fail cleanly: the system kills a process instead.
void check_host_memory(const workload_buffers& needed) {
  const byte_count wanted{(needed.input.size() + needed.output.size()) *
                          (needed.has_pageable_copies ? 2 : 1)};
  const byte_count installed{static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
  if (wanted.count <= installed.count / 2) return;
  throw input_error(
      fmt::format("running it takes {} of host memory at once, which is over half of the {} installed",
                  pretty(wanted), pretty(installed)));
}

/// Gives the area its memory, which grows in multiples of `step`, and tells whether that is new. It frees the
/// old memory first, and leaves the size at 0 if the new cannot be had.
template <typename Memory, typename Allocate>
bool grow(Memory& memory, std::size_t& size, memory_area& area, Allocate allocate, std::size_t step) {
  const bool is_too_small = size < area.size() || !memory;
  if (is_too_small) {
    const std::size_t wanted = round_up(std::max<std::size_t>(area.size(), 1), step);
    memory.reset();
    size = 0;
    memory = allocate(byte_count{wanted});
    size = wanted;
  }
  area.move_to(memory.get());
  return is_too_small;
}

}  // namespace

void workspace::serve_rooms(workload_buffers& buffers, device_id on) {
  grow(
      devices_[on].rooms, devices_[on].rooms_size, buffers.rooms.pools[on],
      [&](byte_count size) { return context_->allocate(on, size); }, 1);
}

byte_count workspace::serve_anew(workload_buffers& buffers) {
  for (on_device& each : devices_) each.rooms.reset();
  byte_count most;
  for (const device_id on : device_ids(buffers.rooms.pools.size())) {
    const byte_count before = context_->pool().calls(on).free_memory();
    serve_rooms(buffers, on);
    most = std::max(most, before - std::min(before, context_->pool().calls(on).free_memory()));
  }
  serve(buffers);
  return most;
}

void workspace::serve(workload_buffers& buffers) {
  constexpr std::size_t pinning_step = mebibytes(128).count;  // So that a series of runs seldom pins anew.
  check_host_memory(buffers);
  for (const device_id on : device_ids(buffers.rooms.pools.size())) {
    serve_rooms(buffers, on);
    grow(
        devices_[on].extras, devices_[on].extras_size, buffers.extras,
        [&](byte_count size) { return context_->allocate(on, size); }, 1);
    buffers.extras_by_device[on] = devices_[on].extras.get();
  }
  buffers.extras.move_to(buffers.extras_by_device.front());
  // The last arrays cannot be evicted once their memory has been replaced.
  if (output_size_ < buffers.output.size() || input_size_ < buffers.input.size())
    evict(std::exchange(last_arrays_, {}), context_->workers());
  grow(output_, output_size_, buffers.output, allocate_pinned, pinning_step);
  if (grow(input_, input_size_, buffers.input, allocate_pinned, pinning_step))
    fill(input_.get(), input_size_, seed_);
  if (!buffers.has_pageable_copies) return;
  if (pageable_input_.size() < buffers.input.size())
    pageable_input_.assign(input_.get(), input_.get() + buffers.input.size());
  pageable_output_.resize(std::max(pageable_output_.size(), buffers.output.size()));
  buffers.pageable_input.move_to(pageable_input_.data());
  buffers.pageable_output.move_to(pageable_output_.data());
}

void workspace::evict_arrays(const workload_buffers& buffers) {
  std::vector<std::span<const std::byte>> arrays;
  for (const auto& [source, problem] : buffers.problems()) {
    const kernel_use& use = problem.work->use.value();
    for (std::size_t array = 0; array < use.shape->inputs.size(); ++array)
      arrays.emplace_back(problem.input.at(array).get(), input_bytes(use));
    if (use.shape->output != output_form::sum) arrays.emplace_back(problem.output.get(), output_bytes(use));
  }
  evict(arrays, context_->workers());
  std::erase_if(last_arrays_, [&](std::span<const std::byte> last) {
    return std::ranges::any_of(arrays, [&](std::span<const std::byte> own) {
      return own.data() == last.data() && own.size() >= last.size();
    });
  });
  evict(std::exchange(last_arrays_, arrays), context_->workers());
}

void workspace::poison_outputs(workload_buffers& buffers) {
  constexpr auto never_written = ~std::byte{poison_byte};
  serve(buffers);
  std::fill_n(output_.get(), buffers.output.size(), never_written);
  if (buffers.has_pageable_copies) std::fill_n(pageable_output_.data(), buffers.output.size(), never_written);
}

std::shared_ptr<const std::vector<std::uint32_t>> workspace::expected_output(const real_kernel& code,
                                                                             const kernel_arguments& whole) {
  const auto work_out = [&] {
    return std::make_shared<const std::vector<std::uint32_t>>(reference_output(code, whole));
  };
  if (!code.shape.cubic) return work_out();
  const auto* base = reinterpret_cast<const std::uint32_t*>(input_.get());
  const std::tuple problem(code.number, whole.size, whole.a - base, whole.b - base);
  if (std::exchange(kept_problem_, problem) != problem) kept_output_ = work_out();
  return kept_output_;
}

}  // namespace dovetail::detail
