// What the reader sees of a lesson: its words, and its part of the course's page.

#include <fmt/core.h>

#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

/// What follows `opening`, up to the next `closing` or the end.
std::string_view enclosed(std::string_view text, std::string_view opening, std::string_view closing) {
  const std::size_t start = text.find(opening);
  if (start == std::string_view::npos)
    throw std::logic_error(fmt::format("a lesson lacks {}", detail::quote(opening)));
  text.remove_prefix(start + opening.size());
  return detail::trim(text.substr(0, text.find(closing)));
}

detail::figure_run figure_of(const stage& family, const knob_setting& setting, const played_scene& played) {
  return {{family.spell(setting), &played.run}, {{&played.planned.work, &played.target}}};
}

template <typename Verdict>
detail::knob_figure every_scene(const stage& family, bool is_exercise, duration axis, Verdict verdict) {
  detail::knob_figure figure(family.knobs, is_exercise, axis);
  for (const knob_setting& setting : family.settings()) {
    const played_scene played = play(family.scene_for(setting));
    figure.add(figure_of(family, setting, played), verdict(setting, played));
  }
  return figure;
}

}  // namespace

lesson_text text_of(const lesson& taught, duration before, duration after) {
  const std::string words =
      fmt::format(fmt::runtime(shipped_file(fmt::format("lessons/text/{}.md", taught.name)).text),
                  fmt::arg("before", in_ms(before)), fmt::arg("after", in_ms(after)));
  const auto section = [&](std::string_view heading) {
    return std::string(enclosed(words, fmt::format("\n## {}\n", heading), "\n## "));
  };
  const std::string cuda = shipped_file("lessons/plain_cuda.cuh").text;
  return {.title = std::string(enclosed(words, "# ", "\n")),
          .setting = section("Setting"),
          .question = section("Predict"),
          .why = section("Why"),
          .cuda = std::string(enclosed(cuda, fmt::format("\n// ---- {}\n", taught.name), "\n// ---- ")),
          .exercise = section("Exercise"),
          .solution = section("Solution")};
}

void add_lesson(detail::report_page& page, const lesson& taught, std::size_t number) {
  const stage& shown = taught.shown;
  const knob_setting opening = shown.changed(shown.start(), taught.opening);
  const played_scene before = play(shown.scene_for(opening));
  const duration after = play(shown.scene_for(shown.start())).run.makespan;
  const lesson_text text = text_of(taught, before.run.makespan, after);

  detail::report_page revealed;
  revealed.add_knobs(
      every_scene(shown, false, before.run.makespan, [&](const knob_setting&, const played_scene& played) {
        return fmt::format("This takes {}. No schedule can beat {}.", in_ms(played.run.makespan),
                           in_ms(played.bound));
      }));
  revealed.add_subheading("Why");
  revealed.add_prose(text.why);
  revealed.add_subheading("In plain CUDA");
  revealed.add_code(text.cuda);

  const answer_checker judge(taught);
  const duration first_try = play(taught.exercise.scene_for(taught.exercise.start())).run.makespan;
  revealed.add_subheading("Exercise");
  revealed.add_prose(text.exercise);
  revealed.add_knobs(every_scene(taught.exercise, true, first_try,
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
  page.add_question({text.question, to_us(after) / 1e3, guess_tolerance}, revealed);
}

}  // namespace dovetail::experiments
