// A Fourier-optics parameter sweep, shaped like the case study of Nakagawa, Ino and Hagihara.

#include <algorithm>
#include <chrono>

#include "../program.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "task.cuh"

bool run(int argc, char** argv) {
  if (argc == 3 || argc > 4)
    throw dovetail::input_error("usage: example-optics [TASKS [WORKLOAD.json RUN.json]]");
  const std::size_t tasks = argc > 1 ? example::count_from(argv[1], "TASKS", 50'000) : 50'000;
  const dovetail::gpu card;
  dovetail::pinned_buffer<float> memory(card, tasks * optics::sweep_data::numbers_per_task);
  const optics::sweep_data sweep{memory};
  for (std::size_t id = 0; id < tasks; ++id) optics::choose_parameters(id, sweep[id]);

  dovetail::pipeline pipe(card, {.record = argc == 4});
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t id = 0; id < tasks; ++id) optics::submit(pipe, id, sweep[id]);
  pipe.synchronize();
  const double milliseconds = dovetail::to_us(std::chrono::steady_clock::now() - start) / 1e3;

  const dovetail::pipeline_statistics totals = pipe.statistics();
  std::printf("%zu tasks in %.1f ms, with %lu copies, %lu launches and %lu MiB on the device\n", tasks,
              milliseconds, totals.copies, totals.launches, totals.device_memory.count >> 20U);
  if (argc == 4) pipe.recorded().save(argv[2], argv[3]);

  // The CPU's plain sums take milliseconds for each.
  const std::size_t checks = std::min<std::size_t>(tasks, 300);
  std::size_t right = 0;
  for (std::size_t check = 1; check <= checks; ++check)
    right += optics::agrees_with_cpu(sweep[check * tasks / checks - 1]) ? 1 : 0;
  std::printf("%zu of %zu tasks, spread over the sweep, agree with the CPU\n", right, checks);
  return right == checks;
}

int main(int argc, char** argv) {
  return example::run([&] { return run(argc, argv); });
}
