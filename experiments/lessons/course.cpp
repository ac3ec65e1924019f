#include <algorithm>

#include <fmt/core.h>

#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

constexpr auto one_queue = R"({"base": "ideal-one-queue"})";

knob streams_from(std::string_view start) {
  return turning("streams", {"1", "2", "3", "4", "6", "8"}, start);
}
knob kernel_from(std::string_view start) {
  return turning("kernel", {"0.25ms", "0.5ms", "1ms", "2ms", "4ms"}, start);
}
knob tiles_from(std::string_view start) {
  return turning("tiles", {"1", "2", "4", "8", "16", "32", "64"}, start);
}

std::string jobs(int count, std::string_view h2d, std::string_view kernel, std::string_view d2h,
                 std::string_view more = "") {
  return fmt::format(R"({{"name": "job", "repeat": {}, "h2d": "{}", "kernel": "{}", "d2h": "{}"{}}})", count,
                     h2d, kernel, d2h, more);
}

lesson overlap() {
  return {"overlap",
          {{streams_from("4"), kernel_from("1ms")},
           [](const knob_setting& set) -> scene {
             return {jobs(4, "1ms", set.at("kernel"), "1ms"), "in-order:streams=" + set.at("streams")};
           }},
          "streams=1",
          {{streams_from("1")},
           [](const knob_setting& set) -> scene {
             return {jobs(8, "1ms", "2ms", "2ms"), "in-order:streams=" + set.at("streams")};
           }},
          true};
}

scene pinned_scene(const knob_setting& set) {
  const std::string& pinned = set.at("pinned");
  return {fmt::format(
      R"({{"name": "job", "repeat": 4, "commands": [{{"h2d": "1ms", "pageable": {}}}, {{"kernel": "{}"}},
                     {{"d2h": "1ms", "pageable": {}}}]}})",
      pinned == "nothing" || pinned == "outputs", set.at("kernel"),
      pinned == "nothing" || pinned == "inputs")};
}

scene pinned_exercise(const knob_setting& set) {
  const std::string& pin = set.at("pin");
  return {fmt::format(R"({{"name": "weights", "h2d": "3ms", "pageable": {}}},
                    {{"name": "frame", "repeat": 6, "after": ["weights"], "commands": [{{"h2d": "2ms", "pageable": {}}},
                     {{"kernel": "2ms"}}, {{"d2h": "4 B", "pageable": {}}}]}})",
                      pin != "weights", pin != "frames", pin != "counts")};
}

lesson pinned_memory() {
  return {"pinned-memory",
          {{turning("pinned", {"nothing", "inputs", "outputs", "both"}), kernel_from("1ms")}, pinned_scene},
          "pinned=both",
          {{turning("pin", {"nothing", "weights", "frames", "counts"})}, pinned_exercise}};
}

lesson issue_order() {
  const knob issue = turning("issue", {"depth", "breadth"}, "breadth");
  return {"issue-order",
          {{issue, turning("copy-engines", {"1", "2"}), kernel_from("1ms")},
           [](const knob_setting& set) {
             scene made{jobs(4, "1ms", set.at("kernel"), "1ms"), "in-order:issue=" + set.at("issue")};
             if (set.at("copy-engines") == "1") made.machine = one_queue;
             return made;
           }},
          "issue=depth",
          {{streams_from("1"), turning("issue", issue.values)},
           [](const knob_setting& set) -> scene {
             return {jobs(6, "1ms", "2ms", "1ms"),
                     fmt::format("in-order:streams={},issue={}", set.at("streams"), set.at("issue")),
                     one_queue};
           }},
          true};
}

lesson out_of_order() {
  static constexpr auto on_one_queue = [](std::string tasks, const knob_setting& set) -> scene {
    return {std::move(tasks), fmt::format("{}:streams={}", set.at("policy"), set.at("streams")), one_queue};
  };
  const knob policy = turning("policy", {"in-order", "priority"}, "priority");
  return {
      "out-of-order",
      {{policy, turning("streams", {"1", "2", "3", "4"}, "2"), kernel_from("4ms")},
       [](const knob_setting& set) { return on_one_queue(jobs(4, "1ms", set.at("kernel"), "1ms"), set); }},
      "policy=in-order",
      {{streams_from("1"), turning("policy", policy.values)},
       [](const knob_setting& set) { return on_one_queue(jobs(8, "1ms", "3ms", "1ms"), set); }},
      true};
}

