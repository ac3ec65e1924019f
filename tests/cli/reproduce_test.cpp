#include "tests/support/command_line.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

nlohmann::json reproduced(const char* name) { return dovetail({"reproduce", name, "--json"}).json(); }

nlohmann::json row_in(const nlohmann::json& table, const std::string& name) {
  for (const auto& row : table["rows"]) {
    if (row["row"] == name) return row;
  }
  throw std::out_of_range(name);
}

TEST(reproduce, nakagawa_needs_one_queue_and_there_the_middleware_meets_equation_4) {
  const auto result = reproduced("nakagawa");
  const auto& sweep = result["tables"][0];
  EXPECT_NEAR(row_in(sweep, "r = 0.50, no pre-issue")["gtx280 model"], 16 * 1.5 / 16.5, 0.001);
  EXPECT_NEAR(row_in(sweep, "r = 0.50, pre-issue")["gtx280 model"], 1, 0.001);
  EXPECT_NEAR(row_in(sweep, "r = 0.50, middleware")["gtx280 model"], 1, 0.001);
  EXPECT_EQ(result["claims"][0]["holds"]["one-queue model"], true);
  EXPECT_EQ(result["claims"][0]["holds"]["h200 model"], false);
  EXPECT_FALSE(row_in(result["tables"][2], "one stream").contains("measured"));
}

TEST(reproduce, cupp_predicts_that_a_flat_grid_crosses_far_faster) {
  EXPECT_GT(row_in(reproduced("cupp")["tables"][2], "nested over flat")["h200 model"], 50);
  EXPECT_EQ(dovetail({"reproduce", "cupp", "--gpu"}).status, 3);
}

TEST(reproduce, raju_marks_its_inputs_and_does_not_reach_the_impossible) {
  const auto result = reproduced("raju");
  const auto input = row_in(result["tables"][0], "matmul serial");
  EXPECT_NEAR(input["gtx1050 model"], input["paper"], 0.1);
  EXPECT_EQ(input["inputs"], nlohmann::json::array({"gtx1050 model"}));
  EXPECT_FALSE(input.contains("measured"));
  const auto impossible = result["claims"][2]["holds"];
  EXPECT_EQ(impossible["paper"], true);
  EXPECT_EQ(impossible["gtx1050 model"], false);
  EXPECT_LE(row_in(result["tables"][0], "matmul split's own choice")["gtx1050 model"],
            row_in(result["tables"][0], "matmul 3-way")["gtx1050 model"]);
}

TEST(reproduce, valero_predicts_the_main_finding_on_every_card) {
  const auto result = reproduced("valero");
  EXPECT_EQ(result["claims"][1]["holds"].size(), 5U);
  for (const auto& holds : result["claims"][1]["holds"]) EXPECT_EQ(holds, true);
  const auto not_an_input = row_in(result["tables"][0], "4: 514 accesses, 1.0");
  EXPECT_NEAR(not_an_input["GTX285 model"], not_an_input["GTX285 paper"], 0.3);
}

TEST(reproduce, reduction_counts_turns_and_memory_leaves_its_claims_to_the_gpu) {
  EXPECT_DOUBLE_EQ(row_in(reproduced("reduction")["tables"][0], "sequential")["counted model"], 94.0 / 24);
  EXPECT_THAT(dovetail({"reproduce", "memory"}).out,
              AllOf(HasSubstr("Nothing is measured"), HasSubstr("not tested")));
  EXPECT_EQ(dovetail({"reproduce", "memory", "--gpu"}).status, 3);
}

TEST(reproduce, reorder_keeps_every_order_between_the_best_and_the_bound) {
  const auto gpu = [](std::uint64_t, const gpu_list&) {
    return std::make_unique<simulated_testbed>(machine_from("h200"));
  };
  const auto tables =
      dovetail({"reproduce", "reorder", "--gpu", "--repeats", "1", "--json"}, gpu).json()["tables"];
  ASSERT_EQ(tables[0]["rows"].size(), 10U);
  for (std::size_t at = 1; at < 10; ++at) {
    const auto& row = tables[0]["rows"][at];
    EXPECT_LE(std::max(row["batch"], row["neh"]), row["best"]);
    EXPECT_LE(row["best"], row["bound"]);
    EXPECT_NEAR(tables[1]["rows"][at]["best"], row["best"], 0.001);
  }
}

}  // namespace
}  // namespace dovetail::test
