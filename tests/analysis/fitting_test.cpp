#include <cmath>

#include "dovetail/analysis/internal/robust_fit.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

using detail::robust_fit;
using detail::sample;

/// 2.5 us and 50 GB/s, with noise of about 1%.
std::vector<sample> noisy_copies() {
  std::vector<sample> samples;
  for (int number = 0; number < 40; ++number) {
    const double bytes = std::ldexp(65'536, number % 8);
    samples.push_back(
        {{1, bytes}, (2.5 + bytes / 5e4) * (1 + 0.01 * std::sin(number * number)), bytes + 1e5});
  }
  return samples;
}

TEST(robust_fit, is_not_moved_by_any_one_wild_sample) {
  const std::vector<double> clean = robust_fit(noisy_copies());
  EXPECT_NEAR(clean[0], 2.5, 0.05);
  EXPECT_NEAR(1 / clean[1], 5e4, 200);
  for (std::size_t at = 0; at < noisy_copies().size(); ++at) {
    for (const double wild : {0.0, 1e4, 1e9}) {
      std::vector<sample> samples = noisy_copies();
      samples[at].value = wild;
      const std::vector<double> fit = robust_fit(samples);
      EXPECT_NEAR(fit[0], clean[0], 0.02) << at << ' ' << wild;
      EXPECT_NEAR(fit[1] / clean[1], 1, 0.002) << at << ' ' << wild;
    }
  }
}

TEST(robust_fit, refuses_samples_that_decide_nothing) {
  const std::vector<sample> one_size(5, {{1, 64}, 3});
  EXPECT_THAT(message_of<run_error>([&] { static_cast<void>(robust_fit(one_size)); }), HasSubstr("apart"));
}

TEST(statistics, give_the_textbook_values) {
  const std::vector<duration> times{50us, 10us, 40us, 20us, 30us};
  EXPECT_EQ(detail::median(times), 30us);
  EXPECT_DOUBLE_EQ(detail::median({1, 2, 4, 100}), 3);
  EXPECT_DOUBLE_EQ(detail::spread_percent(times), 100.0 * 20 / 30);
  EXPECT_DOUBLE_EQ(detail::geometric_mean(std::array{2.0, 8.0}), 4);
}

}  // namespace
}  // namespace dovetail::test
