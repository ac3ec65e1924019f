#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "dovetail/scheduler/registry.hpp"

namespace dovetail::detail {

/// From the arrival of some tasks on, this policy stages and dispatches all that is left.
struct policy_phase {
  duration from{};
  policy_choice rules;
};

/// Follows a list of phases, which is sorted by time and covers every arrival.
class phased_policy final : public policy {
public:
  explicit phased_policy(std::shared_ptr<const std::vector<policy_phase>> phases)
      : phases_(std::move(phases)) {}

  void stage(staging& batch) override {
    if (batch.ready().empty()) return;
    static_cast<void>(enter_phase_at(batch[*batch.ready().begin()].arrival));
    current_->stage(batch);
  }

  std::optional<buffer_id> victim(const staging& batch) override {
    return current_ ? current_->victim(batch) : std::nullopt;
  }

  void dispatch(dispatch_view& view) override {
    if (!view.arrived().empty() && enter_phase_at(view.pending(view.arrived().back())->arrival))
      view.announce_pending();
    if (current_) current_->dispatch(view);
  }

private:
  /// Gives whether that is a new one.
  bool enter_phase_at(duration arrival) {
    const auto begun =
        std::ranges::upper_bound(*phases_, arrival, {}, &policy_phase::from) - phases_->begin();
    if (begun == begun_) return false;
    begun_ = begun;
    current_ = phases_->at(static_cast<std::size_t>(begun - 1)).rules.make();
    return true;
  }

  std::shared_ptr<const std::vector<policy_phase>> phases_;
  std::ptrdiff_t begun_ = 0;  // How many phases have.
  std::unique_ptr<policy> current_;
};

}  // namespace dovetail::detail
