#pragma once

// Timelines for the eye: in the terminal, and in Perfetto.

#include <cstddef>
#include <span>
#include <string>

#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

struct titled_timeline {
  std::string title;
  const timeline* run = nullptr;
};

struct drawing_style {
  std::size_t width = 100;
  bool colour = false;
};

/// One above the other on one time axis, with a row for each engine and a letter for each task.
[[nodiscard]] std::string draw(std::span<const titled_timeline> runs, drawing_style style);

/// Trace Event JSON: a process for each timeline, a track for each engine, and an arrow for each dependency.
/// The runs must outlive the result.
[[nodiscard]] streamed_text to_trace_events(std::span<const titled_timeline> runs);

}  // namespace dovetail::detail
