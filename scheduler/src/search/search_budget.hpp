#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "dovetail/model/internal/interruption.hpp"
#include "dovetail/model/units.hpp"

namespace dovetail::detail {

/// Thrown from within a long step. It is no `std::exception`, so that no policy takes it for an error.
struct out_of_time {};

/// What is left of a search's budget. The search never steers by it, so a budget only says where one and the
/// same sequence of steps is cut off.
class search_budget {
public:
  search_budget(std::optional<duration> time, std::optional<std::uint64_t> evaluations)
      : time_(time), most_evaluations_(evaluations.value_or(UINT64_MAX)) {}

  [[nodiscard]] duration elapsed() const { return std::chrono::steady_clock::now() - start_; }
  [[nodiscard]] std::uint64_t evaluations() const { return evaluations_; }

  [[nodiscard]] bool has_time() const {
    allow_interruption();
    return !time_ || elapsed() + reserve_ < *time_;
  }
  [[nodiscard]] bool has_more() const { return evaluations_ < most_evaluations_ && has_time(); }

  void charge(std::uint64_t evaluations) { evaluations_ += evaluations; }

  /// Keeps this much time back, for handing the result over.
  void reserve(duration time) { reserve_ = time; }

  void check() const {
    if (!has_time()) throw out_of_time{};
  }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<duration> time_;
  duration reserve_{};
  std::uint64_t most_evaluations_;
  std::uint64_t evaluations_ = 0;
};

}  // namespace dovetail::detail
