#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

TEST(a_collective, is_known_by_its_name) {
  const auto role_of = [](const char* name) {
    return detail::parse_trace("t", made_trace().kernel({0, 5, 10}, name).text()).operations.at(0).role;
  };
  for (const char* name : {"ncclDevKernel_AllGather_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
                           "ncclKernel_SendRecv_RING_SIMPLE", "rccl_main_kernel(ncclDevComm*)",
                           "mscclKernel_Sum_half_LL", "void vllm::cross_device_reduce_1stage<half, 8>(int)",
                           "_ZN5aiter26cross_device_reduce_2stageIDF16bLi8EEEvv",
                           "void tensorrt_llm::kernels::oneShotAllReduceKernel<half>()",
                           "void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>(float*)",
                           "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>()",
                           "c10d::symmetric_memory::barrier_kernel(unsigned int**)",
                           "void deep_ep::intranode::dispatch<8>(int*)"})
    EXPECT_EQ(role_of(name), detail::operation_role::collective) << name;
  for (const char* name :
       {"small_reduce", "sync_clocks", "void at::native::vectorized_gather_kernel<16>()",
        "triton_poi_fused_add_all_reduce_3", "block_all_reduce_sum", "void softmax<AllReduce>()"})
    EXPECT_EQ(role_of(name), detail::operation_role::plain) << name;
}

TEST(a_collective, costs_the_time_that_no_other_kernel_hides) {
  EXPECT_EQ(cost_of(summary_of(stored_case("collective.trace.json")), "exposed_communication"), 16'000);
  const nlohmann::json table = summary_of(
      "Start (us),Duration "
      "(us),Strm,Name\n1,1000,7,gemm\n401,1000,20,ncclKernel_a\n901,1000,21,ncclKernel_b\n");
  EXPECT_EQ(table["collective_busy_us"], 1'500);
  EXPECT_EQ(cost_of(table, "exposed_communication"), 900);
}

TEST(a_collective, keeps_its_time_on_a_faster_gpu_and_its_order_on_streams) {
  const std::string file = stored_case("collective.trace.json");
  EXPECT_NEAR(summary_of(file, {"whatif", "--faster-kernels", "2"})["makespan_us"], 18'000, 30);
  EXPECT_NEAR(summary_of(file, {"whatif", "--streams", "4"})["lower_bound_us"], 17'000, 30);
}

TEST(a_collective, holds_up_no_kernel_that_comes_to_run_beside_it) {
  made_trace made;
  made.kernel({0, 5, 3000, 20}, "ncclKernel").kernel({10, 15, 4000}).kernel({20, 4015, 4000});
  EXPECT_NEAR(predicted_us(made, {"--faster-kernels", "2"}), 4'015, 15);
}

}  // namespace
}  // namespace dovetail::test
