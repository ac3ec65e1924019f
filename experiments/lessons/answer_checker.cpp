#include <algorithm>

#include <fmt/format.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {

answer_checker::answer_checker(const lesson& taught) : taught_(&taught) {
  const std::vector<knob_setting> answers = taught.exercise.settings();
  const std::vector<duration> times = collect(
      answers, [&](const knob_setting& each) { return play(taught.exercise.scene_for(each)).run.makespan; });
  best_ = std::ranges::min(times);
  const auto chosen = taught.spares_first_knob
                          ? std::ranges::find_if(times, [&](duration each) { return is_fast(each); })
                          : std::ranges::min_element(times);
  solution_ = answers.at(chosen - times.begin());
}

marking answer_checker::mark(const knob_setting& answer, duration makespan) const {
  if (!is_fast(makespan))
    return {false, fmt::format("Not yet: that takes {}, and {} is possible.", in_ms(makespan), in_ms(best_))};
  const std::string& spared = taught_->exercise.knobs.front().name;
  if (taught_->spares_first_knob && answer.at(spared) != solution_.at(spared))
    return {false,
            fmt::format("Not yet: {} is the best time, but fewer {} reach it.", in_ms(makespan), spared)};
  return {true, fmt::format("Right: {}, and none of the listed answers is over 1% faster.", in_ms(makespan))};
}

}  // namespace dovetail::experiments
