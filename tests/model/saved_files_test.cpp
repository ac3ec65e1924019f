#include <csignal>
#include <regex>

#include <sys/resource.h>

#include "dovetail/kernels/catalog.hpp"
#include "dovetail/model/internal/validation_record.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

TEST(machine_file, starts_from_a_base_and_changes_only_what_it_names) {
  const scratch_folder folder;
  static_cast<void>(folder.write("a.json", to_json(machine_from("tests/data/pitfalls/duplex.machine.json"))));
  const machine target =
      machine_from(folder.write("b.json", R"({"base": "a.json", "h2d": {"bandwidth": "50 GB/s"}})"));
  EXPECT_EQ(target.name, "b");
  EXPECT_EQ(target.h2d.alone, bandwidth{50e9});
  EXPECT_EQ(target.h2d.duplex, bandwidth{25e9});
  EXPECT_EQ(target.d2h.duplex, bandwidth{24e9});
}

TEST(machine_file, with_a_slower_link_than_its_base_has_no_faster_pageable_copies) {
  const machine target =
      machine_from(R"({"base": "h200", "h2d": {"bandwidth": "2 GB/s"}, "d2h": {"bandwidth": "40 GB/s"}})");
  EXPECT_EQ(target.h2d.pageable, bandwidth{2e9});
  EXPECT_EQ(target.d2h.pageable, machine_from("h200").d2h.pageable);
}

TEST(machine_file, reads_the_same_however_it_was_typed) {
  EXPECT_EQ(to_json(machine_from(R"({"Base": "Ideal", "Upload": {"duplexBandwidth": "2,5 GB/s",},
                                     "Memory": "Unlimited", "HOST": {"first-call": "3 µs"}})")),
            to_json(machine_from(R"({"base": "ideal", "h2d": {"duplex_bandwidth": "2.5 GB/s"},
                                     "host": {"first_call": "3 us"}})")));
}

TEST(machine_file, can_unset_what_its_base_sets) {
  const scratch_folder folder;
  static_cast<void>(
      folder.write("a.json", R"({"base": "ideal", "memory": "1 GB", "memory_contention": 0.1})"));
  const machine target = machine_from(
      folder.write("b.json", R"({"base": "a.json", "memory": "unlimited", "memory_contention": "none"})"));
  EXPECT_EQ(target.memory, std::nullopt);
  EXPECT_EQ(target.memory_contention, std::nullopt);
}

TEST(host_costs, scale_the_calls_and_not_the_reaction) {
  const host_costs slower = host_costs{.launch = 2us, .reaction = 5us, .probe_call = 1us}.scaled(3);
  EXPECT_EQ(slower.launch, 6us);
  EXPECT_EQ(slower.probe_call, 3us);
  EXPECT_EQ(slower.reaction, 5us);
}

TEST(machine_file, names_place_and_cause_of_bad_input) {
  const scratch_folder folder;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"h20", R"(unknown machine "h20"; did you mean "h200"?)"},
      {R"({"base": "idael"})", R"(m.json:1: base: unknown machine "idael")"},
      {folder.write("loop.json", R"({"base": "loop.json"})"), "the bases form a cycle"},
      {R"({"h2d": {"bandwidth": "1 GB/s"}})", "d2h.bandwidth is missing"},
      {R"({"base": "ideal", "h2d": {"bandwidth": 25}})", "h2d.bandwidth: the rate \"25\" needs a unit"},
      {R"({"base": "ideal", "h2d": {"bandwidth": "0 GB/s"}})", "is not from 1 B/s"},
      {R"({"base": "ideal", "d2h": {"duplex_bandwidth": "11 GB/s"}})", "above the bandwidth alone"},
      {R"({"base": "ideal", "host": {"launch": "-1 us"}})", "host.launch: \"-1 us\" is negative"},
      {R"({"base": "ideal", "engines": [{"name": "x", "runs": ["h2d"]}]})",
       "exactly one engine must run kernel"},
      {R"({"base": "h200", "multiprocessors": 0})", R"("runs_waves" needs the number of "multiprocessors")"},
      {R"({"base": "ideal", "engines": [{"name": "x", "runs": ["h2d"], "takes_turns": true}]})",
       R"(takes_turns: it needs a number of "queues")"},
      {R"({"base": "ideal", "engines": [{"runs": "h2d"}]})", R"(engines[0]: "name" is missing)"},
      {R"({"base": "ideal", "kernels": {"mine": {"gpu_per_second": 1}}})", R"("cpu_per_second" is missing)"},
      {R"({"base": "ideal", "noise": {"link": 0.6}})", "not a number from 0 to 0.5"},
      {R"({"base": "ideal", "memroy": "1 GB"})", R"(did you mean "memory"?)"}};
  for (const auto& each : cases)
    EXPECT_THAT(message_of([&] { static_cast<void>(machine_from(each.first)); }), HasSubstr(each.second));
}

