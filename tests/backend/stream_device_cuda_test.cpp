#include "dovetail/experiments/internal/cuda_testbed.hpp"
#include "dovetail/scheduler/internal/execution.hpp"
#include "tests/support/gpu_test.hpp"

namespace dovetail::test {
namespace {

class failing_runner final : public detail::command_runner {
public:
  void enqueue(command_ref /*ref*/, cudaStream_t /*stream*/, device_id /*on*/) override {
    detail::check(cudaErrorInvalidValue);
  }
  std::function<void()> cpu_job(command_ref /*ref*/) override {
    return [] { throw std::runtime_error("the twin gave up"); };
  }
};

TEST_F(on_gpu, a_failed_command_is_named) {
  const auto failure_of = [&](std::string_view tasks) {
    const machine ideal = machine_from("ideal");
    const schedule planned = schedule_for(tasks_from(tasks), ideal, "serial");
    failing_runner work;
    detail::stream_device device(dynamic_cast<experiments::cuda_testbed&>(gpu()).context().pool(), work);
    return message_of<run_error>([&] { static_cast<void>(detail::execution(planned, ideal).run(device)); });
  };
  EXPECT_THAT(failure_of(R"({"name": "a", "kernel": "1 ms"})"),
              HasSubstr(R"(kernel of "a" (command 1) failed: CUDA: invalid argument)"));
  EXPECT_THAT(failure_of(R"({"name": "b", "commands": [{"cpu": "1 ms"}]})"),
              HasSubstr(R"(cpu of "b" (command 1) failed: the twin gave up)"));
}

TEST_F(on_gpu, work_that_the_host_cannot_hold_is_bad_input) {
  const machine ideal = machine_from("ideal");
  const schedule planned = schedule_for(tasks_from(R"({"h2d": "100 TB"})"), ideal, "serial");
  EXPECT_THAT(message_of([&] { static_cast<void>(gpu().load(planned, ideal)); }),
              AllOf(HasSubstr("w.json"), HasSubstr("host memory")));
}

}  // namespace
}  // namespace dovetail::test
