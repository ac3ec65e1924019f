#pragma once

#include <functional>

#include "dovetail/experiments/testbed.hpp"

namespace dovetail::test {

/// Stands in for a GPU whose true machine the test knows.
class simulated_testbed final : public experiments::testbed {
public:
  explicit simulated_testbed(machine actual) : truth(std::move(actual)) {}

  [[nodiscard]] experiments::gpu_identity identity() const override;
  [[nodiscard]] std::unique_ptr<experiments::program> load(schedule planned, machine target) override;

  machine truth;
  std::function<void(const schedule&)> before_run = [](const schedule&) {};
  std::function<void(timeline&)> disturb = [](timeline&) {};
  std::optional<std::string> fault;
  bool can_trace = true;
};

}  // namespace dovetail::test
