#pragma once

#include <memory>
#include <vector>

#include "dovetail/scheduler/internal/dispatcher.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

/// The machine that a schedule's policy sees, and that its timeline speaks of.
[[nodiscard]] inline const machine& machine_seen(const schedule& planned, const machine& target) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the overload below refuses a temporary.
  return planned.emulated ? *planned.emulated : target;
}
const machine& machine_seen(const schedule& planned, machine&& target) = delete;

/// One run of a schedule. Setting up is apart from running, so that a real clock need not count it.
class execution {
public:
  execution(const schedule& planned, const machine& target);

  /// The device may go before `finish`, so that a large simulation and its whole timeline need not fit into
  /// memory together.
  void run_on(device& target);
  [[nodiscard]] timeline finish() &&;

  [[nodiscard]] timeline run(device& target) && {
    run_on(target);
    return std::move(*this).finish();
  }

private:
  void feed_all(device& target);

  const workload* work_;
  const machine* emulated_;
  std::unique_ptr<policy> policy_;
  std::vector<const task*> tasks_;  // As the policy is shown them.
  std::unique_ptr<dispatcher> dispatcher_;
  timeline timeline_;
};

}  // namespace dovetail::detail
