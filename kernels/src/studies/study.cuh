#pragma once

#include <functional>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/kernels/detail/tokens.hpp"
#include "dovetail/kernels/internal/studies.hpp"
#include "dovetail/kernels/internal/turns.hpp"
#include "dovetail/model/errors.hpp"
#include "real/tools.hpp"

namespace dovetail::detail {

DOVETAIL_HOST_DEVICE inline word word_at(std::uint64_t at) { return scramble(static_cast<word>(at) + 1); }

static __global__ void fill_words(word* words, std::uint64_t count, std::uint64_t period) {
  const std::uint64_t at = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < count) words[at] = word_at(at % period);
}

/// Words on the device. They are those of `word_at`, and repeat with the given period.
class device_words {
public:
  explicit device_words(std::uint64_t count, std::uint64_t period = UINT64_MAX)
      : memory_(allocate_on_device({4 * count})) {
    fill_words<<<static_cast<unsigned>(count / 256 + 1), 256>>>(get(), count, period);
    check(cudaGetLastError());
  }

  [[nodiscard]] word* get() const { return reinterpret_cast<word*>(memory_.get()); }

  [[nodiscard]] std::vector<word> read(std::uint64_t count) const {
    std::vector<word> words(count);
    check(cudaMemcpy(words.data(), get(), 4 * count, cudaMemcpyDeviceToHost));
    return words;
  }

private:
  device_memory memory_;
};

struct variant_run {
  std::string name;
  byte_count bytes;
  std::function<void()> enqueue;  ///< On the default stream.
  std::function<void()> prepare = [] {};
  std::function<bool()> is_right = [] { return true; };
};

/// The variants take turns, and each is checked every time.
[[nodiscard]] inline std::vector<timed_variant> time_in_turns(const std::vector<variant_run>& variants,
                                                              int rounds) {
  const stopwatch watch;
  std::vector<timed_run> rivals;
  for (const variant_run& each : variants) {
    rivals.emplace_back([&] {
      each.prepare();
      const duration time = watch.time(nullptr, each.enqueue);
      check(cudaGetLastError());
      if (!each.is_right()) throw run_error("the variant \"" + each.name + "\" gave a wrong result");
      return time;
    });
  }
  std::vector<timed_variant> results;
  for (const double median_us : medians_in_turns(rivals, rounds))
    results.push_back({variants[results.size()].name, from_us(median_us), variants[results.size()].bytes});
  return results;
}

}  // namespace dovetail::detail
