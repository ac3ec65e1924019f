#include "dovetail/analysis/comparison.hpp"

#include <nlohmann/json.hpp>

#include "dovetail/analysis/internal/pictures.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

const std::string task_a = R"({"name": "a", "h2d": "1 ms", "kernel": "1 ms"})";
const std::string task_b = R"({"name": "b", "h2d": "1 ms", "kernel": "2 ms"})";

std::string parting_of(const std::string& tasks_a, const std::string& tasks_b, duration tolerance = 10us) {
  const timeline a = simulate(tasks_a);
  const timeline b = simulate(tasks_b);
  const auto found = compare(a, b, tolerance).first_divergence;
  if (!found) return "never";
  const timeline& run = found->command.a ? a : b;
  const timeline_entry& entry = run.entries[found->command.a.value_or(found->command.b.value_or(0))];
  return std::array{"missing ", "order ", "start ", "length "}.at(static_cast<std::size_t>(found->cause)) +
         run.tasks[entry.ref.task] + " " + std::string(name_of(entry.kind));
}

TEST(comparison, finds_the_first_command_at_which_timelines_part) {
  const std::string both = task_a + "," + task_b;
  EXPECT_EQ(parting_of(both, both), "never");
  EXPECT_EQ(parting_of(both, task_b + "," + task_a), "order a h2d");
  EXPECT_EQ(parting_of(task_b + "," + task_a, both), "order b h2d");
  EXPECT_EQ(parting_of(task_a, both), "missing b h2d");
  EXPECT_EQ(
      parting_of(both, task_a + R"(, {"name": "b", "h2d": "1 ms", "kernel": "2 ms", "arrival": "1.5 ms"})"),
      "start b h2d");
  const std::string longer = task_a + R"(, {"name": "b", "h2d": "1 ms", "kernel": "2.1 ms"})";
  EXPECT_EQ(parting_of(both, longer), "length b kernel");
  EXPECT_EQ(parting_of(both, longer, 100us), "never");
  EXPECT_DOUBLE_EQ(error_percent(3ms, 4ms), -25);
}

TEST(drawing, puts_timelines_on_one_axis) {
  const timeline overlapped = simulate(task_a + "," + task_b);
  const timeline serial = simulate(task_a + "," + task_b, "ideal", "serial");
  EXPECT_EQ(detail::draw(std::array{detail::titled_timeline{"one", &overlapped},
                                    detail::titled_timeline{"two", &serial}},
                         {.width = 39}),
            "one: 4000.0 us\n"
            "  h2d       AaaaBbbb............  50%\n"
            "  compute   ....AaaaBbbbbbbb....  75%\n"
            "two: 5000.0 us\n"
            "  h2d       Aaaa....Bbbb........  40%\n"
            "  compute   ....Aaaa....Bbbbbbbb  60%\n"
            "            |0\n"
            "  A a  B b\n");
}

TEST(drawing, keeps_names_from_driving_the_terminal) {
  const timeline run = simulate(R"({"name": "\u001b[2J\u009b", "h2d": 1})");
  EXPECT_THAT(detail::draw(std::array{detail::titled_timeline{"t", &run}}, {}),
              HasSubstr(R"(A \x1b[2J\x9b)"));
}

TEST(trace_export, has_a_process_per_timeline_tracks_without_overlap_and_bound_arrows) {
  const timeline run =
      simulate(R"({"name": "a\"\\", "repeat": 2, "h2d": "1 us", "kernel": "1 ms", "share": 0.5})");
  const std::array both{detail::titled_timeline{"predicted", &run},
                        detail::titled_timeline{"measured", &run}};
  const auto events = nlohmann::json::parse(detail::joined(detail::to_trace_events(both)))["traceEvents"];
  std::vector<std::string> labels;
  std::map<int, std::vector<std::pair<double, double>>> slices;
  std::map<std::string, int> arrow_ends;
  for (const auto& event : events) {
    if (event["ph"] == "M" && event["args"].contains("name")) labels.push_back(event["args"]["name"]);
    const auto is_around = [&](const auto& slice) {
      return slice.first <= event["ts"] && event["ts"] < slice.second;
    };
    if (event["ph"] == "X") {
      EXPECT_TRUE(std::ranges::none_of(slices[event["tid"]], is_around));
      slices[event["tid"]].emplace_back(event["ts"], event["ts"].get<double>() + event["dur"].get<double>());
    } else if (event["ph"] != "M") {
      arrow_ends[event["ph"]] += static_cast<int>(std::ranges::count_if(slices[event["tid"]], is_around));
    }
  }
  EXPECT_THAT(labels, ElementsAre("predicted", "h2d", "compute", "compute (2)", "measured", "h2d", "compute",
                                  "compute (2)"));
  EXPECT_THAT(arrow_ends, ElementsAre(std::pair("f", 4), std::pair("s", 4)));
}

}  // namespace
}  // namespace dovetail::test
