#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <utility>

namespace dovetail::detail {

/// Draws that are the same with every standard library. The standard fixes the engine's output, but not that
/// of its distributions.
class seeded_random {
public:
  explicit seeded_random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  std::uint64_t between(std::uint64_t least, std::uint64_t most) { return least + below(most - least + 1); }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }

  template <typename Items>
  const auto& pick(const Items& items) {
    return items[below(items.size())];
  }

  template <typename Items>
  void shuffle(Items& items) {
    for (std::size_t at = 1; at < items.size(); ++at) std::swap(items[at], items[below(at + 1)]);
  }

  /// At least 0, and below 1.
  double fraction() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  double log_uniform(double least, double most) { return least * std::pow(most / least, fraction()); }

  /// A factor with median 1, whose logarithm has this standard deviation.
  double log_normal(double deviation) {
    const double radius = std::sqrt(-2 * std::log1p(-fraction()));
    return std::exp(deviation * radius * std::cos(2 * std::numbers::pi * fraction()));
  }

private:
  std::mt19937_64 engine_;
};

}  // namespace dovetail::detail
