#include "experiments/src/calibration/probe.hpp"

#include <algorithm>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/errors.hpp"

namespace dovetail::experiments {
namespace {

class one_at_a_time final : public policy {
public:
  explicit one_at_a_time(std::size_t long_commands) : long_commands_(long_commands) {}

  void dispatch(dispatch_view& view) override {
    for (auto next = view.first_ready(); next && view.in_flight() <= long_commands_;
         next = view.first_ready())
      view.issue(*next, view.lane(*next));
  }

private:
  std::size_t long_commands_;
};

class without_events final : public policy {
public:
  void dispatch(dispatch_view& view) override {
    while (const auto next = view.first_ready()) view.issue_unwatched(*next, view.lane(*next));
  }
};

}  // namespace

schedule unwatched(schedule planned) {
  planned.dispatch = {"unwatched", [] { return std::make_unique<without_events>(); }};
  return planned;
}

schedule one_by_one(schedule planned, std::size_t long_commands) {
  planned.dispatch = {"one by one",
                      [long_commands] { return std::make_unique<one_at_a_time>(long_commands); }};
  return planned;
}

std::vector<timeline> time_runs(program& probe, std::size_t repeats) {
  probe.time();
  std::vector<timeline> runs(repeats);
  std::ranges::generate(runs, [&] { return probe.time(); });
  return runs;
}

duration fitted_time(double microseconds) {
  return std::chrono::round<std::chrono::nanoseconds>(from_us(std::max(0.0, microseconds)));
}

double fitted_rate(double microseconds_each) {
  if (!(microseconds_each > 0))
    throw run_error("calibration: larger probes took no longer; is the GPU busy with other work?");
  return 1e6 / microseconds_each;
}

double noise_in(std::span<const duration> times) {
  const std::vector<double> values = collect(times, to_us);
  const double deviation = (detail::quantile(values, 0.84) - detail::quantile(values, 0.16)) / 2;
  return deviation > 0 ? std::min(0.5, deviation / detail::median(values)) : 0;
}

}  // namespace dovetail::experiments
