#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

using detail::host_memory;
using detail::parse_trace;

TEST(a_gpu_trace_table, of_nsys_counts_in_powers_of_ten) {
  const detail::trace read = parse_trace(
      "t", "Processing [\"report.sqlite]...\n" + std::string(nsys_header) +
               "1000,500,1,None,None,None,1.500,Pageable,Device,L20 (2),7,[CUDA memcpy Host-to-Device]\n"
               "2000,10,2,,,,0.000,Device,Pinned,L20 (2),7,[CUDA memcpy DtoH]\n"
               "3000,10,3,2,3,4,,,,L20 (2),8,\"void ns::f<a, b>(int)\"\n");
  ASSERT_EQ(read.operations.size(), 3U);
  EXPECT_EQ(std::tuple(read.operations[0].bytes.count, read.operations[0].memory),
            std::tuple(1'500'000, host_memory::pageable));
  EXPECT_EQ(std::tuple(read.operations[1].kind, read.operations[1].memory),
            std::tuple(command_kind::d2h, host_memory::pinned));
  EXPECT_EQ(read.operations[2].blocks, 24);
  EXPECT_EQ(detail::short_name(read.names[read.operations[2].name]), "f");
  EXPECT_EQ(read.devices.at(2).name, "L20");
}

TEST(a_gpu_trace_table, of_nvprof_has_a_unit_for_each_column_and_may_have_calls) {
  const detail::trace read = parse_trace("t", R"csv(==1== Profiling result:
"Start","Duration","Size","Device","Stream","Name","Correlation_ID"
s,us,MB,,,,
0.999990,4,,,,"cudaMemcpy",5
1.000000,250.5,2,"GTX (0)","7","[CUDA memcpy HtoD]",5
1.000100,,,"GTX (0)",,"[Unified Memory CPU page faults]",
1.001000,3,,"GTX (0)","7","add(int) [17]",6
)csv");
  ASSERT_EQ(read.operations.size(), 2U);
  EXPECT_EQ(std::tuple(read.operations[0].end, read.operations[0].bytes),
            std::tuple(250'500ns, mebibytes(2)));
  EXPECT_EQ(read.calls.at(read.operations[0].call.value()).start, -10us);
  EXPECT_EQ(read.names[read.operations[1].name], "add(int)");
}

TEST(a_gpu_trace_table, is_found_among_other_output) {
  const std::string row = "1000,500,1,1,1,1,,,,G (0),7,k\n";
  const std::string table = std::string(nsys_header) + row;
  for (const char* above : {"[text]\n", "[1/8] Processing\n", "{\"loss\": 1}\n", "[{'a': 1}]\n"})
    EXPECT_EQ(parse_trace("t", above + table).operations.size(), 1U) << above;
  for (const char* below :
       {"Done\n", "said \"hello\n", "100 steps, 3 s\n", "\nTime (%),Instances,Name\n100.0,1,k\n",
        "Start (ns),Duration (ns),Name\n5,5,cudaMalloc\n",
        "a,b,c,d,e,f,g,h,i,j,k,l\n1,2,3,4,5,6,7,8,9,0,1,2\n"}) {
    const detail::trace read = parse_trace("t", table + below);
    EXPECT_EQ(read.operations.size(), 1U) << below;
    EXPECT_THAT(read.notes, ElementsAre(HasSubstr("passed over"))) << below;
  }
  EXPECT_EQ(parse_trace("t", table + "step \"one\n" + row + "Next\n" + table).operations.size(), 3U);
}

TEST(a_gpu_trace_table, goes_on_below_a_remark_of_its_own_width) {
  const std::string row = "1000,500,1,1,1,1,,,,G (0),7,k\n";
  const detail::trace read =
      parse_trace("t", std::string(nsys_header) + row + "step 2,,,,,,,,,,,\n" + row + row);
  EXPECT_EQ(read.operations.size(), 3U);
  EXPECT_THAT(read.notes, ElementsAre(HasSubstr("passed over: 1, from line 3")));
}

TEST(a_gpu_trace_table, is_refused_where_a_row_would_be_misread) {
  const auto reading = [](const std::string& row) {
    return [=] { std::ignore = parse_trace("t", std::string(nsys_header) + row); };
  };
  for (const std::string time : {"1 000", "1_000", "1'000", "1\u202f000", "1.000.000", "\"1,000,000\""}) {
    for (const std::string& times : {time + ",5", "5," + time}) {
      EXPECT_THAT(
          reading(times + ",1,1,1,1,,,,G (0),7,k\n"),
          testing::ThrowsMessage<input_error>(testing::ContainsRegex("t:2: .* marks between thousands")))
          << times;
    }
  }
  EXPECT_THAT(reading("1000,500,1,,,,2.0,Pinned,Device,G (0),7,\n"),
              testing::ThrowsMessage<input_error>(HasSubstr("t:2: the row has a size but no name")));
}

TEST(a_gpu_trace_table, is_refused_if_it_was_cut_or_a_spreadsheet_rewrote_its_numbers) {
  const std::string in_ns = "Start (ns),Duration (ns),Bytes (MB),Strm,Name\n";
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {stored_case("nsys-cut.csv"), "t:3: the row's name \"[CUDA memc\" breaks off"},
           {in_ns + "1000,500,,7,", "t:2: the last row has no name"},
           {in_ns + "1000,500,,7,add(in", "t:2: the last row's name \"add(in\" breaks off"},
           {"Start (s),Duration (s),Strm,Name\n1.001,0.000,7,a\n1.002,0.000,7,b\n",
            "2 of its 2 commands take no time"},
           {in_ns + "1000,500,1.5,7,upload\n", "t:2: the row has a size, but \"upload\" is no name"},
           {stored_case("nsys-excel-exponent.csv"), "t:2: the start \"1.23457E+11\" is rounded"},
           {in_ns + "1000,1.23E+08,,7,k\n", "t:2: the duration \"1.23E+08\" is rounded"},
           {in_ns + "123457000000,500000,,7,a\n123457000000,400000,,7,b\n", "its starts are rounded"},
           {stored_case("nsys-thousands-points.csv"), "t:2: \"1.000\" has marks between thousands"},
           {in_ns + "\"1,000\",500,,7,k\n", "t:2: \"1,000\" has marks between thousands"},
           {in_ns + "1,000,500,,7,k\n", "t:2: the row has 6 cells"},
           {"Start (us);Duration (us);Bytes (MB);Strm;Name\n1.000;500;1,5;7;[CUDA memset]\n",
            "t:2: either \"1.000\" or \"1,5\" has marks between thousands"}}) {
    EXPECT_THAT(refusal_of(bytes), HasSubstr(message));
  }
}

