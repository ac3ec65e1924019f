#pragma once

#include <cstdint>
#include <variant>

#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

/// The three add up to A's makespan less B's.
struct error_split {
  duration durations{};  ///< What A loses when its commands take as long as B's.
  duration gaps{};       ///< What it then loses when its pauses and its host's delays are B's too.
  duration order{};      ///< The rest: who ran, and was issued, after whom.

  friend bool operator==(const error_split&, const error_split&) = default;
};

enum class split_obstacle : std::uint8_t {
  different_commands,
  circular,  ///< By A's times, a command waited for itself.
};

/// Pairs commands as `compare` does.
[[nodiscard]] std::variant<error_split, split_obstacle> split_error(const timeline& a, const timeline& b);

}  // namespace dovetail::detail
