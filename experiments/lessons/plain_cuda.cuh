#pragma once

// The plain CUDA that each lesson shows, from its marker to the next. examples/lessons.cu runs it all.

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <vector>

namespace lessons {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// ---- overlap

struct job {
  float* in = nullptr;  ///< On the host, as is `out`.
  float* device = nullptr;
  float* out = nullptr;
  std::size_t count = 0;

  [[nodiscard]] std::size_t bytes() const { return count * sizeof(float); }
  [[nodiscard]] unsigned blocks() const { return static_cast<unsigned>((count + 255) / 256); }
  [[nodiscard]] job part(std::size_t from, std::size_t until) const {
    return {in + from, device + from, out + from, until - from};
  }
};

using jobs = std::span<const job>;
using streams = std::span<const cudaStream_t>;

inline job make_job(std::size_t count) {
  job j{.count = count};
  check(cudaMallocHost(&j.in, j.bytes()));  // Pinned; the next lesson says why.
  check(cudaMallocHost(&j.out, j.bytes()));
  check(cudaMalloc(&j.device, j.bytes()));
  return j;
}

inline std::vector<cudaStream_t> make_streams(std::size_t count) {
  std::vector<cudaStream_t> pool(count);
  for (cudaStream_t& s : pool) check(cudaStreamCreate(&s));
  return pool;
}

static __global__ void square(float* data, std::size_t count) {
  const std::size_t at = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (at < count) data[at] *= data[at];
}

// The later lessons use these too. Each call returns at once.
inline void upload(job j, cudaStream_t s) {
  check(cudaMemcpyAsync(j.device, j.in, j.bytes(), cudaMemcpyHostToDevice, s));
}
inline void launch(job j, cudaStream_t s) { square<<<j.blocks(), 256, 0, s>>>(j.device, j.count); }
inline void read_back(job j, cudaStream_t s) {
  check(cudaMemcpyAsync(j.out, j.device, j.bytes(), cudaMemcpyDeviceToHost, s));
}

inline void depth_first(jobs all, streams pool) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const cudaStream_t s = pool[i % pool.size()];
    upload(all[i], s);
    launch(all[i], s);
    read_back(all[i], s);
  }
}

// ---- pinned-memory

// The calls are those of the first lesson. Only the memory differs.
inline void with_pageable_memory(jobs pinned, streams pool) {
  std::vector<std::vector<float>> memory;
  std::vector<job> all(pinned.begin(), pinned.end());
  for (job& j : all) j.in = j.out = memory.emplace_back(j.in, j.in + j.count).data();
  depth_first(all, pool);  // Now each read_back returns only when its copy is done.
  check(cudaDeviceSynchronize());
  for (std::size_t i = 0; i < all.size(); ++i) std::ranges::copy(memory[i], pinned[i].out);
}

// ---- issue-order

inline void breadth_first(jobs all, streams pool) {
  for (const auto step : {upload, launch, read_back}) {
    for (std::size_t i = 0; i < all.size(); ++i) step(all[i], pool[i % pool.size()]);
  }
}

// ---- out-of-order

// Only an idle stream gets a command, so none waits in an engine's queue unready.
// (The policy also ranks the candidates: kernel, upload, readback.)
inline void when_ready(jobs all, streams pool) {
  const auto steps = std::array{upload, launch, read_back};
  std::vector<std::size_t> issued(pool.size());
  for (std::size_t left = 3 * all.size(); left > 0;) {
    for (std::size_t s = 0; s < pool.size(); ++s) {
      const std::size_t i = issued[s] / 3 * pool.size() + s;
      if (i >= all.size() || cudaStreamQuery(pool[s]) == cudaErrorNotReady) continue;
      steps[issued[s]++ % 3](all[i], pool[s]);
      --left;
    }
  }
}

// ---- tiles

inline void in_tiles(job whole, std::size_t count, streams pool) {
  std::vector<job> tiles;
  for (std::size_t i = 0; i < count; ++i)
    tiles.push_back(whole.part(whole.count * i / count, whole.count * (i + 1) / count));
  depth_first(tiles, pool);
}

// ---- task-order

// A stream for each engine, tied by events. On a stream for each job, the driver
// would choose the order.
inline void in_this_order(jobs all, streams lanes, cudaEvent_t done) {
  for (const job& j : all) {
    upload(j, lanes[0]);
    check(cudaEventRecord(done, lanes[0]));
    check(cudaStreamWaitEvent(lanes[1], done));
    launch(j, lanes[1]);
    check(cudaEventRecord(done, lanes[1]));
    check(cudaStreamWaitEvent(lanes[2], done));
    read_back(j, lanes[2]);
  }
}

// ---- both-directions

inline void both_ways(job next, job finished, streams pool) {
  upload(next, pool[0]);
  read_back(finished, pool[1]);  // To take turns, wait for an event behind the upload.
}

