// A lesson's part of the course's page.

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

detail::figure_run figure_of(const stage& family, const knob_setting& setting, const played_scene& played) {
  return {played.titled(family.spell(setting)), played.context()};
}

template <typename Verdict>
detail::knob_figure every_scene(const stage& family, bool is_exercise, const knob_setting& reference,
                                Verdict verdict) {
  detail::knob_figure figure(family.knobs, is_exercise,
                             figure_of(family, reference, play(family.scene_for(reference))));
  for (const knob_setting& setting : family.settings()) {
    const played_scene played = play(family.scene_for(setting));
    figure.add(figure_of(family, setting, played), verdict(setting, played));
  }
  return figure;
}

}  // namespace

void add_lesson(detail::report_page& page, const lesson& taught, std::size_t number) {
  const stage& shown = taught.shown;
  const knob_setting opening = shown.changed(shown.start(), taught.opening);
  const played_scene before = play(shown.scene_for(opening));
  const duration after = play(shown.scene_for(shown.start())).run.makespan;
  const lesson_text text = text_of(taught, before.run.makespan, after);

  detail::report_page revealed;
  revealed.add_knobs(
      every_scene(shown, false, opening, [&](const knob_setting& setting, const played_scene& played) {
        return against_the_best(shown, setting, played.run.makespan);
      }));
  revealed.add_subheading("Why");
  revealed.add_prose(text.why);
  revealed.add_subheading("In plain CUDA");
  revealed.add_code(text.cuda);

  const answer_checker judge(taught);
  revealed.add_subheading("Exercise");
  revealed.add_prose(text.exercise);
  revealed.add_knobs(every_scene(taught.exercise, true, taught.exercise.start(),
                                 [&](const knob_setting& answer, const played_scene& played) {
                                   return judge.mark(answer, played.run.makespan).words;
                                 }));
  detail::report_page solution;
  solution.add_prose(fmt::format("`{}`. {}", taught.exercise.spell(judge.solution()), text.solution));
  revealed.add_folded("A solution", solution);

  page.add_heading(fmt::format("{}. {}", number, text.title), std::to_string(number));
  page.add_prose(text.setting);
  page.add_timelines(std::array{figure_of(shown, opening, before)});
  page.add_subheading("Predict");
  page.add_question({text.question, after, in_ms(after), guess_tolerance_percent}, revealed);
}

}  // namespace dovetail::experiments