TEST(run_file, what_is_written_reads_back_the_same) {
  const timeline run = simulate(
      R"({"name": "a \"<\n", "h2d": 7, "kernel": "1.000001 us", "stream": "default"}, {"d2h": 1})", "h200");
  const run_record saved{.source = "cuda",
                         .version = "9",
                         .policy = "p",
                         .replay = true,
                         .seed = 1ULL << 53U,
                         .makespan = 3us,
                         .commands = run,
                         .gpu = gpu_record{"card", "driver", {1us, 3us}, 4, 0.5, true, run, 2us}};
  EXPECT_TRUE(parse_run({"r.json", to_json(saved)}) == saved);
}

TEST(run_file, needs_only_the_required_keys_and_checks_them) {
  const auto run_with = [](const std::string& commands) {
    return parse_run({"r.json", R"({"source": "import", "makespan_us": 9, "commands": [)" + commands + "]}"});
  };
  const std::string start = R"({"task": "a", "kind": "h2d", "engine": "e", "start_us": 2, )";
  EXPECT_EQ(
      run_with(start + R"("end_us": 3}, )" + start + R"("end_us": 4})").commands.entries.at(1).ref.index, 1U);
  EXPECT_THAT(message_of([&] { run_with(start + R"("end_us": 1})"); }),
              HasSubstr("commands[0].end_us: the command ends before"));
  EXPECT_THAT(message_of([&] { run_with(start + R"("end_us": 3, "after": [1]})"); }),
              HasSubstr("commands[0].after[0]"));
  EXPECT_THAT(message_of([&] { run_with(start + R"("end_us": 3, "strem": 1})"); }),
              HasSubstr(R"(did you mean "stream"?)"));
  EXPECT_TRUE(
      run_with(R"({"Task": "a", "Kind": "HtoD", "engine": "e", "startUs": 2, "End us": "3,5", "pid": 1},)") ==
      run_with(start + R"("end_us": 3.5})"));
}

// The samples were saved by the release that brought in their format. They must never be edited.
TEST(format_samples, version_1_opens_whole) {
  const source_text workload_file = read_file("tests/data/formats/workload-1.json");
  const source_text machine_file = read_file("tests/data/formats/machine-1.json");
  const source_text run_file = read_file("tests/data/formats/run-1.json");
  EXPECT_EQ(to_json(parse_workload(workload_file, built_in_kernels())), workload_file.text);
  EXPECT_EQ(to_json(parse_machine(machine_file)), machine_file.text);

  const source_text validation_file = read_file("tests/data/formats/validation-1.json");
  EXPECT_EQ(to_json(detail::parse_validation(validation_file, built_in_kernels())), validation_file.text);

  run_record run = parse_run(run_file);
  run.workload_json = to_json(parse_workload(run_file, built_in_kernels()));
  run.machine_json = to_json(parse_machine(run_file));
  // Commands have gained a device since.
  EXPECT_EQ(std::regex_replace(to_json(run), std::regex(R"("device":0,)"), ""), run_file.text);
}

TEST(format_samples, version_1_with_devices_opens_whole) {
  const source_text file = read_file("tests/data/formats/run-1-with-devices.json");
  run_record run = parse_run(file);
  run.workload_json = to_json(parse_workload(file, built_in_kernels()));
  run.machine_json = to_json(parse_machine(file));
  EXPECT_EQ(to_json(run), std::regex_replace(file.text, std::regex(R"(,\n "written_by".*)"), ""));
  EXPECT_EQ(run.commands.entries.at(3).peer, 0);
}

TEST(format_samples, version_1_with_buffers_opens_whole) {
  const source_text file = read_file("tests/data/formats/run-1-with-buffers.json");
  const timeline run = parse_run(file).commands;
  EXPECT_THAT(run.buffers, ElementsAre("w#0", "w#1", "x"));
  ASSERT_EQ(run.residency.size(), 5U);
  EXPECT_EQ(run.residency[1], (buffer_stay{0, {10'000'000}, 0ms, 3ms, true, 1}));
  EXPECT_TRUE(simulate(parse_workload(file), parse_machine(file), "in-order") == run);
}

TEST(write_file, leaves_the_old_file_when_the_disk_fills) {
  const scratch_folder folder;
  const std::string path = folder.write("out.json", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = message_of([&] { write_file(path, std::string(100'000, 'x')); });
  setrlimit(RLIMIT_FSIZE, &before);
  static_cast<void>(std::signal(SIGXFSZ, handler));

  EXPECT_THAT(message, HasSubstr("out.json: cannot write"));
  EXPECT_EQ(read_file(path).text, "old");
  EXPECT_EQ(folder.file_count(), 1U);
}

TEST(write_file, writes_through_a_link) {
  const scratch_folder folder;
  std::filesystem::create_symlink(folder.write("real", "old"), folder.path("link"));
  write_file(folder.path("link"), "new");
  EXPECT_EQ(read_file(folder.path("real")).text, "new");
}

}  // namespace
}  // namespace dovetail::test
