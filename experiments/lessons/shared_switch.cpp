// The lesson on cards that share their way to the host.

#include <fmt/format.h>

#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

/// The cards take the jobs in turn. Their numbers are joined by `+`.
scene dealt_out(int jobs, std::string_view kernel, std::string_view cards, std::string machine) {
  const std::vector<std::string_view> devices = detail::split(cards, '+');
  std::vector<std::string> tasks;
  tasks.reserve(static_cast<std::size_t>(jobs));
  for (int job = 0; job < jobs; ++job) {
    tasks.push_back(fmt::format(R"({{"name": "{}", "h2d": "2ms", "kernel": "{}", "device": {}}})",
                                static_cast<char>('A' + job), kernel,
                                devices[tasks.size() % devices.size()]));
  }
  return {fmt::to_string(fmt::join(tasks, ",")), "reorder:method=none", std::move(machine)};
}

scene two_cards(const knob_setting& set) {
  return dealt_out(
      8, set.at("kernel"), set.at("cards") == "one" ? "0" : "0+1",
      fmt::format(R"({{"base": "ideal", "devices": 2, "links": [{}]}})",
                  set.at("links") == "shared" ? R"({"name": "switch", "bandwidth": "10 GB/s"})" : ""));
}

scene some_of_four_cards(const knob_setting& set) {
  const std::string& cards = set.at("cards");
  return dealt_out(12, "2ms",
                   cards == "one"   ? "0"
                   : cards == "all" ? "0+1+2+3"
                                    : cards,
                   R"({"base": "ideal", "devices": 4, "links": [
      {"name": "first switch", "devices": [0, 1], "bandwidth": "10 GB/s"},
      {"name": "second switch", "devices": [2, 3], "bandwidth": "10 GB/s"}]})");
}

}  // namespace

lesson shared_switch_lesson() {
  return {.name = "shared-switch",
          .shown = {{turning("cards", {"one", "two"}, "two"), turning("links", {"shared", "own"}),
                     turning("kernel", {"1ms", "2ms", "3ms", "4ms", "6ms"}, "3ms")},
                    two_cards},
          .opening = "cards=one",
          .exercise = {{turning("cards", {"one", "0+1", "0+2", "0+1+2", "all"})}, some_of_four_cards},
          .spares_first_knob = true,
          .devices = 2};
}

}  // namespace dovetail::experiments
