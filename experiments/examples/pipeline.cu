// A thousand tasks through a pipeline. Given two paths, it saves what it ran as a workload and a run.

#include <algorithm>
#include <cstdio>

#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "program.hpp"

__global__ void square(const float* in, dovetail::device_span<float> out) {
  const std::size_t at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < out.size()) out[at] = in[at] * in[at];
}

bool run(int argc, char** argv) {
  constexpr std::size_t tasks = 1000;
  constexpr std::size_t size = 100'000;
  const dovetail::gpu card;
  dovetail::pinned_buffer<float> data(card, tasks * size);
  std::ranges::fill(data, 3.0F);

  dovetail::pipeline pipe(card, {.record = argc == 3});
  for (std::size_t id = 0; id < tasks; ++id) {
    const auto frame = std::span(data).subspan(id * size, size);
    auto task = pipe.begin(id);  // It ends with this scope.
    const auto in = task.copy_in(frame);
    const auto out = task.allocate<float>(size);
    task.launch(square, dovetail::covering(size), in, out);
    task.copy_out(out, frame);
  }
  pipe.synchronize();

  if (argc == 3) pipe.recorded().save(argv[1], argv[2]);
  const bool is_right = std::ranges::all_of(data, [](float each) { return each == 9; });
  std::puts(is_right ? "1000 tasks: right" : "wrong");
  return is_right;
}

int main(int argc, char** argv) {
  return example::run([&] { return run(argc, argv); });
}
