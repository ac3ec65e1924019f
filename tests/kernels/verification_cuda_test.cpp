// The checks must be able to fail. So each test binds one workload, and runs a broken version of it.

#include <thread>

#include "dovetail/experiments/internal/cuda_testbed.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "tests/support/gpu_test.hpp"

namespace dovetail::test {
namespace {

class broken_run : public on_gpu {
protected:
  /// Binds the first tasks, runs the second, and gives what the checks say.
  std::string verdict(std::string_view bound, std::string_view run) {
    const machine ideal = machine_from("ideal");
    return verdict(schedule_for(tasks_from(bound), ideal, "in-order"),
                   schedule_for(tasks_from(run), ideal, "in-order"), ideal);
  }

  std::string verdict(const schedule& meant, const schedule& broken, const machine& target) {
    auto& bed = dynamic_cast<experiments::cuda_testbed&>(gpu());
    const auto work = bed.bind(meant.work, target);
    work->poison_outputs();
    work->reset();
    detail::stream_device device(bed.context().pool(), *work);
    static_cast<void>(detail::execution(broken, target).run(device));
    return message_of<run_error>([&] {
      work->check_evidence();
      work->check_outputs();
    });
  }
};

TEST_F(broken_run, a_dropped_dependency_breaks_the_token) {
  const std::string first = R"({"name": "a", "kernel": "50 ms", "share": 0.25},)";
  const std::string ordered = first + R"({"name": "b", "kernel": "1 ms", "share": 0.25, "after": "a"})";
  EXPECT_EQ(verdict(ordered, ordered), "(nothing was thrown)");
  EXPECT_THAT(verdict(ordered, first + R"({"name": "b", "kernel": "1 ms", "share": 0.25})"),
              HasSubstr(R"(kernel of "b" (command 1) passed on a wrong token)"));
}

TEST_F(broken_run, the_token_passes_between_gpu_and_cpu) {
  const std::string first = R"({"name": "a", "kernel": "50 ms"},)";
  const std::string cpu = R"({"name": "b", "commands": [{"cpu": "1 ms"}, {"kernel": "1 ms"}])";
  const std::string ordered = first + cpu + R"(, "after": "a"})";
  EXPECT_EQ(verdict(ordered, ordered), "(nothing was thrown)");
  EXPECT_THAT(verdict(ordered, first + cpu + "}"),
              HasSubstr(R"(cpu of "b" (command 1) passed on a wrong token)"));
}

TEST_F(broken_run, a_kernel_without_its_input_is_caught) {
  EXPECT_THAT(verdict(R"({"commands": [{"h2d": "1 MB"}, {"kernel": "1 ms"}]})",
                      R"({"commands": [{"host": "1 us"}, {"kernel": "1 ms"}]})"),
              HasSubstr("computed a wrong result"));
}

TEST_F(broken_run, output_that_never_came_back_is_caught) {
  EXPECT_THAT(
      verdict(R"({"h2d": "1 MB", "kernel": "1 ms", "d2h": "1 MB"})", R"({"h2d": "1 MB", "kernel": "1 ms"})"),
      HasSubstr("brought back wrong data"));
}

TEST_F(broken_run, a_readback_of_one_word_that_overtakes_its_kernel_is_caught) {
  const machine ideal = machine_from("ideal");
  const schedule meant = schedule_for(tasks_from(R"({"kernel": "200 ms", "d2h": "4 B"})"), ideal, "in-order");
  auto& bed = dynamic_cast<experiments::cuda_testbed&>(gpu());
  const auto work = bed.bind(meant.work, ideal);
  work->poison_outputs();
  work->reset();
  cudaStream_t other_stream = bed.context().stream(1);
  work->enqueue({0, 0}, bed.context().stream(0), 0);
  std::this_thread::sleep_for(10ms);
  work->enqueue({0, 1}, other_stream, 0);
  bed.context().drain();
  EXPECT_THAT(message_of<run_error>([&] { work->check_outputs(); }), HasSubstr("brought back wrong data"));
}

TEST_F(broken_run, a_real_kernel_without_one_input_is_caught) {
  EXPECT_THAT(verdict(R"({"use": "vector-add", "size": 1000})",
                      R"({"commands": [{"h2d": 1}, {"host": "1 us"}, {"kernel": "1 us"}, {"d2h": 1}]})"),
              HasSubstr("element 0 of its vector-add"));
}

TEST_F(broken_run, a_late_fetch_and_a_lost_write_are_caught) {
  const workload work = parse_workload({"w.json", R"({
    "buffers": [{"name": "first", "size": "200 MB"}, {"name": "second", "size": "200 MB"}],
    "tasks": [{"name": "a", "kernel": "20 ms", "updates": "first"}, {"name": "b", "kernel": "1 ms", "reads": "second"}]})"});
  for (const char* memory : {"1 GB", "250 MB"}) {
    const machine target = machine_from(std::string(R"({"base": "ideal", "memory": ")") + memory + "\"}");
    const schedule meant = schedule_for(work, target, "reorder:method=none");
    const auto without_the_waits_of = [&](std::string_view name) {
      schedule broken = meant;
      std::ranges::find(broken.work.tasks, name, &task::name)->after.clear();
      return verdict(meant, broken, target);
    };
    EXPECT_EQ(verdict(meant, meant, target), "(nothing was thrown)");
    EXPECT_THAT(without_the_waits_of("a"),
                HasSubstr(R"(kernel of "a" (command 1) saw a wrong version of buffer "first")"));
    EXPECT_THAT(without_the_waits_of("write-back 1 of first"), HasSubstr(R"(buffer "first")"));
  }
}

}  // namespace
}  // namespace dovetail::test
