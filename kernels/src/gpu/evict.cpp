#include "gpu/evict.hpp"

#include <algorithm>
#include <thread>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace dovetail::detail {
namespace {

void flush([[maybe_unused]] std::span<const std::byte> bytes) {
#ifdef __x86_64__
  static const bool can_flush = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 &&
           (features & bit_CLFLUSHOPT) != 0;
  }();
  constexpr std::size_t line = 64;
  for (std::size_t at = 0; can_flush && at < bytes.size(); at += line)
    asm volatile("clflushopt %0" : : "m"(bytes[at]));
  asm volatile("mfence" : : : "memory");
#endif
}

}  // namespace

void evict(std::span<const std::span<const std::byte>> arrays, worker_pool& workers) {
  constexpr std::size_t piece = std::size_t{2} << 20U;
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 3U, 18U) - 2;
  std::size_t pieces = 0;
  for (std::span<const std::byte> rest : arrays) {
    for (; rest.size() > piece; rest = rest.subspan(piece))
      workers.submit(pieces++ % threads, 0, [rest] { flush(rest.first(piece)); });
    flush(rest);
  }
  workers.drain();
}

}  // namespace dovetail::detail
