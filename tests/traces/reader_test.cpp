#include <zlib.h>

#include "dovetail/model/internal/csv.hpp"
#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

using detail::host_memory;
using detail::parse_trace;

std::string gzipped(std::string_view bytes) {
  const scratch_folder folder;
  gzFile file = gzopen(folder.path("z").c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return bytes_of(folder.path("z"));
}

/// Inspects each trace of a table of facts, and compares the two. Gives the summaries by file.
std::map<std::string, nlohmann::json> summaries_with_known_facts(const std::string& folder,
                                                                 const char* table) {
  const std::string facts = read_file(folder + table).text;
  detail::csv_reader rows(facts, ',');
  detail::csv_row header;
  rows.next(header);
  std::map<std::string, nlohmann::json> summaries;
  for (detail::csv_row row; rows.next(row);) {
    const std::string& file = row.cells[0];
    const nlohmann::json& found = summaries[file] = dovetail({"inspect", folder + file, "--json"}).json();
    for (std::size_t at = 1; at <= 7; ++at)
      EXPECT_NEAR(found[header.cells[at]], std::stod(row.cells[at]), 0.002)
          << file << ' ' << header.cells[at];
  }
  return summaries;
}

TEST(real_traces, have_their_known_facts) {
  const std::string folder = public_traces();
  if (folder.empty()) GTEST_SKIP() << "DOVETAIL_SHARED does not name the folder with the traces";
  const auto summaries = summaries_with_known_facts(folder, "facts.csv");
  for (const auto& [name, found] : summaries) {
    SCOPED_TRACE(name);
    for (const nlohmann::json& each : found["findings"]) EXPECT_LE(each["cost_us"], found["span_us"]);
    if (found["has_host_calls"] == false) continue;

    const scratch_folder scratch;
    const outcome imported = dovetail({"import", folder + name, "-o", scratch.path("w"), "--json", "--device",
                                       found["gpus"][0]["device"].dump()});
    const double span = found["gpus"][0]["span_us"];
    EXPECT_NEAR(dovetail({"simulate", scratch.path("w"), "--json"}).json()["makespan_us"], span, 0.03 * span);
    // Most of a sampled trace's commands are missing.
    EXPECT_EQ(imported.json()["median_command_error_percent"] > 10,
              name.find("sampled") != std::string::npos);
    EXPECT_EQ(imported.json()["median_command_error_percent"] > 10,
              imported.err.find("do not trust") != std::string::npos);
  }
  EXPECT_GE(summaries.size(), 9U);
}

TEST(real_traces, of_training_and_serving_get_their_known_diagnoses) {
  const std::string folder = public_traces();
  if (folder.empty()) GTEST_SKIP() << "DOVETAIL_SHARED does not name the folder with the traces";
  const auto found = summaries_with_known_facts(folder, "facts-serving.csv");
  const nlohmann::json& training = found.at("kineto_hta_collectives.json.gz");
  EXPECT_EQ(training["collective_busy_us"], 163'535);
  EXPECT_EQ(cost_of(training, "exposed_communication"), 87'921);
  const nlohmann::json& blocked = found.at("kineto_sglang_decode.json.gz");
  EXPECT_NEAR(cost_of(blocked, "missing_work"), 463'000, 500);
  EXPECT_LT(cost_of(blocked, "slow_host"), 1'000);
  const std::string decode = bytes_of(folder + "kineto_vllm_graph_decode.json.gz");
  EXPECT_NEAR(summary_of(decode, {"whatif", "--faster-kernels", "2"})["speedup"], 2, 0.05);
}

TEST(another_profilers_file, is_refused_by_the_name_of_its_format) {
  for (const auto& [bytes, format] : std::vector<std::pair<std::string, std::string>>{
           {stored_case("rocprof-v1.trace.json"), "rocprof (v1)"},
           {stored_case("rocprofv3.json"), "rocprofv3"},
           {stored_case("tensorflow.trace.json"), "TensorFlow"},
           {"\"Kind\",\"Kernel_Name\",\"Start_Timestamp\",\"End_Timestamp\"\n", "rocprofv3"},
           {"Index,KernelName,gpu-id,BeginNs,EndNs\n", "rocprof (v1)"},
           {database_of("CREATE TABLE rocpd_kernel_dispatch_0450 (start, gpuId)"), "rocpd"},
           {R"([{"ph": "X", "name": "fusion", "ts": 1, "dur": 2, "args": {"hlo_op": "f"}}])", "XLA"},
           {R"([{"ph": "X", "cat": "Session", "name": "model_run", "ts": 1, "dur": 2}])", "ONNX Runtime"},
           {R"({"traceEvents": [{"ph": "B", "cat": "gpu", "name": "draw", "ts": 1}]})", "a Chrome trace"}}) {
    EXPECT_THAT(refusal_of(bytes), AllOf(HasSubstr(format), Not(HasSubstr("no GPU work"))));
  }
}

TEST(a_kineto_trace, keeps_nanoseconds_since_1970_and_reads_the_names_of_2021) {
  const detail::trace read = parse_trace("t", R"json([
      {"name": "Memcpy DtoH (Device -> Pageable)", "args": {"bytes": 4}, "cat": "Memcpy", "ph": "X", "pid": 1,
       "tid": "stream 7", "ts": 1712867402348700.251, "dur": 0},
      {"ph": "X", "cat": "Kernel", "name": "k\u003cint\u003e", "ts": "1712867402348700.25", "dur": 1.5e1,
       "args": {"device": 1, "stream": 9}},
      {"ph": "X", "cat": "gpu_user_annotation", "name": "step", "ts": 5, "dur": 1},
      {"ph": "X", "cat": "kernel", "name": "untimed", "ts": 0, "dur": 0}])json");
  ASSERT_EQ(read.operations.size(), 2U);
  EXPECT_EQ(read.names[read.operations[0].name], "k<int>");
  EXPECT_EQ(read.operations[0].end, 15us);
  const detail::gpu_operation& copy = read.operations[1];
  EXPECT_EQ(std::tuple(copy.start, copy.kind, copy.memory, copy.device, copy.stream, copy.bytes.count),
            std::tuple(1ns, command_kind::d2h, host_memory::pageable, 1, 7, 4));
  EXPECT_THAT(read.notes, ElementsAre(HasSubstr("1 operations have no times")));
}

TEST(a_kineto_trace, finds_the_copies_that_rocm_files_as_kernels) {
  made_trace made;
  for (const char* name : {"MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
                           "MEMORY_COPY_DEVICE_TO_DEVICE", "__amd_rocclr_fillBufferAligned", "memcpy_kernel"})
    made.kernel({0, 5, 1}, name);
  const outcome result = made.run({"inspect"});
  for (const char* key : {"h2d", "d2h", "d2d", "memset", "kernels"}) EXPECT_EQ(result.json()[key], 1) << key;
  EXPECT_THAT(result.err, IsEmpty());
}

TEST(a_kineto_trace, says_when_a_copy_has_no_direction) {
  const made_trace made =
      made_trace().copy({0, 5, 1}, "(Unknown)").kernel({9, 15, 1}, "__amd_rocclr_copyBuffer");
  EXPECT_THAT(parse_trace("t", made.text()).notes, ElementsAre(HasSubstr("2 copies do not say which way")));
}

TEST(a_kineto_trace, reads_whole_numbers_however_they_are_written) {
  const auto with = [](std::string_view more) {
    return made_trace().event("gpu_memcpy", "Memcpy HtoD", 5, 1, more).text();
  };
  for (const std::string bytes : {"1536.0", "1.536e3", R"("1536")"}) {
    const detail::gpu_operation copy =
        parse_trace("t", with(R"(, "stream": 9.0, "bytes": )" + bytes)).operations.at(0);
    EXPECT_EQ(std::pair(copy.bytes.count, copy.stream), std::pair(1536UL, 9L));
  }
  EXPECT_THAT(refusal_of(with(R"(, "bytes": "many")")),
              AllOf(HasSubstr("t:2: "), HasSubstr("no whole number")));
}

TEST(a_kineto_trace, survives_stray_bytes_in_a_name) {
  EXPECT_EQ(parse_trace("t", made_trace().kernel({0, 5, 1}, "a\xFF\tb").text()).names.back(), "a? b");
}

TEST(a_kineto_trace, says_that_it_is_cut_short_wherever_that_is) {
  const std::string whole = made_trace().kernel({0, 5, 10}).copy({20, 25, 10}).text();
  for (std::size_t size = 1; size < whole.size(); ++size)
    ASSERT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut short")) << size;
  const std::string zipped = gzipped(whole);
  for (std::size_t size = 2; size < zipped.size(); ++size)
    ASSERT_THAT(refusal_of(zipped.substr(0, size)), HasSubstr("cut short")) << size;
  EXPECT_EQ(parse_trace("t", gzipped(whole.substr(0, 99)) + gzipped(whole.substr(99))).operations.size(), 2U);
}

TEST(an_nsys_database, needs_no_table_or_column_but_those_of_its_work) {
  const std::string file = database_of(R"(
      CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (copyKind, streamId, bytes, "end", start, deviceId);
      INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (11, 7, 4096, 30, 10, 0), (12, 7, 4096, 70, 50, 1), (10, 7, 1, 90, 80, 1), (9, 7, 1, 99, 90, 1);)");
  const scratch_folder folder;
  for (const std::string& path : {folder.write("a?b%.db", file), folder.write("zipped", gzipped(file))}) {
    const nlohmann::json found = dovetail({"inspect", path, "--json"}).json();
    for (const char* key : {"h2d", "d2h", "d2d"}) EXPECT_EQ(found[key], 1);
    EXPECT_EQ(found["streams"], 2);
    EXPECT_EQ(found["span_us"], 0.08);
    EXPECT_THAT(dovetail({"whatif", path, "--device", "4"}).err, HasSubstr("GPU 4 did no work"));
  }
  EXPECT_EQ(folder.file_count(), 2U);
  EXPECT_THAT(refusal_of(file.substr(0, 4200)), HasSubstr("cut short"));
}

TEST(an_nsys_database, may_be_gzipped_whatever_the_size_of_its_pages) {
  EXPECT_EQ(parse_trace("t", gzipped(stored_case("whole-graphs.sqlite"))).operations.size(), 8U);
}

TEST(an_nsys_database, ties_a_wait_to_the_last_record_of_its_event) {
  const detail::trace read = parse_trace("t", database_of(R"(
      CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end");
      INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 2);
      CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (eventId, correlationId, streamId);
      INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (3, 10, 20), (3, 12, 21), (4, 13, 22), (3, 15, 23);
      CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (eventId, correlationId, streamId);
      INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (3, 14, 7);)"));
  const detail::recorded_event event = read.waits.at({.number = 14}).event.value();
  EXPECT_EQ(std::pair(event.stream, event.by.number), std::pair(21L, 12L));
}

TEST(a_bad_trace, is_refused_with_its_place_and_cause) {
  const std::string table(nsys_header);
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "t: it is empty"},
           {gzipped(""), "t: it is empty"},
           {"NVIDIA Tegra Profiler Report 2025", "nsys export --type sqlite"},
           {std::string("PK\3\4\0\0\0", 7), "only gzip"},
           {R"({"tasks": []})", "no \"traceEvents\""},
           {made_trace().call("cudaMalloc", 0, 1).text(), "no GPU work"},
           {made_trace().kernel({0, 5, -1}).text(), "t:3: an operation ends before it starts"},
           {made_trace().kernel({0, 5, 1}).kernel({0, 9e10, 1}).text(), "more than a day"},
           {"[\n{\"ph\": \"X\", \"cat\": \"kernel\", \"ts\": \"soon\", \"dur\": 1}]",
            "t:2: \"soon\" is no time"},
           {"[\n{\"ph\": \"X\" \"cat\": \"kernel\"}]", "t:2: the JSON is damaged"},
           {table, "no GPU work"},
           {table + "soon,2,,,,,,,,G,7,k", "t:2: \"soon\" is no time"},
           {table + "1,2,3", "t:2: the row has 3 of 12 cells"},
           {"Start,Duration,Stream,Name\n1,2,7,k\n", "t:2: Start and Duration need a unit"},
           {"Time (%),Total Time (ns),Name\n", "cuda_gpu_trace"},
           {database_of("CREATE TABLE other (x)"), "no export of Nsight Systems"},
           {database_of("CREATE TABLE StringIds (id, value)"), "no GPU work"},
           {gzipped("{" + std::string(40 << 20, ' ')), "over 500 times its size"}}) {
    EXPECT_THAT(refusal_of(bytes), HasSubstr(message));
  }
  EXPECT_THAT(refusal_of(bytes_of(pageable_loop), kibibytes(16)), HasSubstr("expands past 16 KiB"));
  EXPECT_THAT(dovetail({"inspect", "experiments"}).err, HasSubstr("experiments: cannot read"));
}

}  // namespace
}  // namespace dovetail::test
