// A Cholesky factorisation in a part of its matrix's memory, against cuSOLVER with all of it on the device:
// example-cholesky SIDE TILE MEBIBYTES

#include <cmath>
#include <memory>

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "contest.hpp"
#include "dovetail/backend/device_buffer.hpp"
#include "dovetail/backend/pinned_buffer.hpp"
#include "program.hpp"
#include "tiled_matrix.hpp"

namespace {

using example::check_library;

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
constexpr double one = 1;
constexpr double minus_one = -1;

/// The four operations on square matrices of one side.
class operations {
public:
  operations(const dovetail::gpu& card, int side) : side_(side), work_area_(card, 0), status_(card, 1) {
    check_library(cublasCreate(&blas_));
    check_library(cusolverDnCreate(&solver_));
    int size = 0;
    check_library(cusolverDnDpotrf_bufferSize(solver_, lower, side, nullptr, side, &size));
    work_area_ = dovetail::device_buffer<double>(card, size);
  }
  operations(const operations&) = delete;
  ~operations() {
    cublasDestroy(blas_);
    cusolverDnDestroy(solver_);
  }

  void potrf(cudaStream_t stream, double* own) {
    check_library(cusolverDnSetStream(solver_, stream));
    check_library(cusolverDnDpotrf(solver_, lower, side_, own, side_, work_area_.data(),
                                   static_cast<int>(work_area_.size()), status_.data()));
  }
  void trsm(cudaStream_t stream, const double* factor, double* own) {
    check_library(cublasDtrsm(on(stream), CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, side_,
                              side_, &one, factor, side_, own, side_));
  }
  void syrk(cudaStream_t stream, const double* left, double* own) {
    check_library(
        cublasDsyrk(on(stream), lower, CUBLAS_OP_N, side_, side_, &minus_one, left, side_, &one, own, side_));
  }
  void gemm(cudaStream_t stream, const double* left, const double* right, double* own) {
    check_library(cublasDgemm(on(stream), CUBLAS_OP_N, CUBLAS_OP_T, side_, side_, side_, &minus_one, left,
                              side_, right, side_, &one, own, side_));
  }

private:
  cublasHandle_t on(cudaStream_t stream) {
    check_library(cublasSetStream(blas_, stream));
    return blas_;
  }

  int side_;
  cublasHandle_t blas_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
  dovetail::device_buffer<double> work_area_;
  dovetail::device_buffer<int> status_;
};

/// The textbook's right-looking loops, on the lower triangle.
void factorise(dovetail::pipeline& pipe, operations& library, const example::tiled_matrix& a) {
  for (std::size_t step = 0; step < a.tiles(); ++step) {
    pipe.begin(step, {.name = "potrf"}).call([&](auto... all) { library.potrf(all...); }, a(step, step));
    for (std::size_t row = step + 1; row < a.tiles(); ++row) {
      auto task = pipe.begin(row, {.name = "trsm"});
      task.call([&](auto... all) { library.trsm(all...); }, task.read(a(step, step)), a(row, step));
    }
    for (std::size_t row = step + 1; row < a.tiles(); ++row) {
      for (std::size_t column = step + 1; column <= row; ++column) {
        auto task = pipe.begin(row, {.name = column == row ? "syrk" : "gemm"});
        const auto left = task.read(a(row, step));
        if (column == row) {
          task.call([&](auto... all) { library.syrk(all...); }, left, a(row, row));
        } else {
          task.call([&](auto... all) { library.gemm(all...); }, left, task.read(a(column, step)),
                    a(row, column));
        }
      }
    }
  }
  pipe.synchronize();
}

/// Symmetric, and positive definite by its large diagonal.
double entry_of(std::size_t row, std::size_t column, std::size_t side) {
  return row == column
             ? static_cast<double>(side)
             : static_cast<double>((row + 1) * (column + 1) * 0x9E3779B97F4A7C15U >> 54U) / 1024 - 0.5;
}

/// Compares L L^T with the matrix along its diagonal, and in some places of every tile.
bool is_factor(const double* found, std::size_t side, std::size_t tile) {
  std::atomic<bool> is_right = true;
  const auto check_entry = [&](std::size_t row, std::size_t column) {
    double sum = 0;
    for (std::size_t step = 0; step <= column; ++step)
      sum += found[step * side + row] * found[step * side + column];
    if (!(std::abs(sum - entry_of(row, column, side)) < 1e-12 * static_cast<double>(side))) is_right = false;
  };
  example::for_each_in_parallel(4 * side / tile, [&](std::size_t number) {
    const std::size_t row = ((number + 1) * tile - 1) / 4;
    for (std::size_t column = row % tile; column <= row; column += tile) check_entry(row, column);
  });
  return is_right;
}

bool run(std::span<char*> arguments) {
  if (arguments.size() != 3) throw dovetail::input_error("usage: example-cholesky SIDE TILE MEBIBYTES");
  const std::size_t side = example::count_from(arguments[0], "the side", 46'000);
  const std::size_t tile = example::count_from(arguments[1], "the tile", side);
  const dovetail::byte_count memory =
      dovetail::mebibytes(example::count_from(arguments[2], "the memory", 1 << 20));
  if (side % tile != 0) throw dovetail::input_error("the side must be a multiple of the tile");

  const dovetail::gpu card;
  dovetail::pinned_buffer<double> matrix(card, side * side);
  dovetail::device_buffer<double> resident(card, matrix.size());
  operations on_tiles(card, static_cast<int>(tile));
  operations on_whole(card, static_cast<int>(side));
  bool has_run_resident = false;
  const auto prepare = [&] {
    example::for_each_in_parallel(side, [&](std::size_t column) {
      for (std::size_t row = column; row < side; ++row)
        matrix[column * side + row] = entry_of(row, column, side);
    });
    resident.upload(matrix);
    has_run_resident = false;
  };
  const auto with_cusolver = [&] {
    on_whole.potrf(card.stream(), resident.data());
    card.synchronize();
    has_run_resident = true;
  };

  std::vector<std::unique_ptr<dovetail::pipeline>> pipes;
  std::vector<example::version> versions{{"cuSOLVER, all resident", with_cusolver},
                                         {"cuSOLVER, with its copies", [&] {
                                            resident.upload(matrix);
                                            on_whole.potrf(card.stream(), resident.data());
                                            resident.download(matrix);
                                          }}};
  for (const std::string policy : {"quick", "dmdas", "darts"}) {
    dovetail::pipeline& pipe = *pipes.emplace_back(std::make_unique<dovetail::pipeline>(
        card, dovetail::pipeline_options{.policy = policy, .memory = memory}));
    versions.push_back({"the pipeline under " + policy,
                        [&, tiles = example::tiled_matrix(pipe, "A", matrix.data(), side, tile)] {
                          factorise(pipe, on_tiles, tiles);
                        }});
  }
  return example::compare(versions, 3, prepare, [&] {
    if (has_run_resident) resident.download(matrix);
    return is_factor(matrix.data(), side, tile);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return example::run([&] { return run({argv + 1, argv + argc}); });
}
