#include "dovetail/kernels/detail/workspace.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "dovetail/kernels/detail/tokens.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

/// In large steps, so that a series of runs seldom pins anew.
std::size_t rounded_up(std::size_t size) {
  constexpr std::size_t step = mebibytes(128).count;
  return (size / step + 1) * step;
}

void fill(std::byte* area, std::size_t size, std::uint64_t seed) {
  std::uint32_t counter = scramble(static_cast<std::uint32_t>(seed ^ (seed >> 32U)));
  for (std::uint32_t& word : std::span(reinterpret_cast<std::uint32_t*>(area), size / 4))
    word = scramble(++counter);
}

/// Pinning too much does not fail cleanly: the system kills a process instead.
void check_host_memory(const area_sizes& needed) {
  const byte_count wanted{(needed.input + needed.output) * (needed.pageable ? 2 : 1)};
  const byte_count installed{static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
  if (wanted.count <= installed.count / 2) return;
  throw input_error(
      fmt::format("running it takes {} of host memory at once, which is over half of the {} installed",
                  pretty(wanted), pretty(installed)));
}

}  // namespace

void workspace::reserve(const area_sizes& needed) {
  check_host_memory(needed);
  // Frees the old area first, and leaves the size at 0 if the new one cannot be had.
  const auto grow = [](auto& area, std::size_t& size, std::size_t wanted, auto allocate) {
    if (wanted < size) return false;
    area.reset();
    size = 0;
    area = allocate(byte_count{rounded_up(wanted)});
    size = rounded_up(wanted);
    return true;
  };
  grow(device_, sizes_.device, needed.device, allocate_on_device);
  grow(output_, sizes_.output, needed.output, allocate_pinned);
  if (grow(input_, sizes_.input, needed.input, allocate_pinned)) fill(input_.get(), sizes_.input, seed_);
  if (!needed.pageable) return;
  if (pageable_input_.size() < needed.input)
    pageable_input_.assign(input_.get(), input_.get() + needed.input);
  pageable_output_.resize(std::max(pageable_output_.size(), needed.output));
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
