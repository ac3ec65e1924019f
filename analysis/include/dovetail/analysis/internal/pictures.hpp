#pragma once

// Timelines for the eye: in the terminal, and in Perfetto.

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

struct explanation_context;
struct memory_account;

struct titled_timeline {
  std::string title;
  const timeline* run = nullptr;
  std::shared_ptr<const memory_account> memory;  ///< Set by `with_memory`, so that all views share one.
};

/// Gives a timeline with buffers the account of its memory, unless it has one.
[[nodiscard]] titled_timeline with_memory(titled_timeline shown, const explanation_context& context);

struct drawing_style {
  std::size_t width = 100;
  bool colour = false;
};

/// One above the other on one time axis, with a row for each engine and a letter for each task. A
/// timeline that has its `memory` gets a row for that too.
[[nodiscard]] std::string draw(std::span<const titled_timeline> runs, drawing_style style);

/// Trace Event JSON: a process for each timeline, a track for each engine, an arrow for each dependency,
/// and a counter of the memory where there are buffers. The runs must outlive the result.
[[nodiscard]] streamed_text to_trace_events(std::span<const titled_timeline> runs);

}  // namespace dovetail::detail
