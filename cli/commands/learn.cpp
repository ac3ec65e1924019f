#include <ostream>

#include "cli/commands.hpp"
#include "cli/commands/figure_rows.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::cli {
namespace {

std::size_t lesson_named(const std::string& name) {
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    try {
      return static_cast<std::size_t>(detail::parse_integer(name, 1, std::ssize(course())) - 1);
    } catch (const detail::value_error& error) {
      throw input_error(fmt::format("the lesson's number: {}", error.what()));
    }
  }
  return detail::choose("lesson", name, collect(course(), &lesson::name));
}

void list_lessons(const invocation& call) {
  figure_rows rows(3);
  for (std::size_t at = 0; at < course().size(); ++at) {
    rows.add({{"number", at + 1, "", fmt::format("{:2}", at + 1)},
              word_figure("name", "", std::string(course()[at].name)),
              word_figure("title", "", text_of(course()[at]).title)});
  }
  call.print(
      {{"lessons", rows.objects}},
      rows.lines.text() +
          fmt::format(
              "\nStart with `{0} learn 1`. `{0} learn --report course.html` writes them all as one page.\n",
              call.env().program));
}

/// Of one lesson, or of all.
void write_course(const invocation& call, std::optional<std::size_t> only) {
  detail::report_page page;
  page.add_prose(
      "Each lesson shows a timeline, and asks you to predict the next. Then the sliders are yours. The "
      "timelines come from Dovetail's simulator, on machines with round numbers; none was measured. This "
      "browser keeps your answers.");
  if (!only) page.add_contents(collect(course(), [](const lesson& each) { return text_of(each).title; }));
  for (std::size_t at = 0; at < course().size(); ++at) {
    if (at == only.value_or(at)) add_lesson(page, course()[at], at + 1);
  }
  const std::string& path = call.given().report.value();
  call.outputs().write("--report", page.html("Overlapping copies and kernels",
                                             fmt::format("A course by Dovetail {}", version())));

  call.out() << (call.given().json ? detail::dump_json({{"report", path}}, 1) + '\n'
                                   : fmt::format("Open {} in a browser.\n", detail::printable(path)));
}

}  // namespace

void learn_command(const invocation& call) {
  const settings& given = call.given();
  if (given.is_machine_chosen && !given.gpu)
    throw input_error("--machine needs --gpu: a lesson has a machine of its own");
  const auto chosen = given.name.empty() ? std::nullopt : std::optional(lesson_named(given.name));
  if (given.report) {
    write_course(call, chosen);
  } else if (chosen) {
    run_lesson(call, *chosen);
  } else {
    list_lessons(call);
  }
}

}  // namespace dovetail::cli
