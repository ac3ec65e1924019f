// Ordinary tasks of every size under the default options, against the best plain streams.

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "dovetail/backend/pipeline.hpp"
#include "experiments/benchmarks/library/parts.hpp"
#include "experiments/studies/plain_cuda.cuh"

namespace dovetail::experiments {
namespace {

__global__ void add_offset(const unsigned* in, unsigned* out, unsigned words, unsigned offset) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < words) out[at] = in[at] + offset;
}

enum class variant {
  in_order,      ///< Each task's memory follows that of the one before.
  own_argument,  ///< Also, each passes a number that never comes again, so no graph can be replayed.
  scattered,     ///< That too, and the tasks' memory is in a random order.
};

class ordinary_contest {
public:
  ordinary_contest() { std::iota(host_in_.begin(), host_in_.end(), 0U); }

  /// The best count of streams is picked first, and then meets the pipeline in rounds of A B B A.
  void run(byte_count size, variant way, std::size_t rounds) {
    words_ = static_cast<unsigned>(size.count / 4);
    way_ = way;
    places_.resize(std::min<std::size_t>(4'000, most_words / words_));
    std::iota(places_.begin(), places_.end(), 0);
    if (way == variant::scattered) std::ranges::shuffle(places_, std::mt19937(1));
    std::vector<timed_run> rivals;
    for (const std::size_t count : {2, 3, 4, 8, 16})
      rivals.push_back(streams_.direct(count, [this](auto used) { enqueue_all(used); }));
    const timed_run rival = rivals[fastest(rivals, 1, 3)[0]];
    pipeline pipe(card_);
    const timed_run ours = [&] { return wall_time([&] { submit_all(pipe); }); };
    expect_right(rival);
    expect_right(ours);
    std::vector<double> their_times;
    std::vector<double> gains;
    while (gains.size() < rounds) {
      const std::array times{rival(), ours(), ours(), rival()};
      their_times.push_back(to_us(times[0] + times[3]) / 2 / static_cast<double>(places_.size()));
      gains.push_back(to_us(times[0] + times[3]) / to_us(times[1] + times[2]));
    }
    std::printf(" %10.1f %6.2fx", detail::median(their_times), detail::median(gains));
    if (way == variant::scattered) std::printf(" %10.2fx", link_limit(rival, rounds));
  }

private:
  static constexpr std::size_t most_words = mebibytes(512).count / 4;

  unsigned next_offset() { return way_ == variant::in_order ? 1 : ++launches_; }

  void enqueue_all(std::span<const cudaStream_t> used) {
    for (std::size_t id = 0; id < places_.size(); ++id) {
      cudaStream_t stream = used[id % used.size()];
      unsigned* in = device_.data() + 2 * (id % used.size()) * words_;
      check(cudaMemcpyAsync(in, &host_in_[places_[id] * words_], 4 * words_, cudaMemcpyDefault, stream));
      add_offset<<<words_ / 256, 256, 0, stream>>>(in, in + words_, words_, next_offset());
      check(cudaMemcpyAsync(&host_out_[places_[id] * words_], in + words_, 4 * words_, cudaMemcpyDefault,
                            stream));
    }
  }

  /// The gain of moving all bytes in one copy each way, both at once, with no kernels.
  double link_limit(const timed_run& rival, std::size_t rounds) {
    const std::size_t bytes = 4 * words_ * places_.size();
    const timed_run copies = streams_.direct(2, [&](auto used) {
      check(cudaMemcpyAsync(device_.data(), host_in_.data(), bytes, cudaMemcpyDefault, used[0]));
      check(
          cudaMemcpyAsync(host_out_.data(), device_.data() + most_words, bytes, cudaMemcpyDefault, used[1]));
    });
    const std::vector<double> times = medians_in_turns({rival, copies}, rounds);
    return times[0] / times[1];
  }

  void submit_all(pipeline& pipe) {
    for (const std::size_t place : places_) {
      auto work = pipe.begin(place);
      const auto in = work.copy_in(std::span(host_in_).subspan(place * words_, words_));
      const auto out = work.allocate<unsigned>(words_);
      work.launch(add_offset, covering(words_), in, out, words_, next_offset());
      work.copy_out(out, std::span(host_out_).subspan(place * words_, words_));
    }
    pipe.synchronize();
  }

  void expect_right(const timed_run& version) {
    std::fill_n(host_out_.begin(), places_.size() * words_, 0);
    unsigned offset = launches_;
    version();
    for (const std::size_t place : places_) {
      const unsigned own = way_ == variant::in_order ? 1 : ++offset;
      for (std::size_t at = place * words_; at < (place + 1) * words_; at += 31) {
        if (host_out_[at] != host_in_[at] + own) throw run_error("a task has a wrong result");
      }
    }
  }

  gpu card_;
  pinned_buffer<unsigned> host_in_{card_, most_words};
  pinned_buffer<unsigned> host_out_{card_, most_words};
  device_buffer<unsigned> device_{card_, 2 * most_words};
  plain_streams streams_{16};
  unsigned words_ = 0;
  variant way_ = variant::in_order;
  std::vector<std::size_t> places_;
  unsigned launches_ = 0;
};

}  // namespace

void benchmark_ordinary_tasks(const library_benchmark& bench) {
  ordinary_contest arena;
  std::printf(
      "KiB each way; us a task on the best plain streams, and how many times as fast the pipeline is\n%8s "
      "%18s %18s %18s %11s\n",
      "", "in order", "own argument", "scattered", "bare link");
  for (const std::size_t size : {4, 16, 64, 256, 1'024, 2'048, 8'192, 32'768}) {
    std::printf("%8zu", size);
    for (const variant way : {variant::in_order, variant::own_argument, variant::scattered})
      arena.run(kibibytes(size), way, bench.repeats);
    std::puts("");
    std::fflush(stdout);
  }
}

void benchmark_repeated_chain(const library_benchmark& bench) {
  constexpr unsigned kernels = 200;
  constexpr unsigned words = 1'024;
  const gpu card;
  device_buffer<unsigned> plain(card, words);
  const plain_streams streams(1);
  const stream_loop loop = [&](auto one) {
    for (unsigned step = 0; step < kernels; ++step)
      add_offset<<<words / 256, 256, 0, one[0]>>>(plain.data(), plain.data(), words, step);
  };
  pipeline pipe(card);
  const auto data = pipe.create<unsigned>(words);
  const timed_run ours = [&] {
    return wall_time([&] {
      for (unsigned step = 0; step < kernels; ++step)
        pipe.begin(step).launch(add_offset, covering(words), data, data, words, step);
      pipe.synchronize();
    });
  };
  const std::vector<double> times =
      medians_in_turns({streams.direct(1, loop), streams.as_graph(1, loop), ours}, 10 * bench.repeats);
  if (2 * data.read().back() != plain.to_vector().back()) throw run_error("the chain has a wrong result");
  std::printf(
      "a chain of %u tiny kernels: %.0f us on a stream, %.0f as a graph made by hand, %.0f on the pipeline, "
      "with %zu plans and %zu graph launches in %zu runs\n",
      kernels, times[0], times[1], times[2], pipe.statistics().plans, pipe.statistics().graph_launches,
      10 * bench.repeats + 1);
}

}  // namespace dovetail::experiments
