#pragma once

// What the hand-written rivals need.

#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "dovetail/backend/internal/handles.hpp"
#include "dovetail/kernels/internal/turns.hpp"

namespace dovetail::experiments {

using detail::check;
using detail::medians_in_turns;
using detail::timed_run;
using detail::wall_time;

/// The positions of the `count` fastest rivals, fastest first.
[[nodiscard]] inline std::vector<std::size_t> fastest(const std::vector<timed_run>& rivals, std::size_t count,
                                                      std::size_t rounds) {
  const std::vector<double> times = medians_in_turns(rivals, rounds);
  std::vector<std::size_t> order(rivals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t each) { return times[each]; });
  order.resize(count);
  return order;
}

/// Puts work on these streams, and does not wait.
using stream_loop = std::function<void(std::span<const cudaStream_t>)>;

class plain_streams {
public:
  explicit plain_streams(std::size_t count) : streams_(count) {
    for (cudaStream_t& each : streams_) check(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
  }
  plain_streams(const plain_streams&) = delete;
  ~plain_streams() {
    for (cudaStream_t each : streams_) detail::report(cudaStreamDestroy(each));
  }

  /// The loop on the first so many streams, and a wait for them.
  [[nodiscard]] timed_run direct(std::size_t count, stream_loop loop) const {
    return [used = std::span(streams_).first(count), loop] {
      return wall_time([&] {
        loop(used);
        check(cudaDeviceSynchronize());
      });
    };
  }

  /// The same, captured as a CUDA graph. Making the graph is not timed.
  [[nodiscard]] timed_run as_graph(std::size_t count, const stream_loop& loop) const {
    const auto used = std::span(streams_).first(count);
    const auto order = [event = detail::make_event()](cudaStream_t earlier, cudaStream_t later) {
      check(cudaEventRecord(event.get(), earlier));
      check(cudaStreamWaitEvent(later, event.get()));
    };
    check(cudaStreamBeginCapture(used[0], cudaStreamCaptureModeThreadLocal));
    for (cudaStream_t each : used.subspan(1)) order(used[0], each);
    loop(used);
    for (cudaStream_t each : used.subspan(1)) order(each, used[0]);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t made = nullptr;
    check(cudaStreamEndCapture(used[0], &graph));
    check(cudaGraphInstantiate(&made, graph, 0));
    check(cudaGraphDestroy(graph));
    const std::shared_ptr<CUgraphExec_st> owned(made, detail::releaser<cudaGraphExecDestroy>());
    return direct(1, [owned](auto one) { check(cudaGraphLaunch(owned.get(), one[0])); });
  }

private:
  std::vector<cudaStream_t> streams_;
};

}  // namespace dovetail::experiments
