#include <fmt/format.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/scheduler/registry.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {

knob_setting stage::start() const {
  knob_setting setting;
  for (const knob& each : knobs) setting[each.name] = each.values.at(each.start);
  return setting;
}

std::vector<knob_setting> stage::settings() const {
  std::vector<knob_setting> all(1);
  for (const knob& each : knobs) {
    std::vector<knob_setting> longer;
    for (const knob_setting& begun : all) {
      for (const std::string& value : each.values) longer.emplace_back(begun)[each.name] = value;
    }
    all = std::move(longer);
  }
  return all;
}

std::string stage::spell(const knob_setting& setting) const {
  std::string words;
  for (const knob& each : knobs)
    words += fmt::format("{}{}={}", words.empty() ? "" : ",", each.name, setting.at(each.name));
  return words;
}

workload workload_of(const scene& given, const machine& target) {
  return resolve(parse_workload({"the lesson", R"({"tasks": [)" + given.tasks + "]}"}), target);
}

played_scene play(const scene& given) {
  static const policy_registry policies = built_in_policies();
  const machine target = parse_machine({"the lesson's machine", given.machine}, shipped_machines());
  const workload work = workload_of(given, target);
  played_scene played{target, make_schedule(work, target, policies.choose(given.policy))};
  played.run = predict(played.planned, target);
  played.bound = lower_bound(work, target);
  return played;
}

std::string in_ms(duration time) { return fmt::format("{:.4g} ms", to_us(time) / 1e3); }

}  // namespace dovetail::experiments
