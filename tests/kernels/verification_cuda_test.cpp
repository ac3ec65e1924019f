// The checks must be able to fail. So each test binds one workload, and runs a broken version of it.

#include "dovetail/experiments/internal/cuda_testbed.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "tests/support/gpu_test.hpp"

namespace dovetail::test {
namespace {

class broken_run : public on_gpu {
protected:
  /// Binds the first tasks, runs the second, and gives what the checks say.
  std::string verdict(std::string_view bound, std::string_view run) {
    auto& bed = dynamic_cast<experiments::cuda_testbed&>(gpu());
    const machine ideal = machine_from("ideal");
    const schedule meant = schedule_for(tasks_from(bound), ideal, "in-order");
    const schedule broken = schedule_for(tasks_from(run), ideal, "in-order");
    const auto work = bed.bind(meant.work, ideal);
    work->poison_outputs();
    work->reset();
    detail::stream_device device(bed.context().pool(), *work);
    static_cast<void>(detail::execution(broken, ideal).run(device));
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

TEST_F(broken_run, a_real_kernel_without_one_input_is_caught) {
  EXPECT_THAT(verdict(R"({"use": "vector-add", "size": 1000})",
                      R"({"commands": [{"h2d": 1}, {"host": "1 us"}, {"kernel": "1 us"}, {"d2h": 1}]})"),
              HasSubstr("element 0 of its vector-add"));
}

}  // namespace
}  // namespace dovetail::test
