// A matrix product that is larger than its memory on the device, against cuBLASXt and against blocking by
// hand: example-product SIDE TILE MEBIBYTES [POLICY [WORKLOAD RUN]] Given two paths, it runs once more and
// saves that as a workload and a run.

#include <numeric>

#include "../program.hpp"
#include "../tiled_matrix.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "rivals.cuh"

namespace {

using example::check_library;
using example::tiled_matrix;

/// A plain triple loop. The pipeline chooses the order, and what stays on the device.
void multiply(dovetail::pipeline& pipe, cublasHandle_t library, int tile, const tiled_matrix& a,
              const tiled_matrix& b, const tiled_matrix& c) {
  const auto gemm = [library, tile](cudaStream_t stream, const double* left, const double* right, double kept,
                                    double* result) {
    const double one = 1;
    check_library(cublasSetStream(library, stream));
    check_library(cublasDgemm(library, CUBLAS_OP_N, CUBLAS_OP_N, tile, tile, tile, &one, left, tile, right,
                              tile, &kept, result, tile));
  };
  for (std::size_t row = 0; row < c.tiles(); ++row) {
    for (std::size_t column = 0; column < c.tiles(); ++column) {
      for (std::size_t step = 0; step < c.tiles(); ++step) {
        auto task = pipe.begin((row * c.tiles() + column) * c.tiles() + step, {.name = "gemm"});
        const auto result = step == 0 ? task.write(c(row, column)) : task.update(c(row, column));
        task.call(gemm, task.read(a(row, step)), task.read(b(step, column)), step == 0 ? 0.0 : 1.0, result);
      }
    }
  }
  pipe.synchronize();
}

/// The row vector times a matrix.
std::vector<double> times(const std::vector<double>& weights, const double* matrix) {
  std::vector<double> sums(weights.size());
  example::for_each_in_parallel(sums.size(), [&](std::size_t column) {
    sums[column] = std::inner_product(weights.begin(), weights.end(), matrix + column * sums.size(), 0.0);
  });
  return sums;
}

/// Small whole numbers, so that every sum is exact.
double entry_at(std::size_t position) {
  return static_cast<double>(position * 0x9E3779B97F4A7C15U >> 61U) - 3;
}

bool run(std::span<char*> arguments) {
  if (arguments.size() < 3 || arguments.size() == 5 || arguments.size() > 6)
    throw dovetail::input_error("usage: example-product SIDE TILE MEBIBYTES [POLICY [WORKLOAD RUN]]");
  const std::size_t side = example::count_from(arguments[0], "the side", 65'536);
  const std::size_t tile = example::count_from(arguments[1], "the tile", side);
  dovetail::pipeline_options options{
      .memory = dovetail::mebibytes(example::count_from(arguments[2], "the memory", 1 << 20))};
  if (arguments.size() > 3) options.policy = arguments[3];
  if (side % tile != 0 || side % 24 != 0)
    throw dovetail::input_error("the side must be a multiple of the tile, and of 24");

  const dovetail::gpu card;
  dovetail::pinned_buffer<double> a(card, side * side);
  dovetail::pinned_buffer<double> b(card, side * side);
  dovetail::pinned_buffer<double> c(card, side * side);
  example::for_each_in_parallel(a.size(), [&](std::size_t at) {
    a[at] = entry_at(at);
    b[at] = entry_at(at * at);
  });
  cublasHandle_t library = nullptr;
  check_library(cublasCreate(&library));
  const std::shared_ptr<cublasContext> owned(library, cublasDestroy);
  const auto on = [&](dovetail::pipeline& pipe) {
    return [&, tiles = std::array{tiled_matrix(pipe, "A", a.data(), side, tile),
                                  tiled_matrix(pipe, "B", b.data(), side, tile),
                                  tiled_matrix(pipe, "C", c.data(), side, tile)}] {
      multiply(pipe, library, static_cast<int>(tile), tiles[0], tiles[1], tiles[2]);
    };
  };

  dovetail::pipeline pipe(card, options);
  const example::product work{a.data(), b.data(), c.data(), side};
  // The largest blocks that fit into the same memory.
  std::size_t blocks = 2;
  while (blocks < 8 &&
         (side % blocks != 0 || 16 * (side / blocks) * (side / blocks + side / 8) > options.memory->count))
    ++blocks;
  example::blocked_by_hand by_hand(card, work, side / blocks, side / 24);
  std::vector<example::version> versions{{"the pipeline", on(pipe)},
                                         {"blocked by hand", [&] { by_hand.run(); }}};
  // It holds two tiles of each matrix, so larger ones would not fit into 3 GiB at a side of 24,576.
  for (const std::size_t tiles : {6, 4, 3}) versions.push_back(example::with_cublas_xt(work, side / tiles));

  // Freivalds' check: x (A B) is (x A) B.
  std::vector<double> weights(side);
  for (std::size_t at = 0; at < side; ++at) weights[at] = 4 + entry_at(at * at * at);
  const std::vector<double> expected = times(times(weights, a.data()), b.data());
  const bool is_right = example::compare(
      versions, 3, [&] { example::for_each_in_parallel(c.size(), [&](std::size_t at) { c[at] = 1e9; }); },
      [&] { return times(weights, c.data()) == expected; });
  const dovetail::pipeline_statistics totals = pipe.statistics();
  std::printf("the pipeline held %zu MiB, fetched %zu MiB a run, and made %zu plans\n",
              totals.device_memory.count >> 20U, totals.fetched.count / 4 >> 20U, totals.plans);
  if (arguments.size() == 6) {
    options.record = true;
    dovetail::pipeline recording(card, options);
    on(recording)();
    recording.recorded().save(arguments[4], arguments[5]);
  }
  return is_right;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run([&] { return run({argv + 1, argv + argc}); });
}
