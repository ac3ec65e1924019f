#pragma once

#include <array>
#include <vector>

#include "explanation/precedence.hpp"

namespace dovetail::detail {

/// A call, a handoff or a reaction takes less than this on the cards that were measured.
inline constexpr duration short_delay = std::chrono::microseconds{20};

/// The small delays of the machine that a timeline ran on, as far as the timeline shows them. Without them,
/// whatever happened to end during a delay would be taken for its cause.
class usual_delays {
public:
  explicit usual_delays(const precedence& order);

  /// For which issuing keeps the host.
  [[nodiscard]] duration call(command_kind kind) const { return call_[static_cast<std::size_t>(kind)]; }
  /// From the issue to the earliest start.
  [[nodiscard]] duration launch(command_kind kind) const { return launch_[static_cast<std::size_t>(kind)]; }
  /// From an end on another engine to the earliest start on this one.
  [[nodiscard]] duration handoff(engine_id engine) const { return handoff_[engine]; }
  /// From an end on the GPU until the host knows of it.
  [[nodiscard]] duration reaction() const { return reaction_; }
  /// A ready command that waits no longer than this for an idle engine is not being held up.
  [[nodiscard]] duration patience() const { return patience_; }

private:
  std::array<duration, command_kind_names.size()> call_{};
  std::array<duration, command_kind_names.size()> launch_{};
  std::vector<duration> handoff_;
  duration reaction_{};
  duration patience_{};
};

/// Samples of one delay. A prediction repeats a few values, so a run of equal ones is stored once.
class delay_samples {
public:
  void add(duration time) {
    if (runs_.empty() || runs_.back().first != time) runs_.emplace_back(time, 0);
    ++runs_.back().second;
    ++count_;
  }

  /// The lower median, but no less than 0.
  [[nodiscard]] duration median();

private:
  std::vector<std::pair<duration, std::size_t>> runs_;
  std::size_t count_ = 0;
};

/// For a wait in which nothing stood in a command's way.
constexpr wait_cause pause_or_unexplained(duration length) {
  return length <= 5 * short_delay ? wait_cause::pause : wait_cause::unexplained;
}

}  // namespace dovetail::detail
