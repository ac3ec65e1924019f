// Valero and Pelayo's jobs, written as a user of `merged_launch` would write them.

#include <numeric>

#include "dovetail/kernels/merged_launch.cuh"
#include "studies/study.cuh"

namespace dovetail::detail {
namespace {

constexpr unsigned threads = 512;
constexpr unsigned longest_loop = 512;

struct arrays {
  const word* a;
  const word* b;
  word* c;
};

/// Scenario 1.
struct no_access {
  __device__ void operator()(job_block /*block*/) const {
    asm volatile("{ .reg .u32 sum; add.u32 sum, %0, %1; }" ::"r"(threadIdx.x), "r"(blockDim.x));
  }
};

/// Scenario 2.
struct add_arrays {
  __device__ void operator()(job_block /*block*/) const {
    data.c[threadIdx.x] = data.a[threadIdx.x] + data.b[threadIdx.x];
  }
  arrays data;
};

/// Scenarios 3 and 4.
struct add_loop {
  DOVETAIL_HOST_DEVICE unsigned index(unsigned step, unsigned thread) const {
    return cached ? step : step * threads + thread;
  }

  __device__ void operator()(job_block /*block*/) const {
    word sum = data.a[threadIdx.x];
#pragma unroll 32
    for (unsigned step = 0; step < steps; ++step) sum += data.b[index(step, threadIdx.x)];
    data.c[threadIdx.x] = sum;
  }
  arrays data;
  unsigned steps;
  bool cached;
};

template <typename Job>
__global__ void __launch_bounds__(threads) run_one(Job job) {
  job({});
}

}  // namespace

merge_times time_scenarios(const scenario_counts& jobs, bool cached, int rounds) {
  const gpu_context context;
  const std::uint64_t count = std::accumulate(jobs.begin(), jobs.end(), 0U);
  const std::uint64_t b_words = cached ? threads : threads * longest_loop;
  const device_words a(count * threads);
  const device_words b(count * b_words);
  const device_words c(count * threads);
  const device_words cache_filler(cached ? 1 : context.properties().l2CacheSize);

  merged_launch<threads, no_access, add_arrays, add_loop> merged;
  std::vector<std::function<void()>> one_by_one;
  std::vector<word> expected;
  const auto add = [&](const auto& job, auto sum_for_thread) {
    merged.add(job);
    one_by_one.emplace_back([job] { run_one<<<1, threads>>>(job); });
    for (unsigned thread = 0; thread < threads; ++thread) expected.push_back(sum_for_thread(thread));
  };
  for (std::size_t scenario = 0; scenario < jobs.size(); ++scenario) {
    for (unsigned made = 0; made < jobs[scenario]; ++made) {
      const std::uint64_t first = expected.size();
      const std::uint64_t first_b = first / threads * b_words;
      const arrays data{a.get() + first, b.get() + first_b, c.get() + first};
      const add_loop loop{data, scenario_accesses[scenario] - 2, cached};
      const auto sum_of_loop = [&](unsigned at) {
        word sum = word_at(first + at);
        for (unsigned step = 0; step < loop.steps; ++step) sum += word_at(first_b + loop.index(step, at));
        return sum;
      };
      if (scenario == 0) add(no_access{}, [](unsigned) { return 0U; });
      if (scenario == 1)
        add(add_arrays{data}, [&](unsigned at) { return word_at(first + at) + word_at(first_b + at); });
      if (scenario >= 2) add(loop, sum_of_loop);
    }
  }
  merged.prepare();

  const auto prepare = [&] {
    check(cudaMemset(c.get(), 0, 4 * expected.size()));
    if (!cached) check(cudaMemset(cache_filler.get(), 0, std::size_t{4} * context.properties().l2CacheSize));
    check(cudaDeviceSynchronize());  // So that the host's time to launch counts.
  };
  const auto is_right = [&] { return c.read(expected.size()) == expected; };
  const auto launch_each = [&] {
    for (const auto& launch : one_by_one) launch();
  };
  const auto times = time_in_turns({{"one by one", {}, launch_each, prepare, is_right},
                                    {"merged", {}, [&] { merged.launch(); }, prepare, is_right}},
                                   rounds);
  return {times[0].time, times[1].time};
}

}  // namespace dovetail::detail
