// The lessons on how kernels are launched: as graphs, and on urgent streams.

#include <algorithm>

#include <fmt/format.h>

#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

/// Forty kernels in a row, in steps of `per_step`.
scene steps_of_kernels(int per_step, std::string_view kernel, bool are_graphs) {
  std::vector<std::string> steps;
  for (int left = 40; left > 0; left -= per_step) {
    const std::vector kernels(static_cast<std::size_t>(std::min(left, per_step)),
                              fmt::format(R"({{"kernel": "{}"}})", kernel));
    steps.push_back(fmt::format(R"({{"name": "step{}", "graph": {}, "commands": [{}]}})", steps.size() + 1,
                                are_graphs, fmt::join(kernels, ",")));
  }
  return {fmt::to_string(fmt::join(steps, ",")), "in-order:streams=1",
          R"({"base": "ideal", "host": {"launch": "5us", "graph": "10us"}})"};
}

/// A frame arrives while kernels of 8 ms in all fill the GPU, each on a stream of its own.
scene frame_behind(int kernels, const knob_setting& set) {
  std::string tasks;
  for (int stream = 1; stream <= kernels; ++stream) {
    tasks += fmt::format(R"({{"name": "batch{0}", "stream": {0}, "kernel": "{1}ms", "waves": {2}}},)", stream,
                         8 / kernels, set.at("waves"));
  }
  tasks += fmt::format(
      R"({{"name": "frame", "stream": 0, "urgent": {}, "arrival": "0.4ms", "kernel": "1ms", "d2h": "6ms"}})",
      set.at("stream") == "urgent");
  return {
      .tasks = tasks,
      .machine = R"({"base": "ideal", "multiprocessors": 100, "engines": [{"name": "h2d", "runs": ["h2d"]},
      {"name": "compute", "runs": ["kernel", "memset", "d2d"], "runs_waves": true},
      {"name": "d2h", "runs": ["d2h"]}, {"name": "cpu", "runs": ["cpu"]}]})"};
}

}  // namespace

lesson graphs_lesson() {
  return {
      "graphs",
      {{turning("launch", {"kernels", "graphs"}, "graphs"),
        turning("kernel", {"1us", "2us", "3us", "5us", "10us"}, "3us")},
       [](const knob_setting& set) {
         return steps_of_kernels(10, set.at("kernel"), set.at("launch") == "graphs");
       }},
      "launch=kernels",
      {{turning("kernels", {"2", "4", "5", "8", "10", "20", "40"})},
       [](const knob_setting& set) { return steps_of_kernels(std::stoi(set.at("kernels")), "1us", true); }},
      true};
}

lesson priorities_lesson() {
  const knob stream = turning("stream", {"plain", "urgent"}, "urgent");
  const knob waves = turning("waves", {"1", "2", "3", "4", "6", "8"});
  return {"priorities",
          {{stream, waves}, [](const knob_setting& set) { return frame_behind(4, set); }},
          "stream=plain",
          {{waves, turning("stream", stream.values)},
           [](const knob_setting& set) { return frame_behind(1, set); }},
          true};
}

}  // namespace dovetail::experiments