scene tiled(std::string_view copy, std::string_view kernel, const knob_setting& set) {
  return {fmt::format(R"({{"name": "job", "h2d": "{0}", "kernel": "{1}", "d2h": "{0}", "divisible": true}})",
                      copy, kernel),
          "split:chunks=" + set.at("tiles"),
          R"({"base": "ideal", "engines": [{"name": "h2d", "runs": ["h2d"], "gap": "50us"},
              {"name": "compute", "runs": ["kernel", "memset", "d2d"], "gap": "50us"},
              {"name": "d2h", "runs": ["d2h"], "gap": "50us"}, {"name": "cpu", "runs": ["cpu"]}]})"};
}

lesson tiles() {
  return {"tiles",
          {{tiles_from("4"), turning("kernel", {"1ms", "2ms", "4ms", "8ms"}, "4ms")},
           [](const knob_setting& set) { return tiled("4ms", set.at("kernel"), set); }},
          "tiles=1",
          {{tiles_from("1")}, [](const knob_setting& set) { return tiled("0.4ms", "0.4ms", set); }}};
}

knob orders_of(std::string letters, std::string_view start) {
  std::vector<std::string> orders{letters};
  while (std::ranges::next_permutation(letters).found) orders.push_back(letters);
  return turning("order", std::move(orders), start);
}

/// Takes the three times of tasks A, B and so on, in ms.
scene ordered(const std::vector<std::array<int, 3>>& times, const knob_setting& set) {
  scene made{.policy = "reorder:method=none"};
  for (const char name : set.at("order")) {
    const auto [h2d, kernel, d2h] = times.at(name - 'A');
    made.tasks += fmt::format(R"({}{{"name": "{}", "h2d": "{}ms", "kernel": "{}ms", "d2h": "{}ms"}})",
                              made.tasks.empty() ? "" : ",", name, h2d, kernel, d2h);
  }
  return made;
}

lesson task_order() {
  return {"task-order",
          {{orders_of("ABC", "CBA")},
           [](const knob_setting& set) { return ordered({{4, 1, 1}, {2, 2, 2}, {1, 1, 4}}, set); }},
          "order=ABC",
          {{orders_of("ABCD", "ABCD")}, [](const knob_setting& set) {
             return ordered({{5, 2, 1}, {3, 3, 5}, {4, 4, 2}, {1, 3, 3}}, set);
           }}};
}

scene two_ways(std::string_view then, std::string_view readback, std::string_view when) {
  const std::string up =
      fmt::format(R"({{"name": "up", "stream": 1, "commands": [{{"h2d": "4ms", "id": "input"}}{}]}})", then);
  const std::string down =
      fmt::format(R"({{"name": "down", "stream": {}, "commands": [{{"d2h": "{}"{}}}]}})",
                  when == "before" ? 1 : 2, readback, when == "after" ? R"(, "after": ["input"])" : "");
  return {
      .tasks = when == "before" ? down + ',' + up : up + ',' + down,
      .machine =
          R"({"base": "ideal", "h2d": {"duplex_bandwidth": "6 GB/s"}, "d2h": {"duplex_bandwidth": "8 GB/s"}})"};
}

lesson both_directions() {
  const knob readback = turning("readback", {"before", "together", "after"}, "together");
  return {"both-directions",
          {{readback, turning("readback-time", {"1ms", "2ms", "4ms", "8ms"}, "4ms")},
           [](const knob_setting& set) { return two_ways("", set.at("readback-time"), set.at("readback")); }},
          "readback=after",
          {{turning("readback", readback.values)}, [](const knob_setting& set) {
             return two_ways(R"(, {"kernel": "6ms"})", "4ms", set.at("readback"));
           }}};
}

