#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "call_scope.hpp"
#include "dovetail/backend/gpu_properties.hpp"

struct CUgreenCtx_st;  // NOLINT(readability-identifier-naming): CUDA's name.

namespace dovetail::detail {

/// A green context: some of a card's multiprocessors, and streams whose kernels run only on those. Memory,
/// events and kernels stay those of the card's primary context, which is current for nearly all calls.
class card_part {
public:
  /// The primary context must be current. Throws `input_error` if the card cannot be cut into so many parts,
  /// and `no_gpu_error` if the toolkit is older than CUDA 12.5.
  [[nodiscard]] static std::vector<std::unique_ptr<card_part>> cut(const gpu_properties& card,
                                                                   unsigned count);

  card_part(CUgreenCtx_st* handle, unsigned multiprocessors);
  card_part(const card_part&) = delete;
  card_part& operator=(const card_part&) = delete;

  /// Its streams must have been destroyed.
  ~card_part();

  [[nodiscard]] unsigned multiprocessors() const { return multiprocessors_; }

  /// It may be current for only one thread at a time.
  [[nodiscard]] CUcontext context() const { return context_; }

  [[nodiscard]] cudaStream_t create_stream(int priority);
  void forget(cudaStream_t stream) noexcept;

  /// Waits for its own streams. `cudaDeviceSynchronize` would wait for those of the other parts too.
  void synchronize();

private:
  CUgreenCtx_st* handle_;
  CUresult (*destroy_)(CUgreenCtx_st*) = nullptr;
  CUcontext context_ = nullptr;
  unsigned multiprocessors_;
  std::mutex mutex_;
  std::vector<cudaStream_t> streams_;
};

}  // namespace dovetail::detail
