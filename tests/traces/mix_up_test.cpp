// Traces that are given where another kind of file is wanted.

#include "tests/traces/made_trace.hpp"

namespace dovetail::test {
namespace {

TEST(a_profilers_trace, is_never_replaced_by_an_output) {
  const scratch_folder folder;
  const std::string json = made_trace().kernel({0, 5, 9}).text();
  for (const std::string& text :
       {json, "\xEF\xBB\xBF" + json, std::string(nsys_header) + "1000,500,1,1,1,1,,,,G (0),7,k\n"}) {
    const std::string path = folder.write("mine", text);
    const std::string before = read_file(path).text;
    for (const char* option : {"--trace", "-o", "--report"}) {
      const outcome result = dovetail({"simulate", four_jobs, option, path});
      EXPECT_EQ(result.status, 2);
      EXPECT_THAT(result.err, HasSubstr(std::string(option) + " would replace this profiler's trace"));
      EXPECT_EQ(read_file(path).text, before);
    }
  }
}

TEST(a_profilers_trace, is_no_saved_run_but_can_become_one) {
  for (const char* command : {"explain", "compare"})
    EXPECT_THAT(dovetail({command, pageable_loop}).err, HasSubstr("not a saved run; `dovetail inspect"));
}

TEST(an_exported_trace, may_be_replaced_by_force_and_is_not_read_back) {
  const scratch_folder folder;
  const std::string path = folder.path("perfetto.json");
  ASSERT_EQ(dovetail({"inspect", pageable_loop, "--trace", path}).status, 0);
  ASSERT_EQ(dovetail({"simulate", four_jobs, "--trace", path, "--force"}).status, 0);
  for (const char* command : {"inspect", "whatif", "rank", "explain"}) {
    const outcome result = dovetail({command, path});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("saved this for Perfetto")) << command;
  }
}

}  // namespace
}  // namespace dovetail::test
