// The tests that the fake shares with a real GPU, and one that ends the process's use of it.

#include "memory_test.cpp"
#include "pipeline_test.cpp"

namespace dovetail::test {
namespace {

__global__ void write_to(int* nowhere) { *nowhere = 1; }

__global__ void use_both_shared_memories(int* out) {
  __shared__ volatile int fixed[8192];
  extern __shared__ int dynamic[];
  fixed[8191] = dynamic[8191] = 21;
  *out = fixed[8191] + dynamic[8191];
}

TEST_F(cpp_layer, a_kernel_gets_more_than_48_kib_of_shared_memory) {
  lazy_vector<int> out(1);
  kernel{use_both_shared_memories}(card(), {1, 1, 32'768}, out);
  EXPECT_EQ(out[0], 42);
}

TEST_F(pipeline_runs, a_call_works_on_its_stream_and_its_failed_launch_fails_its_task) {
  const auto in = counting(8);
  std::vector<int> out(8);
  pipeline pipe(card());
  for (const unsigned threads : {4096, 32}) {
    auto work = pipe.begin(threads);
    const auto data = work.copy_in(in);
    work.call([=](stream_ref stream, int* own) { scale<<<1, threads, 0, stream>>>(own, {own, 8}, 3); }, data);
    work.copy_out(data, out);
  }
  EXPECT_THAT(message_of<task_error>([&] { pipe.synchronize(); }),
              AllOf(HasSubstr("task#4096"), Not(HasSubstr("tasks failed"))));
  EXPECT_TRUE(is_scaled(in, out, 3));
}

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
