// Each of these would take seconds and gigabytes if it were refused only after the work.

#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

std::string refusal_of_file(const std::string& path) {
  return message_of([&] { static_cast<void>(parse_workload(read_file(path))); });
}

TEST(input_limits, files_that_are_no_text_are_named_for_what_they_are) {
  using namespace std::string_view_literals;
  const scratch_folder folder;
  EXPECT_THAT(refusal_of_file(folder.write("t.xlsx", "PK\3\4\x14\0\0\0"sv)),
              HasSubstr("save the sheet as CSV"));
  EXPECT_THAT(refusal_of_file(folder.write("t.gz", "\x1F\x8B\x08\0"sv)), HasSubstr("unpack it"));
  EXPECT_THAT(refusal_of_file("/dev/zero"), HasSubstr("/dev/zero: not a text file"));
}

TEST(input_limits, a_file_or_a_row_can_be_too_large) {
  const scratch_folder folder;
  const std::string path = folder.write("t.csv", "name,h2d\n" + std::string(100'000, ','));
  EXPECT_THAT(refusal_of_file(path), HasSubstr("t.csv:2: more than 100000 cells in a row"));
  std::filesystem::resize_file(path, (3ULL << 30U) + 1);
  EXPECT_THAT(refusal_of_file(path), HasSubstr("larger than 3 GiB"));
}

TEST(input_limits, repeats_are_counted_before_they_are_written_out) {
  const auto refusal_of = [](const std::string& tasks) {
    return message_of([&] { static_cast<void>(tasks_from(tasks)); });
  };
  const std::string million = R"({"name": "a", "repeat": 1e6, "commands": [{"h2d": 1, "id": "x"}]}, )";
  EXPECT_THAT(refusal_of(million + R"({"h2d": 1, "repeat": 2e6})"), HasSubstr("more than 2000000 tasks"));
  for (const char* waits : {R"("h2d": 1, "after": "a")", R"("h2d": 1, "data": {"a": 1})",
                            R"("commands": [{"h2d": 1, "after": "x"}])"}) {
    EXPECT_THAT(refusal_of(million + R"({"repeat": 1e6, )" + waits + "}"),
                HasSubstr("more than 20000000 dependencies"));
  }
  EXPECT_THAT(
      refusal_of(
          R"({"repeat": 2e6, "commands": [{"h2d": 1}, {"h2d": 1}, {"h2d": 1}, {"d2h": 1}, {"d2h": 1}, {"d2h": 1}]})"),
      HasSubstr("more than 10000000 commands"));
  EXPECT_THAT(refusal_of(R"({"h2d": 1, "repeat": 1e6, "name": ")" + std::string(999, 'n') + "\"}"),
              HasSubstr("characters in all names"));
}

TEST(input_limits, generators_and_sweeps_count_first) {
  for (const char* spec : {"gen:mix:tasks=1e12", "gen:layered:layers=2e6,width=2e6",
                           "gen:cholesky:tiles=1000", "gen:fork-join:stages=2000,width=2000"})
    EXPECT_THAT(dovetail({"simulate", spec}).err, HasSubstr("2000000")) << spec;
  const scratch_folder folder;
  const std::string spec = folder.write(
      "s.json",
      R"({"workloads": {"generate": "mix", "tasks": [1e6, 2e6]}, "policies": ["serial"], "seeds": 6e6})");
  EXPECT_THAT(dovetail({"sweep", spec, "-o", folder.path("out")}).err,
              HasSubstr("12000000 cases, and the limit is 10000000"));
}

}  // namespace
}  // namespace dovetail::test
