// On fresh batches of the standard mix: what `auto` gains over arrival order on plain streams, before and
// after its planning time.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/standard_mix.hpp"
#include "experiments/benchmarks/benchmarks.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t searched_batches = 40;
constexpr auto stream_counts = std::to_array<std::size_t>({2, 3, 4, 6, 8});

/// One contender's figures, by batch.
struct batch_series {
  std::vector<double> makespans_us;
  std::vector<double> spreads;

  void add(const measurement& result) {
    makespans_us.push_back(to_us(result.makespan));
    spreads.push_back(detail::spread_percent(result.record.repeats));
  }
  [[nodiscard]] double typical_us() const { return detail::geometric_mean(makespans_us); }
};

struct searcher {
  std::string spec;
  bool is_divisible = false;
  batch_series measured;
  std::vector<double> planning_us;
  std::vector<double> errors;

  schedule plan(workload mix, const machine& target) {
    for (task& each : mix.tasks) each.divisible = is_divisible;
    const policy_choice chosen = built_in_policies().choose(spec);
    const auto start = std::chrono::steady_clock::now();
    schedule planned = make_schedule(mix, target, chosen);
    planning_us.push_back(to_us(std::chrono::steady_clock::now() - start));
    return planned;
  }

  /// It counts as slower on a batch if it lost by more than the larger spread of the two.
  [[nodiscard]] std::vector<std::string> row_against(const batch_series& plain) const {
    std::vector<double> gains;
    std::vector<double> net_gains;
    std::size_t slower = 0;
    for (std::size_t at = 0; at < planning_us.size(); ++at) {
      gains.push_back(plain.makespans_us[at] / measured.makespans_us[at]);
      net_gains.push_back(plain.makespans_us[at] / (measured.makespans_us[at] + planning_us[at]));
      slower += 100 * (1 / gains.back() - 1) > std::max(plain.spreads[at], measured.spreads[at]) ? 1 : 0;
    }
    return {spec,
            is_divisible ? "yes" : "no",
            fmt::format("{:.3f}x", detail::geometric_mean(gains)),
            fmt::format("{:.3f}x", detail::quantile(gains, 0)),
            std::to_string(slower),
            fmt::format("{:.0f} us", detail::median(planning_us)),
            fmt::format("{:.3f}x", detail::geometric_mean(net_gains)),
            fmt::format("{:.2f}%", detail::median(errors))};
  }
};

class search_contest {
public:
  void run_batch(const benchmark& bench, std::uint64_t seed) {
    const workload mix = standard_mix(seed);
    const machine current = bench.instrument->current_machine();
    std::vector<rival> rivals;
    rivals.reserve(ours_.size() + stream_counts.size());
    for (searcher& each : ours_) rivals.push_back(bench.load(each.plan(mix, current)));
    for (const std::size_t streams : stream_counts)
      rivals.push_back(bench.load_by_hand(mix, current, streams));

    const std::vector<measurement> results = bench.measure(rivals);
    for (std::size_t at = 0; at < ours_.size(); ++at) {
      ours_[at].measured.add(results[at]);
      ours_[at].errors.push_back(
          std::abs(error_percent(results[at].record.predicted.makespan, results[at].makespan)));
    }
    const auto by_hand = std::span(results).subspan(ours_.size());
    for (std::size_t at = 0; at < by_hand.size(); ++at) plain_.at(at).add(by_hand[at]);
    best_for_each_.add(*std::ranges::min_element(by_hand, {}, &measurement::makespan));

    workload divisible = mix;
    for (task& each : divisible.tasks) each.divisible = true;
    bounds_us_.push_back(to_us(lower_bound(divisible, results.front().predicted_on)));
    fmt::print("seed {}: bound {:.0f};", seed, bounds_us_.back());
    for (const measurement& each : results) fmt::print(" {:.0f}", to_us(each.makespan));
    fmt::print(" us\n");
  }

  void print() const {
    const auto* best = std::ranges::min_element(plain_, {}, &batch_series::typical_us);
    print_against(
        fmt::format("{} streams, the best number over all batches", stream_counts.at(best - plain_.begin())),
        *best);
    print_against("the best number for each batch, in hindsight", best_for_each_);
  }

private:
  void print_against(std::string_view other, const batch_series& plain) const {
    table lines({"policy", "divisible", "gain", "least", "slower", "planning", "net gain", "error"}, 2);
    for (const searcher& each : ours_) lines.add(each.row_against(plain));
    fmt::print("\nAgainst {}; the lower bound would gain {:.3f}x\n{}", other,
               plain.typical_us() / detail::geometric_mean(bounds_us_), lines.text());
  }

  std::vector<searcher> ours_{{"auto:choose=order,budget=1s"},   {"auto:choose=order,budget=100us"},
                              {"auto:choose=order,budget=30us"}, {"auto:budget=1s", true},
                              {"auto:budget=20ms", true},        {"auto:budget=200us", true}};
  std::array<batch_series, stream_counts.size()> plain_;
  batch_series best_for_each_;
  std::vector<double> bounds_us_;
};

}  // namespace

void benchmark_search(const benchmark& bench) {
  search_contest contest;
  for (std::uint64_t seed = bench.seed; seed < bench.seed + searched_batches; ++seed)
    contest.run_batch(bench, seed);
  contest.print();
}

}  // namespace dovetail::experiments
