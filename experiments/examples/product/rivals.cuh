// The matrix product without a pipeline.

#include <array>
#include <memory>

#include <cublasXt.h>
#include <cublas_v2.h>

#include "../contest.hpp"
#include "dovetail/backend/device_buffer.hpp"

namespace example {

/// C = A B. They are square, pinned, and stored by columns.
struct product {
  const double* a;
  const double* b;
  double* c;
  std::size_t side;
};

inline version with_cublas_xt(product work, std::size_t tile) {
  cublasXtHandle_t made = nullptr;
  check_library(cublasXtCreate(&made));
  const std::shared_ptr<cublasXtContext> library(made, cublasXtDestroy);
  int card = 0;
  check_library(cublasXtDeviceSelect(made, 1, &card));
  check_library(cublasXtSetBlockDim(made, static_cast<int>(tile)));
  return {"cuBLASXt, tiles of " + std::to_string(tile), [=] {
            const double one = 1;
            const double zero = 0;
            const std::size_t n = work.side;
            check_library(cublasXtDgemm(library.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, work.a, n,
                                        work.b, n, &zero, work.c, n));
          }};
}

/// One block of C is computed while the one before goes back to the host. Thin panels of A and B take turns
/// in three slots.
class blocked_by_hand {
public:
  blocked_by_hand(const dovetail::gpu& card, product work, std::size_t block, std::size_t panel)
      : work_(work),
        block_(block),
        panel_(panel),
        blocks_(card, 2 * block * block),
        panels_(card, 2 * slots * block * panel) {
    for (cudaStream_t* each : {&up_, &compute_, &down_})
      check(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking));
    for (auto* events : {&arrived_, &used_, &saved_}) {
      for (cudaEvent_t& each : *events) check(cudaEventCreateWithFlags(&each, cudaEventDisableTiming));
    }
    check_library(cublasCreate(&library_));
    check_library(cublasSetStream(library_, compute_));
  }
  blocked_by_hand(const blocked_by_hand&) = delete;
  ~blocked_by_hand() {
    cublasDestroy(library_);
    for (cudaStream_t each : {up_, compute_, down_}) cudaStreamDestroy(each);
    for (const auto& events : {arrived_, used_, saved_}) std::ranges::for_each(events, cudaEventDestroy);
  }

  void run() {
    const std::size_t count = work_.side / block_;
    for (std::size_t number = 0; number < count * count; ++number) {
      const std::size_t row = number / count * block_;
      const std::size_t column = number % count * block_;
      double* result = blocks_.data() + number % 2 * block_ * block_;
      check(cudaStreamWaitEvent(compute_, saved_[number % 2]));
      for (std::size_t depth = 0; depth < work_.side; depth += panel_) add_panel(result, row, column, depth);
      check(cudaStreamWaitEvent(down_, used_[slot_]));
      copy(work_.c + column * work_.side + row, work_.side, result, block_, block_, block_, down_);
      check(cudaEventRecord(saved_[number % 2], down_));
    }
    check(cudaStreamSynchronize(down_));
  }

private:
  static constexpr std::size_t slots = 3;

  static void copy(double* to, std::size_t to_pitch, const double* from, std::size_t from_pitch,
                   std::size_t rows, std::size_t columns, cudaStream_t stream) {
    check(cudaMemcpy2DAsync(to, 8 * to_pitch, from, 8 * from_pitch, 8 * rows, columns, cudaMemcpyDefault,
                            stream));
  }

  void add_panel(double* result, std::size_t row, std::size_t column, std::size_t depth) {
    slot_ = (slot_ + 1) % slots;
    double* of_a = panels_.data() + 2 * slot_ * block_ * panel_;
    double* of_b = of_a + block_ * panel_;
    check(cudaStreamWaitEvent(up_, used_[slot_]));
    copy(of_a, block_, work_.a + depth * work_.side + row, work_.side, block_, panel_, up_);
    copy(of_b, panel_, work_.b + column * work_.side + depth, work_.side, panel_, block_, up_);
    check(cudaEventRecord(arrived_[slot_], up_));
    check(cudaStreamWaitEvent(compute_, arrived_[slot_]));
    const double one = 1;
    const double kept = depth == 0 ? 0 : 1;
    const auto n = static_cast<int>(block_);
    const auto k = static_cast<int>(panel_);
    check_library(
        cublasDgemm(library_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, k, &one, of_a, n, of_b, k, &kept, result, n));
    check(cudaEventRecord(used_[slot_], compute_));
  }

  product work_;
  std::size_t block_;
  std::size_t panel_;
  dovetail::device_buffer<double> blocks_;
  dovetail::device_buffer<double> panels_;
  cudaStream_t up_ = nullptr;
  cudaStream_t compute_ = nullptr;
  cudaStream_t down_ = nullptr;
  std::array<cudaEvent_t, slots> arrived_{};
  std::array<cudaEvent_t, slots> used_{};
  std::array<cudaEvent_t, slots> saved_{};
  std::size_t slot_ = 0;
  cublasHandle_t library_ = nullptr;
};

}  // namespace example
