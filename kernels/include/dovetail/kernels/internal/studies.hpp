#pragma once

// Small experiments on kernels alone, with no schedule around them. Each checks its kernels' results and
// throws `run_error` for a wrong one, and throws `no_gpu_error` where there is no GPU.

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "dovetail/model/units.hpp"

namespace dovetail::detail {

/// The median of rounds in which the rivals of one study take turns.
struct timed_variant {
  std::string name;
  duration time{};
  byte_count bytes;  ///< That it had to read and write.

  [[nodiscard]] bandwidth rate() const { return {static_cast<double>(bytes.count) * 1e6 / to_us(time)}; }
};

inline constexpr std::array reduction_rungs{
    "divergent", "strided", "sequential", "add while loading", "warp shuffles", "tuned", "cub::DeviceReduce"};

/// Sums this many integers with each of `reduction_rungs`.
[[nodiscard]] std::vector<timed_variant> time_reductions(std::uint64_t elements, int rounds);

inline constexpr std::array memory_spaces{"register",
                                          "local",
                                          "shared",
                                          "shared, bank conflicts",
                                          "constant",
                                          "constant, divergent",
                                          "texture",
                                          "global, coalesced",
                                          "global, not coalesced",
                                          "mapped host"};

/// Reads 4-byte words from each of `memory_spaces`. The time taken grows with `scale`, from 1.
[[nodiscard]] std::vector<timed_variant> time_memory_spaces(unsigned scale, int rounds);

/// A device-to-device copy, and then each built-in kernel, on about this many elements of arrays that are
/// there already. The results are not checked here; every run of a workload does that.
[[nodiscard]] std::vector<timed_variant> time_real_kernels(std::uint64_t elements, std::uint64_t cubic_side,
                                                           int rounds);

/// How many jobs there are of each of Valero and Pelayo's scenarios 1 to 4.
using scenario_counts = std::array<unsigned, 4>;

/// Memory accesses of each of a job's 512 threads.
inline constexpr std::array<unsigned, 4> scenario_accesses{0, 3, 258, 514};

struct merge_times {
  duration one_by_one{};
  duration merged{};
};

/// With `cached` the loops read one small array, as in the paper. Without, each access is to a word of its
/// own.
[[nodiscard]] merge_times time_scenarios(const scenario_counts& jobs, bool cached, int rounds);

}  // namespace dovetail::detail
