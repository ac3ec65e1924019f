#pragma once

// A policy sees tasks and the machine through const references. These checks catch one that writes through
// them, whose result would be that of other work than the user's.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/device.hpp"
#include "dovetail/model/machine.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// Of all its members. It holds within this process only.
[[nodiscard]] std::uint64_t checksum_of(const task& work);

/// Throws `run_error`. `what` is the thing that the policy altered.
[[noreturn]] void refuse_tampering(std::string_view policy_name, std::string_view what);

/// Copies of a run's tasks and machine for its policy to see, and a device that passes on only unaltered
/// commands.
class guarded_run final : public device {
public:
  /// All three must outlive it.
  guarded_run(const workload& planned, const machine& target, std::string_view policy_name);

  [[nodiscard]] const std::vector<task>& tasks() const { return tasks_; }
  [[nodiscard]] const machine& target() const { return machine_; }

  /// The device that does the work. It must be set before the first call of the three below.
  void forward_to(device& inner) { inner_ = &inner; }

  [[nodiscard]] duration now() const override { return inner_->now(); }
  ticket issue(const request& next) override;
  void wait(std::optional<duration> deadline, std::vector<completion>& finished) override {
    inner_->wait(deadline, finished);
  }

  /// Throws `run_error` if the copies differ from the originals.
  void check_copies() const;

private:
  const workload* original_work_;
  const machine* original_machine_;
  std::string_view policy_name_;
  std::vector<task> tasks_;
  machine machine_;
  device* inner_ = nullptr;
};

}  // namespace dovetail::detail
