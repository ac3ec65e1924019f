#include "dovetail/model/internal/emulator.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {

machine with_queues_of(const machine& rules, machine card) {
  const auto refuse = [&](std::string_view cause) {
    throw input_error(fmt::format("machine {} cannot be emulated: {}", quote(rules.name), cause));
  };
  if (rules.device_count() > 1 || card.device_count() > 1) refuse("that works only with one device");
  std::vector<engine> engines;
  bool has_strict_queue = false;
  for (const engine& wanted : rules.engines) {
    const engine_id nearest = engine_for(card, wanted.runs.front());
    engine& unit = engines.emplace_back(card.engines[nearest]);
    unit.name = wanted.name;
    unit.runs = wanted.runs;
    if (wanted.queues == 1 && runs_on_gpu(wanted.runs.front())) {
      has_strict_queue = true;
      unit.queues = 1;
      unit.takes_turns = false;
      if (wanted.most_at_once == 1U) unit.most_at_once = 1;
    } else if (std::ranges::any_of(wanted.runs,
                                   [&](auto kind) { return engine_for(card, kind) != nearest; })) {
      refuse(
          fmt::format(R"(engine {} joins several of the card's, which events can do only with "queues": 1)",
                      quote(wanted.name)));
    }
  }
  if (!has_strict_queue)
    refuse(R"(it has no engine with "queues": 1, so there is no order to impose; try ideal-one-queue)");
  card.engines = std::move(engines);
  card.h2d.small_up_to = card.d2h.small_up_to = {};  // They wait for their turn too.
  return card;
}

emulator::emulator(const machine& rules, device& inner)
    : rules_(&rules), inner_(&inner), engine_of_(rules), queues_(rules.engines.size()) {}

void emulator::add(gate& waits, ticket number) const {
  if (!commands_.holds(number) || commands_[number].is_reported) return;
  ticket& latest = waits[commands_[number].stream];
  latest = std::max(latest, number);
}

ticket emulator::issue(const request& next) {
  const ticket number = commands_.past_last();
  commands_.push({next.stream});
  if (!runs_on_gpu(next.what.kind)) return inner_->issue(next);
  if (next.in_graph != graph_place::none) {
    throw input_error(fmt::format(
        "machine {} cannot be emulated for a graph, whose commands no event can order", quote(rules_->name)));
  }
  request marked = next;
  marked.is_watched = true;  // A later command may have to wait for it.
  const auto ahead = last_on_.find(next.stream);
  gate waits;
  if (ahead != last_on_.end()) add(waits, ahead->second);
  last_on_[next.stream] = number;
  const engine_id id = engine_of_(next.what.kind);
  if (rules_->engines[id].queues != 1) return inner_->issue(marked);

  // An event marks an end, never a start. So a kernel that fits beside the last one waits for all that held
  // that one up.
  strict_queue& queue = queues_[id];
  const std::int64_t parts = parts_of(next.what);
  for (const ticket earlier : next.after) add(waits, earlier);
  if (queue.last && (parts + queue.last_parts > parts_per_slot || rules_->engines[id].most_at_once == 1U)) {
    add(waits, *queue.last);
  } else {
    for (const auto& [stream, earlier] : queue.before_last) add(waits, earlier);
  }
  waits_.clear();
  for (const auto& [stream, earlier] : waits) {
    if (stream != next.stream) waits_.push_back(earlier);
  }
  queue = {std::move(waits), number, parts};
  marked.after = waits_;
  return inner_->issue(marked);
}

void emulator::wait(std::optional<duration> deadline, std::vector<completion>& finished) {
  const std::size_t before = finished.size();
  inner_->wait(deadline, finished);
  for (const completion& done : std::span(finished).subspan(before))
    commands_[done.number].is_reported = true;
  while (!commands_.empty() && commands_.front().is_reported) commands_.drop_front();
}

}  // namespace dovetail::detail
