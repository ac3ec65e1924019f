// The tests that the fake shares with a real GPU, and one that ends the process's use of it.

#include "memory_test.cpp"
#include "pipeline_test.cpp"

namespace dovetail::test {
namespace {

__global__ void write_to(int* nowhere) { *nowhere = 1; }

void run_into_a_fault() {
  const auto in = counting(8);
  std::vector<int> out(8);
  {
    pipeline pipe;
    auto first = pipe.begin(0);
    add_scaling(first, in, out, 2);
    first.end();
    pipe.synchronize();
    pipe.begin(1, {.name = "wild"}).launch(write_to, {1, 1}, nullptr);
    for (std::size_t id = 2; id < 100; ++id) static_cast<void>(pipe.begin(id).copy_in(in));
    std::fputs(message_of<task_error>([&] { pipe.synchronize(); }).c_str(), stderr);
  }
  std::exit(is_scaled(in, out, 2) ? 0 : 1);
}

TEST_F(pipeline_runs, a_kernel_that_faults_reaches_the_caller) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_into_a_fault(), ::testing::ExitedWithCode(0), "#[0-9]+\" .*illegal memory access");
}

}  // namespace
}  // namespace dovetail::test
