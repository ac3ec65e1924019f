// The tests that the fake shares with a real GPU, and those that need CUDA itself.

#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>

#include "handles_test.cpp"
#include "memory_test.cpp"
#include "pieces_test.cpp"
#include "pipeline_test.cpp"
#include "sharing_test.cpp"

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

TEST_F(sharing, a_kernel_that_writes_managed_memory_keeps_its_turn) {
  int* middle = nullptr;
  ASSERT_EQ(cudaMallocManaged(&middle, sizeof(int)), cudaSuccess);
  device_buffer<int> source(card(), 1);
  std::vector<int> out(1);
  pipeline pipe(card());
  for (int round = 1; round <= 5; ++round) {
    source.upload(std::vector{round});
    pipe.begin(0).launch(copy_late, {1, 1}, source.data(), middle);
    auto work = pipe.begin(1);
    work.copy_out(work.copy_in(std::span(middle, 1)), out);
    work.end();
    pipe.synchronize();
    EXPECT_EQ(out[0], round);
  }
  cudaFree(middle);
}

struct rank_in_grid_job {
  __device__ void operator()(job_block /*block*/, int* out) const {
    const auto grid = cooperative_groups::this_grid();
    out[grid.thread_rank() % 64] = static_cast<int>(1000 * grid.num_threads() + grid.thread_rank());
  }
};

TEST_F(sharing, a_merged_functor_sees_its_own_grid_in_all_three_dimensions) {
  std::vector<int> out(20 * 64);
  pipeline pipe(card(), {.slots = 20});
  gate held(pipe);
  for (std::size_t id = 0; id < 20; ++id) {
    auto work = pipe.begin(id, {.mergeable = true});
    const auto own = work.allocate<int>(64);
    work.launch(rank_in_grid_job{}, {2, 32}, own);
    work.copy_out(own, std::span(out).subspan(64 * id, 64));
  }
  held.open();
  pipe.synchronize();
  for (std::size_t at = 0; at < out.size(); ++at) ASSERT_EQ(out[at], 64'000 + at % 64) << at;
  EXPECT_EQ(pipe.statistics().launches, 2U);
}

TEST_F(pipeline_runs, another_threads_graph_capture_disturbs_neither_side) {
  const auto in = counting(50 * 1000);
  std::vector<int> out(in.size());
  device_buffer<int> captured(card(), 1);
  pipeline pipe(card());
  ASSERT_EQ(cudaStreamBeginCapture(card().stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  kernel{write_to}(card(), {1, 1}, captured);
  std::async(std::launch::async, [&] {
    for (std::size_t id = 0; id < 50; ++id) {
      const pinned_buffer<int> dropped(card(), 1);
      auto work = pipe.begin(id);
      add_scaling(work, part_of(in, id, 1000), part_of(out, id, 1000), 2);
    }
    EXPECT_NO_THROW(pipe.synchronize());
  }).get();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(card().stream(), &graph), cudaSuccess);
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphDestroy(graph);
  EXPECT_EQ(nodes, 1U);
  EXPECT_TRUE(is_scaled(in, out, 2));
}

// A thread without a context gets GPU 0's from any CUDA call that needs one, whichever GPU was meant.
TEST_F(pipeline_runs, a_thread_that_has_no_context_is_left_without_one) {
  const auto get_context =
      reinterpret_cast<CUresult (*)(CUcontext*)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent"));
  std::async(std::launch::async, [&] {
    {
      const gpu own;
      device_buffer<int> data(own, 1);
      pinned_buffer<int> out(own, 1);
      kernel{write_to}(own, {1, 1}, data);
      pipeline pipe(own);
      pipe.begin(0).launch(copy_late, {1, 1}, data.data(), out.data());
      pipe.synchronize();
      EXPECT_EQ(out[0], data.to_vector()[0]);
    }
    CUcontext current = nullptr;
    EXPECT_EQ(get_context(&current), CUDA_SUCCESS);
    EXPECT_EQ(current, nullptr);
  }).get();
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