TEST(a_gpu_trace_table, is_read_where_its_numbers_leave_no_doubt) {
  for (const char* table : {"Start (ns),Duration (ns),Strm,Name\n1000.000,500.000,7,f<a, b>",
                            "Start (ns),Duration (ns),Strm,Name\n1e+05,5e2,7,k\n",
                            "Start (us);Duration (us);Strm;Name\n1,000;0,500;7;k\n"})
    EXPECT_EQ(parse_trace("t", table).operations.at(0).end, 500ns) << table;
}

TEST(a_gpu_trace_table, of_nvprof_has_migrations_with_a_size_and_no_stream) {
  const detail::trace read =
      parse_trace("t", R"csv("Start","Duration","Device","Stream","Unified Memory","Name"
ms,us,,,KB,
1.0,,,,"PC 0x400b82","[Unified Memory CPU page faults]"
1.1,20,"T4 (0)",,256.000000,"[Unified Memory Memcpy HtoD]"
1.2,20,,,"2.000000MB","[Unified Memory Memcpy DtoH]"
)csv");
  ASSERT_EQ(read.operations.size(), 2U);
  const detail::gpu_operation& up = read.operations[0];
  EXPECT_EQ(std::tuple(up.bytes, up.memory, up.stream),
            std::tuple(kibibytes(256), host_memory::managed, detail::no_stream));
  EXPECT_EQ(read.operations[1].bytes, mebibytes(2));
  EXPECT_EQ(read.devices.size(), 1U);
}

TEST(a_gpu_trace_table, of_older_nvprof_numbers_only_launches_and_in_their_names) {
  const detail::trace read = parse_trace("t", R"csv("Start","Duration","Device","Stream","Name"
us,us,,,
100,8,,,"cudaLaunch (add(int) [112])"
110,50,"G (0)","7","add(int) [112]"
120,70,,,"cudaMemcpy"
165,20,"G (0)","7","[CUDA memcpy DtoH]"
)csv");
  ASSERT_EQ(read.operations.size(), 2U);
  EXPECT_EQ(read.names[read.calls.at(read.operations[0].call.value()).name], "cudaLaunch");
  EXPECT_EQ(read.names[read.calls.at(read.operations[1].call.value()).name], "cudaMemcpy");
}

}  // namespace
}  // namespace dovetail::test
