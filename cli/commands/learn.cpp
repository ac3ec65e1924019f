#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include "cli/commands/learning.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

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
  std::vector<std::string_view> names(course().size());
  std::ranges::transform(course(), names.begin(), &lesson::name);
  return detail::choose("lesson", name, names);
}

void list_lessons(const invocation& call) {
  table lines({}, 3);
  json rows = json::array();
  for (std::size_t at = 0; at < course().size(); ++at) {
    const std::string title = text_of(course()[at]).title;
    lines.add({fmt::format("{:2}", at + 1), std::string(course()[at].name), title});
    rows.push_back({{"number", at + 1}, {"name", course()[at].name}, {"title", title}});
  }
  json summary;
  summary["lessons"] = std::move(rows);
  call.print(summary, lines.text() +
                          "\nStart with `dovetail learn 1`. `dovetail learn --report course.html` writes "
                          "them all as one page.\n");
}

/// Of one lesson, or of all.
void write_course(const invocation& call, std::optional<std::size_t> only) {
  detail::report_page page;
  page.add_prose(
      "Each lesson shows a timeline, and asks you to predict the next. Then the sliders are yours. The "
      "timelines come "
      "from Dovetail's simulator, on machines with round numbers; none was measured.");
  std::vector<std::string> titles;
  for (const lesson& each : course()) titles.push_back(text_of(each).title);
  if (!only) page.add_contents(titles);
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
