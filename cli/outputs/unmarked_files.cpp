#include "cli/outputs/unmarked_files.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/files.hpp"

namespace dovetail::cli {
namespace {

/// What the content of one command's output has.
struct signature {
  std::string_view command;
  std::string_view option;
  std::string_view in_head;
  std::string_view anywhere;
  std::string_view measurement;  ///< Where this is found too, the file holds times from a GPU.
};

constexpr std::string_view simulated_run = "{\n \"format\": \"dovetail-run/1\",\n \"source\": \"native\",";
constexpr std::string_view command_rows = "\n  {\"task\":";
constexpr std::string_view trace_format = R"("otherData": {"format":"dovetail-trace/1"},)";
constexpr std::string_view second_timeline = R"("name":"process_name","pid":2,)";

constexpr auto signatures = std::to_array<signature>({
    {"simulate", "-o", simulated_run, command_rows},
    {"simulate", "-o", "{\n \"format\": \"dovetail-run/1\",\n \"source\": \"simgrid\",", command_rows},
    {"rank", "-o", simulated_run, command_rows},
    {"whatif", "-o", simulated_run, "Fitted to a trace"},
    {"inspect", "-o", "{\n \"format\": \"dovetail-run/1\",\n \"source\": \"import\",", command_rows},
    {"run", "-o", "{\n \"format\": \"dovetail-run/1\",\n \"source\": \"cuda\",", "\n \"prediction\": {"},
    {"import", "-o", "{\n \"format\": \"dovetail-workload/1\",\n \"machine\": {", "Fitted to a trace"},
    {"calibrate", "-o", "{\n \"format\": \"dovetail-machine/1\",", "\n \"description\": \"Calibrated on "},
    {"validate", "-o", "{\n \"format\": \"dovetail-validation/1\",", "", "\"repeats_us\":"},
    {"simulate", "--trace", R"("args":{"name":"predicted"})", trace_format, second_timeline},
    {"run", "--trace", R"("args":{"name":"predicted"})", R"("args":{"name":"measured"})"},
    {"demo", "--trace", R"("args":{"name":"predicted"})", R"("args":{"name":"recorded"})"},
    {"rank", "--trace", R"( predicted"}})", trace_format, R"( measured"}})"},
    {"compare", "--trace", R"("args":{"name":"A"})", trace_format},
    {"duel", "--trace", R"("args":{"name":"A, )", trace_format, R"(, traced"}})"},
    {"inspect", "--trace", R"("args":{"name":"traced"})", trace_format},
    {"whatif", "--trace", R"("args":{"name":"as it is"})", trace_format},
    {"learn", "--report", "<title>Overlapping copies and kernels<", "A course by Dovetail "},
});

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// People edit machines, and an edit seldom spells every value as the writer does.
bool is_machine_as_written(const std::string& text) try {
  return to_json(parse_machine({"", text})) == text;
} catch (const input_error&) {
  return false;
}

}  // namespace

bool is_unmarked_output(const output_origin& origin, std::string_view head,
                        const std::function<std::string()>& whole) {
  const auto matches = [&](const signature& known) {
    if (known.command != origin.command || known.option != origin.option || !holds(head, known.in_head))
      return false;
    const std::string text = whole();
    // A mark that is not in its place shows that the file was edited.
    if (holds(text, "\"written_by\"") || !holds(text, known.anywhere)) return false;
    if (!origin.is_measured && !known.measurement.empty() && holds(text, known.measurement)) return false;
    return origin.command != "calibrate" || origin.option != "-o" || is_machine_as_written(text);
  };
  const auto is_page_titled = [&](char next) {
    return matches({origin.command, "--report", fmt::format("<title>dovetail {}{}", origin.command, next),
                    "Made by Dovetail "});
  };
  return std::ranges::any_of(signatures, matches) || is_page_titled(' ') || is_page_titled('<');
}

}  // namespace dovetail::cli