// ---- hidden-syncs

// The streams come from cudaStreamCreate, without cudaStreamNonBlocking.
inline void with_a_library_call(job a, job b, float* setting, streams pool) {
  launch(a, pool[0]);
  check(cudaMemcpyAsync(setting, a.in, 4, cudaMemcpyHostToDevice));  // No stream.
  upload(b, pool[1]);  // It waits for the copy, which waits for the kernel.
}

// ---- cpu-offload

inline void with_the_cpu(job whole, double share, streams pool) {
  const auto border = static_cast<std::size_t>(share * static_cast<double>(whole.count));
  in_tiles(whole.part(border, whole.count), 8, pool);  // First, since it returns at once.
  for (std::size_t i = 0; i < border; ++i) whole.out[i] = whole.in[i] * whole.in[i];
}

// ---- merging

static __global__ void many_jobs(float* all, std::size_t each) {
  float* own = all + blockIdx.x * each;  // A block picks its job, and could pick its code.
  for (std::size_t i = threadIdx.x; i < each; i += blockDim.x) own[i] *= own[i];
}

inline void merged(job side_by_side, unsigned count, cudaStream_t s) {
  upload(side_by_side, s);
  many_jobs<<<count, 256, 0, s>>>(side_by_side.device, side_by_side.count / count);
  read_back(side_by_side, s);
}

// ---- layers

struct slot {
  float* device = nullptr;
  const float* holds = nullptr;  ///< The weights that were last sent to it.
  cudaEvent_t filled = nullptr;
  cudaEvent_t used = nullptr;
};

struct layer {
  const float* weights = nullptr;  ///< Pinned, on the host.
  slot* own = nullptr;             ///< Null if the layer does not stay.
};

static __global__ void add_weights(float* x, const float* weights, std::size_t count) {
  const std::size_t at = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (at < count) x[at] += weights[at];
}

// The host runs ahead, so a fetch starts as soon as its slot's last kernel ends.
inline void run_layers(std::span<const layer> all, int passes, std::span<slot> shared, job x,
                       cudaStream_t copies, cudaStream_t kernels) {
  std::size_t turn = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (const layer& l : all) {
      slot& s = l.own != nullptr ? *l.own : shared[turn++ % shared.size()];
      if (s.holds != l.weights) {
        s.holds = l.weights;
        check(cudaStreamWaitEvent(copies, s.used));  // No wait if never recorded.
        check(cudaMemcpyAsync(s.device, s.holds, x.bytes(), cudaMemcpyHostToDevice, copies));
        check(cudaEventRecord(s.filled, copies));
        check(cudaStreamWaitEvent(kernels, s.filled));
      }
      add_weights<<<x.blocks(), 256, 0, kernels>>>(x.device, s.device, x.count);
      check(cudaEventRecord(s.used, kernels));
    }
  }
}

// ---- shared-switch

struct card {
  int number = 0;
  cudaStream_t copies = nullptr;  ///< These three were made while it was the current device.
  cudaStream_t kernels = nullptr;
  cudaEvent_t arrived = nullptr;
};

// Each job's device memory is on the card whose turn it is.
inline void deal_out(jobs all, std::span<const card> cards) {
  for (std::size_t turn = 0; const job& j : all) {
    const card& c = cards[turn++ % cards.size()];
    check(cudaSetDevice(c.number));
    upload(j, c.copies);
    check(cudaEventRecord(c.arrived, c.copies));
    check(cudaStreamWaitEvent(c.kernels, c.arrived));
    launch(j, c.kernels);
    read_back(j, c.kernels);
  }
}

// ---- graphs

// Records the commands of one step, without running them.
inline cudaGraphExec_t record_step(jobs step, cudaStream_t s) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(s, cudaStreamCaptureModeThreadLocal));
  for (const job& j : step) launch(j, s);
  check(cudaStreamEndCapture(s, &graph));
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph, 0));
  check(cudaGraphDestroy(graph));
  return ready;
}

inline void as_graphs(jobs step, int steps, cudaStream_t s) {
  const cudaGraphExec_t ready = record_step(step, s);
  for (int done = 0; done < steps; ++done) check(cudaGraphLaunch(ready, s));
  check(cudaStreamSynchronize(s));
  check(cudaGraphExecDestroy(ready));
}

// ---- priorities

inline void with_an_urgent_frame(jobs background, job frame, streams pool) {
  int lowest = 0;
  int highest = 0;  // The smaller number is the higher priority.
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  cudaStream_t urgent = nullptr;
  check(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, highest));

  for (std::size_t turn = 0; const job& j : background) launch(j, pool[turn++ % pool.size()]);
  launch(frame, urgent);
  read_back(frame, urgent);
  check(cudaStreamDestroy(urgent));  // Its work still runs to the end.
}

// ---- end

}  // namespace lessons
