#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/text.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

// U+202E, which turns the rest of a line round.
const std::string right_to_left{'\xE2', '\x80', '\xAE'};

TEST(names, are_printed_with_their_controls_spelt_out) {
  EXPECT_EQ(detail::printable("a\x1b[2J\r\n\u009b" + right_to_left), R"(a\x1b[2J\x0d\x0a\x9b\u202e)");
  EXPECT_EQ(detail::printable("\x9b \xC0\x9B \xED\xA0\x80 \xE2\x80"),
            R"(\x9b \xc0\x9b \xed\xa0\x80 \xe2\x80)");
  EXPECT_EQ(detail::printable("é 便 שלום 👨\u200d🎨"), "é 便 שלום 👨\u200d🎨");
  EXPECT_EQ(detail::xml_escaped("<a b='&'>\uffff"), R"(&#60;a b=&#39;&#38;&#39;&#62;\uffff)");
  EXPECT_EQ(detail::dump_json("é"), "\"é\"");
  EXPECT_EQ(detail::dump_json("\u009b" + right_to_left), R"("\u009b\u202e")");
}

TEST(names, cannot_drive_the_terminal) {
  const scratch_folder folder;
  const std::string name = "x\x1b]0;t\a\u009b" + right_to_left;
  const std::string table = folder.write(name, "name,h2d,kernel," + name + "\n" + name + ",1 MB,1 ms,\n");
  const std::string run = folder.path("run.json");
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"simulate", table, "-o", run},
                                             {"explain", run},
                                             {"explain", run, "--json"},
                                             {"compare", run, run}}) {
    const outcome result = dovetail(words);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out + result.err,
                AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\u009b")), Not(HasSubstr(right_to_left))));
  }
}

TEST(names, are_neither_formulas_nor_markup_in_what_a_sweep_writes) {
  const scratch_folder folder;
  static_cast<void>(folder.write("=1+1,\"a\";@b<i>", "name,h2d\na,1 MB\n"));
  const std::string spec = folder.write("s.json", R"({"Workloads": "=1+1,\"a\";@b<i>", "Machines": "Ideal",
                                                     "Policies": [{"Policy": "in-order", "Streams": 2},]})");
  ASSERT_EQ(dovetail({"sweep", spec, "-o", folder.path("out")}).status, 0);
  for (const char* table : {"out/results.csv", "out/summary.csv"})
    EXPECT_THAT(read_file(folder.path(table)).text,
                HasSubstr(R"("'=1+1,""a"";'@b<i>",ideal,in-order,2,depth,)"));
  EXPECT_THAT(read_file(folder.path("out/makespan_us.svg")).text,
              AllOf(HasSubstr("@b&#60;i&#62;"), Not(HasSubstr("<i>"))));
}

}  // namespace
}  // namespace dovetail::test
