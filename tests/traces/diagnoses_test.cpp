#include "tests/traces/trace_files.hpp"

namespace dovetail::test {
namespace {

TEST(a_graph_that_was_traced_as_a_whole, keeps_the_gpu_busy) {
  const std::string file = stored_case("whole-graphs.sqlite");
  const nlohmann::json found = summary_of(file);
  EXPECT_EQ(found["span_us"], 20'351);
  EXPECT_EQ(found["busy_us"], 20'200);
  EXPECT_EQ(found["whole_graphs"], 4);
  EXPECT_LT(cost_of(found, "synchronisation"), 200);
  EXPECT_NEAR(summary_of(file, {"whatif", "--faster-kernels", "2"})["makespan_us"], 10'260, 20);
  EXPECT_EQ(summary_of(database_of("DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL", file))["busy_us"], 20'000);
}

TEST(a_graph_with_its_nodes, has_layers_and_no_iterations) {
  made_trace made;
  made.call("cudaGraphLaunch", 0, 5);
  for (int layer = 0; layer < 6; ++layer)
    made.event("kernel", "layer", 5 + 100 * layer, 100, R"(, "stream": 7)");
  EXPECT_THAT(made.run({"whatif", "--streams", "3"}).err, HasSubstr("within one launch of a CUDA graph"));
}

TEST(unified_memory, is_blamed_for_its_page_faults_and_hidden_by_no_kernel) {
  const std::string file = stored_case("page-faults.sqlite");
  const nlohmann::json found = summary_of(file);
  EXPECT_EQ(found["findings"].at(0)["kind"], "unified_memory");
  EXPECT_THAT(found["findings"].at(0)["cure"].get<std::string>(), HasSubstr("cudaMemPrefetchAsync"));
  EXPECT_EQ(found["findings"].size(), 1U);
  EXPECT_EQ(found["overlap_us"], 0);
  EXPECT_LT(summary_of(file, {"whatif", "--faster-kernels", "2"})["speedup"], 1.05);
}

TEST(unified_memory, keeps_the_sync_before_the_host_reads_it) {
  const nlohmann::json answer = summary_of(stored_case("page-faults.sqlite"), {"whatif", "--no-syncs"});
  EXPECT_EQ(answer["speedup"], 1);
  EXPECT_THAT(answer["assumptions"].dump(), HasSubstr("touches the GPU's unified memory (1)"));

  const std::string with_a_launch_between = database_of(
      "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (4130000, 4140000, 0, 1677721700, 3, 1, 0);"
      "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (4145000, 4200000, 0, 1, 8, 3, 1677721600, 5, 5, 1, 1, "
      "1)",
      stored_case("page-faults.sqlite"));
  EXPECT_EQ(summary_of(with_a_launch_between, {"whatif", "--no-syncs"})["speedup"], 1);
}

TEST(unified_memory, migrates_no_earlier_than_the_kernel_that_faults) {
  const scratch_folder folder;
  const std::string trace =
      folder.write("t.csv",
                   "Start (us),Duration (us),Bytes (MB),Strm,Name\n1,1000,,7,first\n1002,1000,,7,second\n"
                   "1500,10,0.066,,[CUDA memcpy Unified Host-to-Device]\n");
  ASSERT_EQ(dovetail({"import", trace, "-o", folder.path("w.json")}).status, 0);
  ASSERT_EQ(dovetail({"simulate", folder.path("w.json"), "-o", folder.path("run.json")}).status, 0);
  const timeline run = parse_run(read_file(folder.path("run.json"))).commands;
  const auto migration = std::ranges::find(run.entries, command_kind::h2d, &timeline_entry::kind);
  ASSERT_NE(migration, run.entries.end());
  EXPECT_GE(to_us(migration->start), 1000);
}

TEST(unified_memory, cuts_no_graph) {
  const nlohmann::json answer = summary_of(
      "Start (us),Duration (us),Bytes (MB),Strm,Name\n1,1000,,7,first\n1002,1000,,7,second\n"
      "1500,10,0.066,,[CUDA memcpy Unified Host-to-Device]\n2003,1000,,7,third\n",
      {"whatif", "--graphs"});
  EXPECT_THAT(answer["assumptions"].dump(),
              AllOf(HasSubstr("3 kernels are captured"), HasSubstr("1 migrations stay")));
}

TEST(unified_memory, is_not_blamed_for_a_prefetch) {
  const nlohmann::json found = summary_of(database_of(
      "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET migrationCause = 1", stored_case("page-faults.sqlite")));
  EXPECT_EQ(cost_of(found, "unified_memory"), 0);
  EXPECT_EQ(found["overlap_us"], 160);

  const nlohmann::json table = summary_of(
      "Start (us),Duration (us),Bytes (MB),Strm,Name\n1,90,2.097,,[CUDA memcpy Unified H2D]\n"
      "101,1000,,7,k\n151,10,0.066,,[CUDA memcpy Unified Host-to-Device]\n");
  EXPECT_EQ(table["h2d"], 2);
  EXPECT_EQ(table["migrations"], 1);
  EXPECT_EQ(cost_of(table, "unified_memory"), 60);
}

TEST(a_slow_link, costs_what_pinned_copies_take_beyond_the_cards_rate) {
  EXPECT_NEAR(cost_of(summary_of(stored_case("slow-pinned-link.trace.json")), "slow_link"), 72'000, 100);
  made_trace usual;
  EXPECT_EQ(cost_of(usual.on_card("Tesla T4").copy({0, 5, 9000}).under({"inspect"}), "slow_link"), 0);
}

TEST(a_slow_link, shows_in_copies_of_under_a_megabyte_and_on_cards_with_eight_lanes) {
  made_trace pieces;  // At 5 GB/s, where 25.2 is usual.
  pieces.on_card("NVIDIA A100").copy({0, 5, 100}, "HtoD (Pinned -> Device)", 500'000);
  EXPECT_NEAR(cost_of(pieces.under({"inspect"}), "slow_link"), 80, 1);
  for (const auto& [length, cost] : {std::pair(1'100, 0), {5'000, 4'000}}) {
    made_trace made;
    made.on_card("NVIDIA GeForce RTX 4060").copy({0, 5, 1.0 * length}, "HtoD (Pinned -> Device)", 12.6e6);
    EXPECT_NEAR(cost_of(made.under({"inspect"}), "slow_link"), cost, 1);
  }
}

TEST(an_idle_gap, goes_to_allocation_in_pools_and_mappings_too) {
  for (const char* call :
       {"cudaMallocAsync", "cudaFreeAsync", "cuMemCreate", "cuMemMap", "cudaHostUnregister"}) {
    made_trace made;
    made.kernel({0, 5, 95}).call(call, 100, 900).kernel({1000, 1005, 50});
    EXPECT_EQ(cost_of(made.under({"inspect"}), "allocation"), 900) << call;
  }
}

TEST(an_idle_gap, is_split_at_the_call) {
  const nlohmann::json found = summary_of(stored_case("blocked-on-untraced.trace.json"));
  EXPECT_NEAR(cost_of(found, "missing_work"), 49'970, 10);
  EXPECT_LT(cost_of(found, "slow_host"), 30);
}

TEST(an_idle_gap, is_not_the_hosts_while_that_is_blocked) {
  made_trace synced;
  synced.kernel({0, 5, 100}).call("cudaDeviceSynchronize", 10, 50'095).kernel({50'110, 50'115, 100});
  made_trace copying;
  copying.kernel({0, 5, 100}).fetch({10, 50'105, 2, 13, 50'100}).kernel({50'120, 50'125, 100});
  made_trace handing_over;
  handing_over.kernel({0, 5, 100})
      .call("cudaDeviceSynchronize", 10, 50'095)
      .on_thread(2)
      .kernel({50'110, 50'115, 100});
  for (const made_trace& made : {synced, copying, handing_over}) {
    const nlohmann::json found = made.under({"inspect"});
    EXPECT_NEAR(cost_of(found, "missing_work"), 50'000, 10);
    EXPECT_LT(cost_of(found, "slow_host"), 30);
    EXPECT_EQ(made.under({"whatif", "--faster-kernels", "2"})["too_distorted"], true);
  }
}

TEST(module_loading, costs_the_overlap_that_it_prevented) {
  const std::string file = stored_case("lazy-loading.trace.json");
  EXPECT_NEAR(cost_of(summary_of(file), "slow_calls"), 5'300, 20);
  EXPECT_NEAR(summary_of(file, {"whatif", "--faster-kernels", "2"})["makespan_us"], 20'320, 20);

  made_trace one_thread;
  one_thread.kernel({0, 5, 9000}).kernel({10, 9010, 10, 14, 9000});
  one_thread.copy({9020, 9025, 2000, 15}).copy({9030, 11'025, 2000, 15});
  EXPECT_NEAR(cost_of(one_thread.under({"inspect"}), "slow_calls"), 4'000, 20);
}

TEST(module_loading, is_blamed_in_a_call_of_its_own_too) {
  made_trace made;
  made.kernel({0, 5, 95}).call("cuModuleLoadData", 100, 900).kernel({1000, 1005, 50});
  EXPECT_EQ(cost_of(made.under({"inspect"}), "slow_calls"), 900);
}

}  // namespace
}  // namespace dovetail::test
