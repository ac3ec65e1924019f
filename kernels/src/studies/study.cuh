#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "dovetail/backend/internal/gpu_context.hpp"
#include "dovetail/kernels/detail/tokens.hpp"
#include "dovetail/kernels/internal/studies.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::detail {

/// Words on the device, which repeat with the given period.
class device_words {
public:
  explicit device_words(std::uint64_t count, std::uint64_t period = UINT64_MAX)
      : memory_(allocate_on_device({4 * count})) {
    fill(count, period);
  }

  [[nodiscard]] std::uint32_t* get() const { return reinterpret_cast<std::uint32_t*>(memory_.get()); }
  DOVETAIL_HOST_DEVICE static std::uint32_t value_at(std::uint64_t at) {
    return scramble(static_cast<std::uint32_t>(at) + 1);
  }

  [[nodiscard]] std::vector<std::uint32_t> read(std::uint64_t count) const {
    std::vector<std::uint32_t> words(count);
    check(cudaMemcpy(words.data(), get(), 4 * count, cudaMemcpyDeviceToHost));
    return words;
  }

private:
  void fill(std::uint64_t count, std::uint64_t period) const;

  device_memory memory_;
};

struct variant_run {
  std::string name;
  byte_count bytes;
  std::function<void()> enqueue;  ///< On the default stream.
  std::function<void()> prepare = [] {};
  std::function<bool()> is_right = [] { return true; };
};

/// The variants take turns, after a round to warm up, and each is checked every time.
[[nodiscard]] std::vector<timed_variant> time_in_turns(const std::vector<variant_run>& variants, int rounds);

}  // namespace dovetail::detail
