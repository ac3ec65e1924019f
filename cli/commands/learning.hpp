#pragma once

// The parts of `learn`.

#include "cli/commands.hpp"
#include "cli/views/report.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::cli {

/// Takes the lesson's position in the course.
void run_lesson(const invocation& call, std::size_t number);

struct titled_scene {
  std::string title;
  scene given;
};

/// Runs them interleaved, each command as long as the lesson says, and predicts them on the card's own
/// machine. Appends to `faults` what did not verify.
[[nodiscard]] report measure_scenes(const invocation& call, testbed& gpu,
                                    std::span<const titled_scene> scenes, std::vector<std::string>& faults);

}  // namespace dovetail::cli
