#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

using text_pairs = std::vector<std::pair<std::string, std::string>>;

std::string table_as_json(const std::string& text, std::vector<std::string>* notes = nullptr) {
  return to_json(parse_workload({"t.csv", text}, {}, notes));
}

std::string two_tasks() {
  return to_json(tasks_from(R"({"name": "a", "h2d": "1.5 MB", "kernel": "1250 us", "d2h": "1 ms"},
                               {"name": "b", "kernel": "7 us"})"));
}

TEST(task_table, reads_the_same_under_any_name_and_after_a_byte_order_mark) {
  const scratch_folder folder;
  for (const std::string start : {"", "\xEF\xBB\xBF"}) {
    for (const char* name : {"t.txt", "t.json", "t", "t.xls", "t.CSV"}) {
      const std::string path =
          folder.write(name, start + "name,h2d,kernel,d2h\na,1.5 MB,1250 μs,1 ms\nb,,7 µs,\n");
      EXPECT_EQ(to_json(parse_workload(read_file(path))), two_tasks()) << name;
    }
  }
}

TEST(task_table, in_another_encoding_is_to_be_saved_as_utf8) {
  using namespace std::string_literals;
  const scratch_folder folder;
  for (const auto& [bytes, line] : text_pairs{{"name,kernel\na,7 \xB5s\n", "line 2"},  // Windows-1252
                                              {"name,h2d\na,1\n\x93\xFA\x96\x7B,1\n", "line 3"},  // Shift-JIS
                                              {"\xFF\xFEh\0"s + "2\0d\0"s, "line 1"}}) {          // UTF-16
    const std::string path = folder.write("t.csv", bytes);
    EXPECT_THAT(message_of([&] { static_cast<void>(read_file(path)); }),
                AllOf(HasSubstr(line), HasSubstr("save it as UTF-8")));
  }
}

TEST(task_table, reads_quotes_as_rfc_4180_has_them) {
  const workload work = parse_workload(
      {"t.csv", "name,h2d\r\n\"a,\"\"b\"\"\r\nc\",1\r\n \"d\\\" ,\"2\"\r\n5\" disk,3\r\n\"\"\"\",4"});
  std::vector<std::pair<std::string, std::uint32_t>> found;
  found.reserve(work.tasks.size());
  for (const task& each : work.tasks) found.emplace_back(each.name, each.line);
  EXPECT_THAT(found, ElementsAre(testing::Pair("a,\"b\"\nc", 2U), testing::Pair("d\\", 4U),
                                 testing::Pair("5\" disk", 5U), testing::Pair("\"", 6U)));
}

TEST(task_table, reads_the_same_however_it_was_laid_out) {
  for (const char* table :
       {"name,h2d (MB),kernel [us],d2h_ms\r\na,1.5,1250,1\r\nb,,7,\r\n",
        "sep=;\rTask;HtoD (MB);Kernel (µs);DtoH (ms)\ra;1,5;1250;1\r;;;\rb;;7;0",
        "My jobs\n\nd2h (ms)\tkernel (ms)\tupload\tname\n1\t1250 us\t1500000\t\"a\"\n\t0.007\t\t b\u00a0\n",
        "Kernel,times\n,,\n,JOB NAME,Host to Device (MB),KERNEL (ΜS),Device → Host "
        "(ms),\n,a,1.5,1250,1,\n,b,-,7,–,",
        "Task,Upload,Kernel,Download\nname,h2d,kernel,d2h\n,[MB],usec,(ms)\na,1.5,1250,1\nb,,7,\n",
        "name,h2d,kernel,d2h\n\n# Units\n,MB,us,ms\na,1.5,1250,1\nb,,7,\n",
        ",Upload,Kernel,Download\nname,MB,us,ms\na,1.5,1250,1\nb,,7,\n",
        "name,h2d (M B),kernel,d2h (ms)\n-,-,us,ms\na,1.5,1250,1\nb,,7,\n",
        "id,name,H2D size in MB,h2d (GB/s),kernelUs,\"Readback "
        "time\n（ms）\",user,GPU\n1,a,1.5,9,1250,1,x,y\n2,b,,,7,",
        "# name,CUDA memcpy HtoD,kernel,d2h\n# 1, or 2\na,1.5 MB,1250 us,1 ms\n#c,1,1 us,1\nb,,7 us,,see "
        "above\n",
        "name,h2d,kernel,d2h\na,1.5 MB,1250 us,1 ms\nname,h2d,kernel,d2h\nb,,7 us,\n",
        "```\n| name | h2d | kernel | d2h |\n|:--|--|--|--:|\n| a | 1.5 MB | 1250 us | 1 ms |\n| b | | 7 us "
        "| |\n```"}) {
    EXPECT_EQ(table_as_json(table), two_tasks()) << table;
  }
}

TEST(task_table, reads_marks_in_numbers_as_the_rest_of_the_table_shows) {
  for (const char* table : {"name;h2d (MB);kernel (us);d2h (ms)\na;1,5;1.250;1\nb;;7;",
                            "name;h2d (MB);kernel (ms);d2h (ms)\na;1,500;1,250;1,000\nb;;0,007;",
                            "name\th2d (MB)\tkernel (ms)\td2h (ms)\na\t1.500\t1.250\t1.000\nb\t\t0.007\t",
                            "name,h2d (MB),kernel (ms),d2h (ms)\n\"a\",1.500,1.250,1.000\nb,,7 us,",
                            "name,h2d,kernel (us),d2h (ms)\na,\"1,500,000\",\"1,250\",1\nb,,7,",
                            "name,h2d (MB),kernel (us),d2h (ms)\na,\"1,5\",1.250,1\nb,,7,",
                            "name;h2d;kernel (us);d2h (ms)\na;1\u202f500\u202f000;1'250;1,000E+00\nb;;7;",
                            "name,h2d,kernel (us),d2h (ms)\na,1.500.000,1.250,1\nb,,7,",
                            "name;h2d;kernel (us);d2h (ms)\na;15,00,000;1\u00a0250.0;1\nb;;7;"}) {
    EXPECT_EQ(table_as_json(table), two_tasks()) << table;
  }
}

TEST(task_table, leaves_out_rows_that_sum_up_the_others) {
  const std::string tasks = "name,h2d (MB),kernel (us),d2h (ms)\na,1.5,1250,1\nb,,7,\n";
  for (const char* sums :
       {"Total,1.5,1257,1", "Grand total:,,1257,", "Sum,1.5,1257,1\nAverage,0.75,628.5,0.5", ",1.5,1257,1",
        "Total (2 tasks),1.5,1257,1", "Итого,1.5,1257,1", "Total,1.5,1257,1\nMin,,7,\nMax,1.5,1250,1"})
    EXPECT_EQ(table_as_json(tasks + sums), two_tasks()) << sums;
  for (const std::string name : {"sum", "mean", "max", "total_loss", "#1"})
    EXPECT_EQ(parse_workload({"t.csv", tasks + name + ",1,2,3"}).tasks.at(2).name, name);
  EXPECT_EQ(parse_workload({"t.csv", "name,h2d\nmin,4\nmax,4\nmean,4"}).tasks.size(), 3U);
}

TEST(task_table, reads_the_other_keys_of_a_task) {
  EXPECT_EQ(
      table_as_json(
          "name;kernel;Share (%);Divisible?;Depends on;Repeats (count)\na;1 us;25;WAHR;;2\nb;1 us;;;a;"),
      to_json(tasks_from(R"({"name": "a", "kernel": "1 us", "share": 0.25, "divisible": true, "repeat": 2},
                                  {"name": "b", "kernel": "1 us", "after": "a"})")));
}

TEST(task_table, says_what_it_passes_over_or_settles) {
  for (const auto& [table, note] :
       text_pairs{{"name,kernel,owner\na,1 us,me\n", R"(t.csv:1: the column "owner" is not used)"},
                  {"name,kernel,kernal\na,1 us,2 us\n", R"(t.csv:1: the column "kernal" is not used)"},
                  {"name,kernel,\na,1 us,slow\nb,1 us,fast\n", "t.csv:2: column 3 has no title"},
                  {"name,h2d\n#a,1\nb,1\n", R"(t.csv:2: the row "#a" starts with #)"},
                  {"name,h2d\na,1\nTotal,1\n", "t.csv:3: this row sums up those above it"},
                  {"name,h2d,d2h\na,1,2\nb,3,4\nEverything,4,6\n",
                   "t.csv:4: this task is the sum of those above it"},
                  {"kernel (us);name\n1.250;a\n0,5;b\n",
                   R"(t.csv:2: "1.250" is read as 1250, since "0,5" on line 3)"}}) {
    std::vector<std::string> notes;
    static_cast<void>(table_as_json(table, &notes));
    EXPECT_THAT(notes, ElementsAre(HasSubstr(note)));
  }
}

TEST(task_table, names_line_value_cause_and_fix_of_bad_input) {
  const text_pairs cases{
      {"name,kernel\na,1 us\nb,5\n", R"(t.csv:3: column "kernel": the time "5" needs a unit)"},
      {"name,upload time\na,5\n", R"(the time "5" needs a unit)"},
      {"name,h2d,kernal (us)\na,1,1\n", R"(t.csv:1: unknown column "kernal"; did you mean "kernel"?)"},
      {"name,kernal (us)\na,1\n", R"(did you mean "kernel"?)"},
      {"name,h2d,kernels\na,1,1\n", R"(did you mean "kernel"?)"},
      {"name,donwload,kernel\na,1,1 us\n", R"(did you mean "d2h"?)"},
      {"name,Input (MB),kernel\na,1,1 us\n", R"(did you mean "h2d"?)"},
      {"name,h2d,parents\na,1,\nb,1,a\n", R"(did you mean "after"?)"},
      {"name,h2d,memset\na,1,1\n", R"(the column "memset" is work that a table cannot hold)"},
      {"name,kernel (us),Kernel 2 (us)\na,1,1\n", "is work that a table cannot hold"},
      {"name;kernel (us)\na;1.250\n",
       R"x(t.csv:2: column "kernel (us)": "1.250" could mean decimals or thousands; write 1.2500 for the one or 1250)x"},
      {"name\tkernel (us)\na\t1.250\n", "decimals or thousands"},
      {"name,kernel (us)\na,\"1,250\"\n", "decimals or thousands"},
      {"name;kernel (us)\na;1.5\nb;2,5\nc;1,250\n", "t.csv:4"},
      {"name;kernel (us)\na;01.05.2024\n", R"("01.05.2024 us" is not a number)"},
      {"kernel (us),name\n#DIV/0!,a\n", R"("#DIV/0!" is a formula's error)"},
      {"name,h2d\r\"a\rb\",1\rc,n/a\r",
       R"(t.csv:4: column "h2d": "n/a" is not a number; write a number, or leave)"},
      {"name,kernel (us)\na,1,5\n", "the row has 3 cells, but the header has 2"},
      {"name,h2d,d2h\na,1,250,\nb,1,2\n", "t.csv:2: the row has 4 cells"},
      {"name,h2d,kernel\na,1\n", "the row has 2 cells, but the header has 3"},
      {"name,h2d\n\"a,1\n", "t.csv:2: a quote is never closed"},
      {"name,h2d\na,1\nTotal,7\n", R"(t.csv:3: "Total" looks like a row of sums, but)"},
      {"name,h2d,kernel (ms),\na,1,1,5\n", "a column without a title"},
      {"name,h2d,upload\na,1,1\n", R"(two columns give "h2d": "h2d" and "upload")"},
      {"a,1,2\nname,h2d,d2h\nz,1,2\n", "t.csv:1: this looks like a task, but the header is on line 2"},
      {"a,1,2,3\n", "no header found"},
      {"name,h2d\n", "t.csv:1: there are no tasks under the header"}};
  for (const auto& each : cases)
    EXPECT_THAT(message_of([&] { static_cast<void>(table_as_json(each.first)); }), HasSubstr(each.second));
}

}  // namespace
}  // namespace dovetail::test