scene interrupted(const knob_setting& set) {
  const std::map<std::string_view, std::string_view> calls{
      {"nothing", ""},
      {"own-stream-copy", R"({"name": "library", "stream": 3, "h2d": "4 B"},)"},
      {"default-stream-copy", R"({"name": "library", "stream": "default", "h2d": "4 B"},)"},
      {"cudaFree", R"({"name": "library", "stream": 3, "commands": [{"sync": "device"}]},)"}};
  return {fmt::format(
      R"({{"name": "compute", "stream": 1, "kernel": "{}"}}, {} {{"name": "upload", "stream": 2, "h2d": "4ms"}})",
      set.at("kernel"), calls.at(set.at("between")))};
}

scene hidden_sync_exercise(const knob_setting& set) {
  const auto unless = [&](std::string_view removed, std::string_view text) {
    return set.at("remove") == removed ? "" : text;
  };
  std::string tasks(
      unless("first-memset", R"({"name": "clear", "stream": "default", "commands": [{"memset": "1 MB"}]},)"));
  for (int job = 0; job < 4; ++job) {
    tasks += fmt::format(
        R"({{"name": "job{0}", "stream": {0}, "commands": [{{"h2d": "2ms"}}, {{"kernel": "2ms"}}{1}, {{"d2h": "1ms"}}]}},)",
        job, unless("cudaFree", R"(, {"sync": "device"})"));
    if (job == 1)
      tasks += unless("progress-copy", R"({"name": "progress", "stream": "default", "d2h": "4 B"},)");
  }
  tasks += unless("last-sync", R"({"name": "end", "commands": [{"sync": "device"}]},)");
  tasks.pop_back();
  return {tasks};
}

lesson hidden_syncs() {
  return {"hidden-syncs",
          {{turning("between", {"nothing", "own-stream-copy", "default-stream-copy", "cudaFree"},
                    "default-stream-copy"),
            kernel_from("4ms")},
           interrupted},
          "between=nothing",
          {{turning("remove", {"nothing", "first-memset", "cudaFree", "progress-copy", "last-sync"})},
           hidden_sync_exercise}};
}

scene offloaded(std::string_view cpu_time, std::string_view threads, const knob_setting& set) {
  return {
      fmt::format(
          R"({{"name": "job", "h2d": "4ms", "kernel": "1ms", "d2h": "1ms", "divisible": true, "cpu": "{}"}})",
          cpu_time),
      fmt::format("split:chunks=8,way=4,cpu={},threads={}", set.at("cpu"), threads)};
}

lesson cpu_offload() {
  const knob cpu = turning("cpu", {"0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7", "0.8"}, "0.5");
  return {
      "cpu-offload",
      {{cpu, turning("threads", {"1", "2", "4", "8"})},
       [](const knob_setting& set) { return offloaded("16ms", set.at("threads"), set); }},
      "cpu=0",
      {{turning("cpu", cpu.values)}, [](const knob_setting& set) { return offloaded("40ms", "4", set); }}};
}

scene merged(std::string_view copy, std::string_view kernel, const knob_setting& set) {
  return {jobs(64, copy, kernel, copy, R"(, "share": 0.015625, "mergeable": true)"),
          "merge:jobs=" + set.at("jobs"), R"({"base": "ideal", "host": {"launch": "5us", "copy": "5us"}})"};
}

lesson merging() {
  const knob size = turning("jobs", {"1", "2", "4", "8", "16", "32", "64"}, "64");
  return {
      "merging",
      {{size, turning("kernel", {"10us", "40us", "160us"})},
       [](const knob_setting& set) { return merged("1 KB", set.at("kernel"), set); }},
      "jobs=1",
      {{turning("jobs", size.values)}, [](const knob_setting& set) { return merged("40 KB", "10us", set); }}};
}

}  // namespace

std::span<const lesson> course() {
  static const std::array all{overlap(),       pinned_memory(),    issue_order(),     out_of_order(),
                              tiles(),         task_order(),       both_directions(), hidden_syncs(),
                              cpu_offload(),   merging(),          layers_lesson(),   shared_switch_lesson(),
                              graphs_lesson(), priorities_lesson()};
  return all;
}

}  // namespace dovetail::experiments
