// Buffers, passes and `#i` in workloads, and stays in saved runs.

#include "dovetail/model/costs.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

workload with_buffers(const std::string& buffers, const std::string& tasks, const std::string& more = "") {
  return parse_workload(
      {"w.json", "{" + more + R"("buffers": [)" + buffers + R"(], "tasks": [)" + tasks + "]}"});
}

TEST(a_buffer_file, orders_tasks_as_their_reads_and_writes_demand) {
  const workload work = resolve(with_buffers(R"({"name": "b", "size": 8})", R"(
      {"kernel": "1us", "writes": "b"}, {"kernel": "1us", "reads": "b"}, {"kernel": "1us", "reads": "b"},
      {"kernel": "1us", "reads": "b", "writes": "b"}, {"kernel": "1us", "writes": "b"})"),
                                machine_from("ideal"));
  EXPECT_THAT(work.tasks[1].after, ElementsAre(0));
  EXPECT_THAT(work.tasks[2].after, ElementsAre(0));
  EXPECT_THAT(work.tasks[3].after, ElementsAre(1, 2));
  EXPECT_THAT(work.tasks[3].accesses, ElementsAre(buffer_access{0, access_mode::update, 1}));
  EXPECT_THAT(work.tasks[4].after, ElementsAre(3));
}

TEST(a_buffer_file, gives_each_repeat_its_own_number_in_every_pass) {
  const workload work = with_buffers(
      R"({"name": "w", "repeat": 3, "size": 8})",
      R"({"name": "t", "repeat": 3, "kernel": "1us", "after": "t#i-1", "reads": ["w#i-1"], "writes": "w#i"})",
      R"("passes": 2,)");
  ASSERT_EQ(work.tasks.size(), 6U);
  EXPECT_EQ(work.tasks[5].name, "t#2@1");
  EXPECT_THAT(work.tasks[3].after, IsEmpty());
  EXPECT_THAT(work.tasks[3].accesses, ElementsAre(buffer_access{0, access_mode::write}));
  EXPECT_THAT(work.tasks[5].after, ElementsAre(4));
  EXPECT_THAT(work.tasks[5].accesses,
              ElementsAre(buffer_access{1, access_mode::read}, buffer_access{2, access_mode::write}));
  EXPECT_EQ(to_json(parse_workload({"again.json", to_json(work)})), to_json(work));
}

TEST(a_buffer_file, is_refused_with_the_place_and_cause_of_a_mistake) {
  const auto refusal = [](const std::string& buffers, const std::string& task) {
    return message_of(
        [&] { static_cast<void>(with_buffers(buffers, R"({"kernel": "1us", )" + task + "}")); });
  };
  EXPECT_THAT(refusal(R"({"name": "weights", "size": 8})", R"("reads": "wieghts")"),
              AllOf(HasSubstr("w.json:1"), HasSubstr("weights")));
  EXPECT_THAT(refusal(R"({"name": "w", "size": 8, "repeat": 2})", R"("reads": "w#5")"),
              HasSubstr("numbered from 0 to 1"));
  EXPECT_THAT(refusal(R"({"name": "b"})", R"("reads": "b")"), HasSubstr(R"(buffers[0]: "size" is missing)"));
  EXPECT_THAT(refusal(R"({"name": "b", "size": 0})", R"("reads": "b")"), HasSubstr("above 0"));
  EXPECT_THAT(refusal(R"({"name": "b", "size": 1}, {"name": "b", "size": 2})", R"("reads": "b")"),
              HasSubstr("buffers[1]"));
  EXPECT_THAT(refusal(R"({"name": "b", "size": 1, "repeat": 2})", R"("repeat": 3, "reads": "b#i")"),
              HasSubstr("b#"));
}

TEST(a_saved_run, keeps_its_stays_and_the_buffer_of_each_copy) {
  const workload work =
      with_buffers(R"({"name": "b", "repeat": 2, "size": "10 MB"})",
                   R"({"name": "t", "repeat": 2, "kernel": "1 ms", "updates": "b#i"})", R"("passes": 2,)");
  const timeline run = simulate(work, machine_from(R"({"base": "ideal", "memory": "10 MB"})"), "in-order");
  ASSERT_EQ(run.residency.size(), 4U);
  const run_record saved{.source = "native", .makespan = run.makespan, .commands = run};
  EXPECT_TRUE(parse_run({"run.json", to_json(saved)}).commands == run);
}

}  // namespace
}  // namespace dovetail::test
