#include <cmath>

#include "dovetail/kernels/catalog.hpp"
#include "dovetail/kernels/detail/jobs.hpp"
#include "dovetail/model/internal/real_kernels.hpp"
#include "studies/study.cuh"

namespace dovetail::detail {

std::vector<timed_variant> time_real_kernels(std::uint64_t elements, std::uint64_t cubic_side, int rounds) {
  gpu_context context;
  const std::uint64_t room = std::max(elements, cubic_side * cubic_side);
  const device_words a(room);
  const device_words b(room);
  const device_words out(room);
  const device_words counters(2);
  check(cudaMemset(counters.get(), 0, 8));

  std::vector<variant_run> variants{
      {"device-to-device copy", {8 * elements}, [&] {
         check(cudaMemcpyAsync(out.get(), a.get(), 4 * elements, cudaMemcpyDeviceToDevice));
       }}};
  for (const auto& shape : built_in_kernels()) {
    const std::uint64_t size = shape->cubic    ? cubic_side
                               : shape->square ? static_cast<std::uint64_t>(std::sqrt(elements))
                                               : elements;
    const kernel_use use{shape, size, 0, size};
    const kernel_arguments data{a.get(), b.get(), out.get(), size, 0, size, counters.get()};
    const bound_operation launch = launch_of(job_for(use, [=] { return data; }, {}), context.properties());
    variants.push_back({shape->name,
                        {shape->inputs.size() * input_bytes(use) + output_part(use).width},
                        [&context, launch] { enqueue(launch, context.pool().calls(), nullptr); }});
  }
  return time_in_turns(variants, rounds);
}

}  // namespace dovetail::detail
