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

}  // namespace dovetail::experiments
