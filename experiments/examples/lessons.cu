// Runs the plain CUDA of every lesson, and checks what it computes.

#include <cstdio>
#include <functional>

#include "../lessons/plain_cuda.cuh"
#include "program.hpp"

namespace {

using namespace lessons;

bool reported(const char* name, bool is_right) {
  std::printf("%-16s %s\n", name, is_right ? "verified" : "WRONG");
  return is_right;
}

struct bench {
  job whole = make_job(4 << 20);
  std::array<job, 4> quarters;
  std::vector<cudaStream_t> pool = make_streams(4);
  cudaEvent_t event = nullptr;
  float* setting = nullptr;

  bench() {
    check(cudaMalloc(&setting, sizeof(float)));
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (std::size_t i = 0; i < whole.count; ++i) whole.in[i] = static_cast<float>(i % 1000 + 2);
    for (std::size_t i = 0; i < 4; ++i)
      quarters[i] = whole.part(i * whole.count / 4, (i + 1) * whole.count / 4);
  }

  [[nodiscard]] bool squares_all(const char* name, const std::function<void()>& body) const {
    std::fill_n(whole.out, whole.count, 0.0F);
    check(cudaMemset(whole.device, 0, whole.bytes()));
    check(cudaDeviceSynchronize());
    body();
    check(cudaDeviceSynchronize());
    return reported(name, std::equal(whole.in, whole.in + whole.count, whole.out,
                                     [](float in, float out) { return out == in * in; }));
  }
};

/// Runs 12 layers three times in 8 slots, of which every second layer has its own. Layer n adds 3 to the
/// power of n, so a kernel that reads another layer's weights changes the sum. All sums are exact.
bool adds_all_layers(job x, streams pool) {
  constexpr int passes = 3;
  std::array<slot, 8> slots;
  for (slot& each : slots) {
    check(cudaMalloc(&each.device, x.bytes()));
    check(cudaEventCreateWithFlags(&each.filled, cudaEventDisableTiming));
    check(cudaEventCreateWithFlags(&each.used, cudaEventDisableTiming));
  }
  std::array<layer, 12> all;
  float weight = 1;
  float added = 0;
  for (std::size_t n = 0; n < all.size(); ++n, weight *= 3) {
    float* weights = nullptr;
    check(cudaMallocHost(&weights, x.bytes()));
    std::fill_n(weights, x.count, weight);
    all[n] = {weights, n % 2 == 0 ? &slots[n / 2] : nullptr};
    added += passes * weight;
  }
  upload(x, pool[1]);
  run_layers(all, passes, std::span(slots).last(2), x, pool[0], pool[1]);
  read_back(x, pool[1]);
  check(cudaDeviceSynchronize());
  return reported("layers", std::equal(x.in, x.in + x.count, x.out,
                                       [&](float in, float out) { return out == in + added; }));
}

}  // namespace

int main() {
  return example::run([] {
    if (const cudaError_t status = cudaFree(nullptr); status != cudaSuccess)
      throw dovetail::no_gpu_error(cudaGetErrorString(status));
    const bench on;
    const job a = on.whole.part(0, on.whole.count / 2);
    const job b = on.whole.part(on.whole.count / 2, on.whole.count);
    const streams pool = on.pool;
    return std::ranges::min({
        on.squares_all("overlap", [&] { depth_first(on.quarters, pool); }),
        on.squares_all("pinned-memory", [&] { with_pageable_memory(on.quarters, pool); }),
        on.squares_all("issue-order", [&] { breadth_first(on.quarters, pool); }),
        on.squares_all("out-of-order", [&] { when_ready(on.quarters, pool.first(2)); }),
        on.squares_all("tiles", [&] { in_tiles(on.whole, 13, pool); }),
        on.squares_all("task-order", [&] { in_this_order(on.quarters, pool, on.event); }),
        on.squares_all("both-directions",
                       [&] {
                         upload(b, pool[1]);
                         launch(b, pool[1]);
                         both_ways(a, b, pool);
                         launch(a, pool[0]);
                         read_back(a, pool[0]);
                       }),
        on.squares_all("hidden-syncs",
                       [&] {
                         upload(a, pool[0]);
                         with_a_library_call(a, b, on.setting, pool);
                         launch(b, pool[1]);
                         read_back(a, pool[0]);
                         read_back(b, pool[1]);
                       }),
        on.squares_all("cpu-offload", [&] { with_the_cpu(on.whole, 0.2, pool); }),
        on.squares_all("merging", [&] { merged(on.whole, 64, pool[0]); }),
        adds_all_layers(on.whole, pool),
        on.squares_all("shared-switch",
                       [&] {  // One card stands in for both.
                         deal_out(on.quarters, std::array{card{0, pool[0], pool[1], on.event},
                                                          card{0, pool[2], pool[3], on.event}});
                       }),
        on.squares_all("graphs",
                       [&] {
                         upload(on.whole, pool[0]);
                         as_graphs(on.quarters, 1, pool[0]);
                         read_back(on.whole, pool[0]);
                       }),
        on.squares_all("priorities",
                       [&] {
                         upload(on.whole, pool[0]);
                         check(cudaDeviceSynchronize());
                         with_an_urgent_frame(std::array{a}, b, pool);
                         read_back(a, pool[0]);
                       }),
    });
  });
}
