// Tasks with copies of 2 MiB and more: the pipeline against the best of many hand-written versions.

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "experiments/benchmarks/library/parts.hpp"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

constexpr unsigned threads = 256;

DOVETAIL_HOST_DEVICE unsigned chain(unsigned value, unsigned steps) {
  for (unsigned step = 0; step < steps; ++step) value = value * value + 0x9E3779B9U + step;
  return value;
}

/// Its time is nearly all in the chain, which every thread runs.
__global__ void churn(const unsigned* in, unsigned in_words, unsigned* out, unsigned out_words,
                      unsigned steps) {
  const unsigned mask = chain(threadIdx.x % 2, steps);
  for (unsigned at = blockIdx.x * threads + threadIdx.x; at < out_words; at += gridDim.x * threads)
    out[at] = in[at % in_words] ^ mask;
}

struct job {
  std::size_t in_at = 0;
  unsigned in_words = 0;
  std::size_t out_at = 0;
  unsigned out_words = 0;
  unsigned steps = 0;
};

struct contest_result {
  std::string rival;
  double rival_us = 0;
  std::vector<double> ratios;  ///< The pipeline's time over the rival's, in each round.
};

class contest {
public:
  contest() {
    std::iota(host_in_.begin(), host_in_.end(), 0U);
    const auto launch_of = [&](unsigned steps) {
      return streams_.direct(1, [=, this](auto one) { enqueue({0, 1, 0, 1, steps}, 1, one[0]); });
    };
    const std::vector<double> times = medians_in_turns({launch_of(1000), launch_of(21'000)}, 5);
    steps_per_us_ = 20'000 / (times[1] - times[0]);
  }

  /// The best rival is picked first, and then meets the pipeline in fresh rounds.
  contest_result run(const workload& work, std::size_t rounds) {
    lay_out(work);
    std::vector<std::string> names;
    std::vector<timed_run> rivals;
    for (std::size_t count = 1; count <= 16; ++count) {
      const std::string streams = std::to_string(count) + " streams, ";
      names.insert(names.end(), {streams + "depth", streams + "breadth"});
      rivals.insert(rivals.end(), {streams_.direct(count, loop(false)), streams_.direct(count, loop(true))});
      if (count > 4 && count % 8 != 0) continue;
      names.push_back(streams + "graph");
      rivals.push_back(streams_.as_graph(count, loop(false)));
    }
    const std::vector<std::size_t> shortlist = fastest(rivals, 6, 1);
    std::vector<timed_run> finalists;
    for (const std::size_t each : shortlist) finalists.push_back(rivals[each]);
    const std::size_t best = shortlist[fastest(finalists, 1, 7)[0]];

    pipeline pipe(card_);
    const timed_run ours = [&] { return wall_time([&] { submit_all(pipe); }); };
    expect_right(rivals[best]);
    expect_right(ours);
    // The link drifts by more than the two differ, so each round is its own comparison: A B B A.
    std::vector<double> their_times;
    std::vector<double> ratios;
    for (duration spent{}; ratios.size() < rounds || spent < std::chrono::milliseconds{500};) {
      const std::array times{rivals[best](), ours(), ours(), rivals[best]()};
      their_times.push_back(to_us(times[0] + times[3]) / 2);
      ratios.push_back(to_us(times[1] + times[2]) / to_us(times[0] + times[3]));
      spent += times[0] + times[1] + times[2] + times[3];
    }
    return {names[best], detail::median(their_times), std::move(ratios)};
  }

private:
  static constexpr std::size_t most_words = mebibytes(512).count / 4;

  void lay_out(const workload& work) {
    jobs_.clear();
    job next;
    for (const task& each : work.tasks) {
      next = {next.in_at + next.in_words, static_cast<unsigned>(each.commands[0].bytes.count / 4),
              next.out_at + next.out_words, static_cast<unsigned>(each.commands[2].bytes.count / 4),
              static_cast<unsigned>(to_us(each.commands[1].time) * steps_per_us_)};
      jobs_.push_back(next);
    }
  }

  void enqueue(const job& each, int stage, cudaStream_t stream) {
    unsigned* in = device_in_.data() + each.in_at;
    unsigned* out = device_out_.data() + each.out_at;
    if (stage == 0)
      check(cudaMemcpyAsync(in, &host_in_[each.in_at], 4 * each.in_words, cudaMemcpyDefault, stream));
    if (stage == 1)
      churn<<<blocks_, threads, 0, stream>>>(in, each.in_words, out, each.out_words, each.steps);
    if (stage == 2)
      check(cudaMemcpyAsync(&host_out_[each.out_at], out, 4 * each.out_words, cudaMemcpyDefault, stream));
  }

  stream_loop loop(bool is_breadth_first) {
    return [=, this](std::span<const cudaStream_t> used) {
      for (std::size_t turn = 0; turn < 3 * jobs_.size(); ++turn) {
        const std::size_t id = is_breadth_first ? turn % jobs_.size() : turn / 3;
        enqueue(jobs_[id], is_breadth_first ? turn / jobs_.size() : turn % 3, used[id % used.size()]);
      }
    };
  }

  void submit_all(pipeline& pipe) {
    for (std::size_t id = 0; id < jobs_.size(); ++id) {
      const job& each = jobs_[id];
      auto work = pipe.begin(id);
      const auto in = work.copy_in(std::span(host_in_).subspan(each.in_at, each.in_words));
      const auto out = work.allocate<unsigned>(each.out_words);
      work.launch(churn, {blocks_, threads, 0, 1.0 * each.steps}, in, each.in_words, out, each.out_words,
                  each.steps);
      work.copy_out(out, std::span(host_out_).subspan(each.out_at, each.out_words));
    }
    pipe.synchronize();
  }

  void expect_right(const timed_run& version) {
    std::fill_n(host_out_.begin(), jobs_.back().out_at + jobs_.back().out_words, 0);
    version();
    for (const job& each : jobs_) {
      const std::array masks{chain(0, each.steps), chain(1, each.steps)};
      for (unsigned at = 0; at < each.out_words; at += 101) {
        if (host_out_[each.out_at + at] != (host_in_[each.in_at + at % each.in_words] ^ masks[at % 2]))
          throw run_error("a task has a wrong result");
      }
    }
  }

  gpu card_;
  unsigned blocks_ = 8 * card_.properties().multiprocessors;
  pinned_buffer<unsigned> host_in_{card_, most_words};
  pinned_buffer<unsigned> host_out_{card_, most_words};
  device_buffer<unsigned> device_in_{card_, most_words};
  device_buffer<unsigned> device_out_{card_, most_words};
  plain_streams streams_{16};
  double steps_per_us_ = 0;
  std::vector<job> jobs_;
};

double print(const std::string& name, const contest_result& result) {
  const auto ratio = [&](double fraction) { return detail::quantile(result.ratios, fraction); };
  std::printf("%-22s %-20s %8.0f us; the pipeline takes %.3fx that (quartiles %.3f, %.3f)\n", name.c_str(),
              result.rival.c_str(), result.rival_us, ratio(0.5), ratio(0.25), ratio(0.75));
  return ratio(0.5);
}

}  // namespace

void benchmark_equal_tasks(const library_benchmark& bench) {
  contest arena;
  for (const auto& [tasks, size] : {std::pair(16, 2), {128, 2}, {16, 8}, {8, 32}}) {
    for (const int kernel_us : {10 * size, 20 * size, 40 * size}) {
      const byte_count bytes = mebibytes(size);
      const task one{.commands = {{.bytes = bytes}, {.time = from_us(kernel_us)}, {.bytes = bytes}}};
      print(
          std::to_string(tasks) + " x " + std::to_string(size) + " MiB, " + std::to_string(kernel_us) + " us",
          arena.run({.tasks = std::vector(tasks, one)}, bench.repeats));
    }
  }
}

void benchmark_mixed_tasks(const library_benchmark& bench) {
  contest arena;
  std::vector<double> gains;
  for (std::uint64_t seed = bench.seed; seed < bench.seed + bench.batches; ++seed)
    gains.push_back(1 / print("seed " + std::to_string(seed), arena.run(standard_mix(seed), bench.repeats)));
  std::printf("gain, with planning: geometric mean %.3fx, from %.3fx to %.3fx\n",
              detail::geometric_mean(gains), std::ranges::min(gains), std::ranges::max(gains));
}

}  // namespace dovetail::experiments
