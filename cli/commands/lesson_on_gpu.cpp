#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/learning.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/emulator.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

report measure_scenes(const invocation& call, testbed& gpu, std::span<const titled_scene> scenes,
                      std::vector<std::string>& faults) {
  const machine card = call.chosen_machine();
  std::vector<schedule> schedules;
  std::vector<duration> taught;
  for (const auto& [title, given] : scenes) {
    const played_scene played = play(given);
    const bool is_strict =
        std::ranges::any_of(played.target.engines, [](const engine& unit) { return unit.queues == 1; });
    const auto strict = is_strict ? std::optional(detail::with_queues_of(played.target, card)) : std::nullopt;
    schedules.push_back(
        make_schedule(workload_of(given, card), strict.value_or(card), call.choose(given.policy)));
    schedules.back().emulated = strict;
    taught.push_back(played.run.makespan);
  }
  const std::vector<measurement> results = meter(gpu, card, call.given().measuring).measure(schedules);

  table lines({"", "the lesson's machine", card.name + " model", "measured", "outputs"}, 1);
  json rows = json::array();
  std::vector<detail::titled_timeline> drawn;
  for (std::size_t at = 0; at < results.size(); ++at) {
    const measurement& each = results[at];
    lines.add({scenes[at].title, detail::pretty(taught[at]), detail::pretty(each.record.predicted.makespan),
               detail::pretty(each.makespan), each.record.verified ? "verified" : "WRONG"});
    rows.push_back({{"setting", scenes[at].title},
                    {"predicted_us", to_us(each.record.predicted.makespan)},
                    {"measured_us", to_us(each.makespan)},
                    {"verified", each.record.verified}});
    if (!each.traced.entries.empty()) drawn.push_back({scenes[at].title + ", traced", &each.traced});
    std::ranges::copy(each.faults, std::back_inserter(faults));
  }
  report findings;
  findings.summary["device"] = gpu.identity().name;
  findings.summary["runs"] = std::move(rows);
  findings.text = fmt::format(
      "ON THIS {}.\n\n{}\n{}\nThe card has its own rates, pauses and costs of calls, so its gain differs "
      "from the lesson's.\n{}",
      detail::printable(gpu.identity().name), drawn.empty() ? "" : call.draw(drawn), lines.text(),
      schedules.back().emulated ? "Events make it obey the one queue of the lesson's machine.\n" : "");
  return findings;
}

}  // namespace dovetail::cli
