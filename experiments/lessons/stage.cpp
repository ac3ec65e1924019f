#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/costs.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

workload workload_of(const scene& given, const machine& target) {
  return resolve(
      parse_workload({"the lesson", fmt::format(R"({{{} "tasks": [{}]}})", given.other_keys, given.tasks)}),
      target);
}

policy_choice policy_of(const scene& given) {
  policy_registry policies = built_in_policies();
  policies.add(keep_layers_policy());
  return policies.choose(given.policy);
}

/// Plans a scene for a card. Its buffers grow until a fetch takes as long as in the lesson, and the lesson's
/// limit on memory grows with them.
schedule plan_for_card(const scene& given, const machine& taught, machine card, const plan_options& options) {
  const double growth = card.h2d.alone.bytes_per_second / taught.h2d.alone.bytes_per_second;
  workload work = workload_of(given, card);
  for (buffer& each : work.buffers)
    each.size = {static_cast<std::uint64_t>(std::max(1.0, growth * static_cast<double>(each.size.count)))};
  if (taught.memory)
    card.memory =
        byte_count{static_cast<std::uint64_t>(std::ceil(growth * static_cast<double>(taught.memory->count)))};
  return plan_run(std::move(work), card, policy_of(given), options);
}

}  // namespace

knob turning(std::string name, std::vector<std::string> values, std::string_view start) {
  const auto at = start.empty() ? 0 : std::ranges::find(values, start) - values.begin();
  return {std::move(name), std::move(values), static_cast<std::size_t>(at)};
}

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

played_scene play(const scene& given) {
  const machine target = parse_machine({"the lesson's machine", given.machine}, shipped_machines());
  const workload work = workload_of(given, target);
  played_scene played{target, make_schedule(work, target, policy_of(given))};
  played.run = predict(played.planned, target);
  return played;
}

std::string against_the_best(const stage& family, const knob_setting& setting, duration makespan) {
  const knob& choice = family.knobs.front();
  const std::vector<duration> times = collect(choice.values, [&](const std::string& value) {
    knob_setting other = setting;
    other[choice.name] = value;
    return play(family.scene_for(other)).run.makespan;
  });
  const auto best = std::ranges::min_element(times);
  if (*best >= makespan || in_ms(*best) == in_ms(makespan))
    return fmt::format("This takes {}, and no other setting of \"{}\" is faster.", in_ms(makespan),
                       choice.name);
  return fmt::format("This takes {}. With {}={} it would take {}.", in_ms(makespan), choice.name,
                     choice.values.at(best - times.begin()), in_ms(*best));
}

std::vector<measured_scene> measure_scenes(std::span<const scene> scenes, const machine& card,
                                           const meter& instrument) {
  std::vector<measured_scene> results;
  std::vector<schedule> schedules;
  for (const scene& given : scenes) {
    const played_scene played = play(given);
    const bool is_strict = std::ranges::count(played.target.engines, 1U, &engine::queues) > 0;
    results.push_back({played.run.makespan, is_strict});
    schedules.push_back(plan_for_card(given, played.target, card,
                                      {.emulated = is_strict ? std::optional(played.target) : std::nullopt}));
  }
  std::vector<measurement> measured = instrument.measure(schedules);
  for (std::size_t at = 0; at < results.size(); ++at) results[at].measured = std::move(measured[at]);
  return results;
}

std::string in_ms(duration time) { return fmt::format("{:.4g} ms", to_us(time) / 1e3); }

}  // namespace dovetail::experiments
