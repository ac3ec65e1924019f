// What the library itself costs, in the caller's time and in memory.

#include <algorithm>
#include <cstdio>
#include <fstream>

#include <unistd.h>

#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/kernel.hpp"
#include "dovetail/backend/lazy_vector.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "experiments/benchmarks/library/parts.hpp"
#include "experiments/examples/optics/task.cuh"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

struct increment_job {
  __device__ void operator()(job_block block, int* values, std::size_t size) const {
    const std::size_t at = block.index * blockDim.x + threadIdx.x;
    if (at < size) ++values[at];
  }
};

__global__ void increment(int* values, std::size_t size) { increment_job()({blockIdx.x}, values, size); }

__global__ void add_both(const int* first, const int* second, int* sum) { *sum += *first + *second + 1; }

/// It reads two of the handles and updates a third.
void submit_with_handles(pipeline& pipe, std::size_t id, std::span<const data_handle<int>> all) {
  pipe.begin(id).launch(add_both, {1, 1}, all[id % 16], all[16 + id % 7], all[32 + id % 32]);
}

std::vector<data_handle<int>> many_handles(pipeline& pipe) {
  std::vector<data_handle<int>> all(64);
  std::ranges::generate(all, [&] { return pipe.create<int>(1); });
  return all;
}

void submit_increment(pipeline& pipe, std::size_t id, std::span<int> values, bool mergeable) {
  auto work = pipe.begin(id, {.mergeable = mergeable});
  const auto on_device = work.copy_in(values);
  work.launch(increment_job(), covering(values.size()), on_device, values.size());
  work.copy_out(on_device, values);
}

void expect_all(std::span<const int> values, std::size_t wanted) {
  if (std::ranges::count(values, wanted) != std::ssize(values)) throw run_error("a task has a wrong result");
}

/// The caller's time for each of the `commands` that `issue(i)` issues, over `count` calls. It leaves out the
/// `wait` that follows them.
timed_run per_command(std::size_t count, std::size_t commands, auto issue, auto wait) {
  return [=] {
    const duration time = wall_time([&] {
      for (std::size_t done = 0; done < count; ++done) issue(done);
    });
    wait();
    return time / static_cast<std::int64_t>(count * commands);
  };
}

double used_on_device_mib() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free) / mebibytes(1).count;
}

double resident_mib() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / mebibytes(1).count;
}

}  // namespace

void benchmark_submission(const library_benchmark& bench) {
  constexpr std::size_t tasks = 2000;  // The queue takes them all, so nothing waits.
  const gpu card;
  pinned_buffer<int> values(card, tasks * 64);
  pinned_buffer<float> memory(card, tasks * optics::sweep_data::numbers_per_task);
  const optics::sweep_data sweep{memory};
  pipeline pipe(card);
  const auto wait = [&] { pipe.synchronize(); };
  const auto small = [&](bool mergeable) {
    const auto submit = [&, mergeable](std::size_t id) {
      submit_increment(pipe, id, std::span(values).subspan(64 * id, 64), mergeable);
    };
    return per_command(tasks, 3, submit, wait);
  };
  const auto large = [&](std::size_t id) { optics::submit(pipe, id, sweep[id]); };
  const std::vector<data_handle<int>> handles = many_handles(pipe);
  const auto with_handles = [&](std::size_t id) { submit_with_handles(pipe, id, handles); };
  const std::vector<double> times =
      medians_in_turns({small(false), small(true), per_command(tasks, 10, large, wait),
                        per_command(tasks, 1, with_handles, wait)},
                       bench.repeats);
  expect_all(values, 2 * (bench.repeats + 1));
  std::printf("us for each command: %.3f in tasks of three, %.3f if mergeable, %.3f in optics tasks\n",
              times[0], times[1], times[2]);
  std::printf("us for a task with three handles: %.3f\n", times[3]);
}

void benchmark_memory(const library_benchmark& /*bench*/) {
  constexpr std::size_t tasks = 32;
  const gpu card;
  pinned_buffer<int> values(card, mebibytes(1024).count / 4);
  const auto part = [&](std::size_t id, std::size_t size) {
    return std::span(values).subspan(id * size, size);
  };
  {
    pipeline pipe(card, {.memory = mebibytes(256)});
    pipe.begin(0).launch(increment_job(), {1, 1}, nullptr, 0);  // The driver loads the kernels.
    pipe.synchronize();
    const double before = used_on_device_mib();
    for (std::size_t id = 0; id < tasks; ++id)
      submit_increment(pipe, id, part(id, values.size() / tasks), false);
    double most = 0;
    while (pipe.statistics().finished <= tasks) most = std::max(most, used_on_device_mib() - before);
    pipe.synchronize();
    expect_all(values, 1);
    std::printf("a job of 1024 MiB under a budget of 256 MiB took at most %.0f MiB, as the driver counts\n",
                most);
  }
  constexpr std::size_t many = 4'000'000;
  const auto print_memory_after = [](std::size_t count) {
    if (count == 100'000 || count % 1'000'000 == 0)
      std::printf(" %.1f and %.0f at %zu;", resident_mib(), used_on_device_mib(), count);
  };
  for (const bool mergeable : {true, false}) {
    pipeline pipe(card);
    std::printf("%s tasks, MiB on the host and the device:", mergeable ? "mergeable" : "single");
    for (std::size_t id = 0; id < many; ++id) {
      submit_increment(pipe, id, part(id, 16), mergeable);
      print_memory_after(id + 1);
    }
    pipe.synchronize();
    expect_all(part(0, 16 * many), mergeable ? 2 : 3);
    std::puts(" right");
  }
  pipeline pipe(card);
  const std::vector<data_handle<int>> handles = many_handles(pipe);
  std::printf("tasks with three handles:");
  for (std::size_t id = 0; id < many; ++id) {
    submit_with_handles(pipe, id, handles);
    print_memory_after(id + 1);
  }
  expect_all(handles.back().read(), many / 32);
  std::puts(" right");
}

void benchmark_kernel_call(const library_benchmark& bench) {
  constexpr int launches = 200;
  const gpu card;
  device_buffer<int> buffer(card, 32);
  lazy_vector<int> vector(32);
  const kernel call(increment);
  const auto per_launch = [&](auto launch) {
    return per_command(launches, 1, [=](std::size_t) { launch(); }, [&] { card.synchronize(); });
  };
  const std::size_t rounds = 10 * bench.repeats;
  const std::vector<double> times =
      medians_in_turns({per_launch([values = buffer.data(), stream = card.stream()] {
                          increment<<<1, 32, 0, stream>>>(values, 32);
                        }),
                        per_launch([&] { call(card, {1, 32}, buffer, 32); }),
                        per_launch([&] { call(card, {1, 32}, vector, 32); })},
                       rounds);
  expect_all(buffer.to_vector(), 2 * launches * (rounds + 1));
  expect_all(vector.read(), launches * (rounds + 1));
  std::printf("a raw launch takes %.2f us; with a device_buffer %.3fx that, with a lazy_vector %.3fx\n",
              times[0], times[1] / times[0], times[2] / times[0]);
}

}  // namespace dovetail::experiments
