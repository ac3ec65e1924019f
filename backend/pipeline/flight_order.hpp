#pragma once

#include "flight.hpp"

namespace dovetail::detail {

/// Holds a flight back from the policy until the earlier ones that it conflicts with have finished.
class flight_order {
public:
  /// Takes flights in the order of submission. Gives the flight back, unless it must wait.
  [[nodiscard]] std::unique_ptr<flight> add(std::unique_ptr<flight> next);

  /// Nothing of it runs any more.
  void remove(const flight& done);

  [[nodiscard]] std::size_t held() const { return held_.size(); }
  [[nodiscard]] bool has_unblocked() const { return unblocked_ > 0; }

  /// The earliest of the held flights that no longer wait, up to `most`.
  [[nodiscard]] flight_list take_unblocked(std::size_t most);

private:
  std::vector<flight*> unfinished_;
  flight_list held_;
  std::size_t unblocked_ = 0;  // Of those held.
};

}  // namespace dovetail::detail
