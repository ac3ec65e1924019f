#pragma once

// Move-only owners of what CUDA hands out.

#include <cstddef>
#include <memory>
#include <source_location>
#include <span>

#include <cuda_runtime_api.h>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

/// Throws a `run_error` that names the call's place.
void check(cudaError_t status, std::source_location where = std::source_location::current());

/// For destructors: prints the error instead.
void report(cudaError_t status, std::source_location where = std::source_location::current()) noexcept;

template <auto Release>
struct releaser {
  template <typename Handle>
  void operator()(Handle* handle) const noexcept {
    report(Release(handle));
  }
};

using event_handle = std::unique_ptr<CUevent_st, releaser<cudaEventDestroy>>;
using device_memory = std::unique_ptr<std::byte, releaser<cudaFree>>;
using pinned_memory = std::unique_ptr<std::byte, releaser<cudaFreeHost>>;

[[nodiscard]] event_handle make_event(unsigned flags = cudaEventDisableTiming);

// These throw `input_error` where the memory runs out, since the workload asked for it.
[[nodiscard]] device_memory allocate_on_device(byte_count size);

/// Mapped too, at the same address.
[[nodiscard]] pinned_memory allocate_pinned(byte_count size);

[[nodiscard]] device_memory copy_to_device(std::span<const std::byte> bytes);

/// Past 48 KiB, static and dynamic together, a kernel must ask for its shared memory. The limit belongs to
/// the kernel, which other launches share, so this never lowers it.
void allow_shared_memory(const void* entry, std::size_t dynamic_bytes);

/// What `driver::copy_scattered` launches, with any number of blocks. It takes a `const copy_piece*` and
/// their count.
[[nodiscard]] const void* copy_kernel();
inline constexpr unsigned copy_kernel_threads = 256;

/// Times work on a stream with the GPU's own clock.
class stopwatch {
public:
  template <typename Enqueue>
  [[nodiscard]] duration time(cudaStream_t stream, const Enqueue& enqueue) const {
    check(cudaEventRecord(start_.get(), stream));
    enqueue();
    check(cudaEventRecord(end_.get(), stream));
    check(cudaEventSynchronize(end_.get()));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()));
    return from_us(1e3 * milliseconds);
  }

private:
  event_handle start_ = make_event(cudaEventDefault);
  event_handle end_ = make_event(cudaEventDefault);
};

}  // namespace dovetail::detail
