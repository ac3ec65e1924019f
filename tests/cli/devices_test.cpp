// The commands on machines of several devices.

#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

constexpr const char* switched =
    R"({"base": "ideal", "devices": 4, "peer": {"bandwidth": "50 GB/s"}, "links": [
    {"name": "left", "devices": [0, 1], "bandwidth": "10 GB/s"}, {"name": "right", "devices": [2, 3], "bandwidth": "16 GB/s"},
    {"name": "host", "h2d": "22 GB/s"}]})";

TEST(an_explanation, names_the_link_that_was_the_limit) {
  const scratch_folder folder;
  const std::string work =
      folder.write("w.json", R"({"tasks": [{"h2d": "10 MB", "device": 0}, {"h2d": "10 MB", "device": 1}]})");
  const std::string run = folder.path("run.json");
  EXPECT_THAT(dovetail({"simulate", work, "--machine", folder.write("m.json", switched), "-o", run}).out,
              HasSubstr(R"(limits most is "left, h2d")"));
  const auto links = dovetail({"explain", run, "--json"}).json()["explanation"]["links"];
  EXPECT_EQ(links[0]["name"], "left, h2d");
  EXPECT_NEAR(links[0]["load_percent"], 100, 1e-6);
  EXPECT_NEAR(links[0]["delay_us"], 2'000, 1e-3);
  EXPECT_EQ(links[1]["delay_us"], 0);
}

TEST(tasks_that_name_streams, stay_on_the_first_device_with_a_note_unless_they_are_placed) {
  const scratch_folder folder;
  const std::string work =
      folder.write("w.json", R"([{"kernel": "1 ms", "stream": 0}, {"kernel": "1 ms", "stream": 1}])");
  const auto under = [&](const char* policy) {
    return dovetail({"simulate", work, "--machine", "ideal", "--devices", "2", "--policy", policy, "--json"});
  };
  EXPECT_EQ(under("in-order").json()["makespan_us"], 2'000);
  EXPECT_THAT(under("in-order").err, HasSubstr("stay on device 0"));
  EXPECT_EQ(under("heft").json()["makespan_us"], 1'000);
  EXPECT_EQ(under("auto").json()["makespan_us"], 1'000);
}

TEST(the_number_of_devices, can_be_swept) {
  const scratch_folder folder;
  static_cast<void>(folder.write("w.json", R"({"tasks": [{"kernel": "1 ms", "repeat": 8}]})"));
  const std::string spec = folder.write(
      "s.json",
      R"({"workloads": ["w.json"], "machines": [{"base": "ideal", "devices": [1, 2, 4]}], "policies": ["heft"]})");
  ASSERT_EQ(dovetail({"sweep", spec, "-o", folder.path("out")}).status, 0);
  EXPECT_THAT(read_file(folder.path("out/results.csv")).text,
              AllOf(HasSubstr(",8000,"), HasSubstr(",4000,"), HasSubstr(",2000,")));
  EXPECT_TRUE(std::filesystem::exists(folder.path("out/makespan_us-by-machine-devices.svg")));
}

testbed_opener gpus_like(const machine& truth) {
  return [truth](std::uint64_t, const gpu_list&) { return std::make_unique<simulated_testbed>(truth); };
}

machine calibrated_on(const machine& truth) {
  const scratch_folder folder;
  const outcome result =
      dovetail({"calibrate", "--gpus", "0,1", "-o", folder.path("m.json")}, gpus_like(truth));
  EXPECT_EQ(result.status, 0) << result.err;
  return parse_machine(read_file(folder.path("m.json")));
}

TEST(calibration, finds_which_devices_share_a_link) {
  const machine found =
      calibrated_on(machine_from(R"({"base": "h200", "devices": [{}, {}, {"speed": 0.5}, {}, {}],
      "peer": {"bandwidth": "40 GB/s", "latency": "7 us"}, "links": [{"devices": [0, 2], "bandwidth": "56 GB/s"}, {"h2d": "150 GB/s"}]})"));
  ASSERT_EQ(found.links.size(), 2U);
  EXPECT_THAT(found.links[0].devices, ElementsAre(0, 2));
  EXPECT_NEAR(found.links[0].d2h.value().bytes_per_second, 56e9, 2e9);
  EXPECT_NEAR(found.links[1].h2d.value().bytes_per_second, 150e9, 15e9);
  EXPECT_EQ(found.links[1].d2h, std::nullopt);
  EXPECT_NEAR(found.peer.value().rate.bytes_per_second, 40e9, 1e9);
  EXPECT_NEAR(to_us(found.peer.value().latency), 7, 0.3);
  EXPECT_EQ(found.devices[2].speed, 0.5);
  EXPECT_FALSE(found.is_one_card);
  EXPECT_TRUE(calibrated_on(in_parts(machine_from("h200"), 2)).is_one_card);
}

TEST(a_list_of_gpus, gives_the_machine_its_devices) {
  const scratch_folder folder;
  const outcome checked = dovetail(
      {"validate", "--gpus", "0/2", "--count", "8", "--repeats", "1", "--json", "--worst", folder.path("w")},
      fake_gpu());
  ASSERT_EQ(checked.status, 0) << checked.err;
  EXPECT_EQ(checked.json()["classes"].size(), 1U);
  EXPECT_LT(checked.json()["classes"]["devices"]["median_error_percent"], 1);
  EXPECT_THAT(checked.err, HasSubstr("calibrate --gpus 0/2"));
  for (const auto& [list, cause] :
       {std::pair("0,0", "twice"), {"0,1/2", "parts of one card"}, {"0,1", "has 8 devices"}}) {
    const outcome refused = dovetail({"run", four_jobs, "--machine", "h800-8gpu", "--gpus", list});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace dovetail::test
