#pragma once

// Findings in words, the same in the terminal and in a report.

#include <string>
#include <string_view>

#include "dovetail/analysis/comparison.hpp"
#include "dovetail/analysis/internal/explanation.hpp"
#include "dovetail/analysis/internal/pictures.hpp"

namespace dovetail::detail {

/// Such as `the h2d of "frame#3"`; empty for `nobody`.
[[nodiscard]] std::string name_in(const timeline& run, std::size_t at);

/// What follows "idles".
[[nodiscard]] std::string_view idling_for(wait_cause cause);

/// Why the named command did not run. `blamed` may be empty.
[[nodiscard]] std::string reason_for(wait_cause cause, std::string_view waiting, std::string_view blamed);

/// A `queue_wait` in words.
struct queue_words {
  std::string waiting;
  std::string length;
  std::string behind;
};

[[nodiscard]] queue_words words_for(const timeline& run, const queue_wait& wait);

/// As `reason_for`, where the result that was awaited had itself to queue.
[[nodiscard]] std::string queued_reason_for(wait_cause cause, std::string_view waiting,
                                            std::string_view blamed, const queue_words& queued);

/// How far apart a command's times may be before a run parts ways with this one.
[[nodiscard]] inline duration usual_tolerance(const timeline& reference) { return reference.makespan / 100; }

/// What follows the name of the command at which two runs part ways.
[[nodiscard]] std::string cause_of(const divergence& found, const titled_timeline& a,
                                   const titled_timeline& b);

}  // namespace dovetail::detail
