// The choice of engine, and samples.

#include "tests/support/command_line.hpp"
#include "tests/support/simgrid_test.hpp"

namespace dovetail::test {
namespace {

TEST_F(on_simgrid, simulate_names_its_engine_and_compare_takes_the_run_for_a_prediction) {
  const scratch_folder folder;
  const std::string saved = folder.path("run.json");
  const outcome native = dovetail({"simulate", four_jobs, "--json"});
  const outcome simgrid = dovetail({"simulate", four_jobs, "--json", "--engine", "simgrid", "-o", saved});
  ASSERT_EQ(simgrid.status, 0) << simgrid.err;
  EXPECT_EQ(native.json()["engine"], "native");
  EXPECT_EQ(simgrid.json()["engine"], "simgrid");
  EXPECT_EQ(simgrid.json()["makespan_us"], native.json()["makespan_us"]);
  EXPECT_EQ(parse_run(read_file(saved)).source, "simgrid");

  const std::string measured = "experiments/recorded/demo.json";
  ASSERT_EQ(dovetail({"simulate", measured, "--engine", "simgrid", "-o", saved}).status, 0);
  EXPECT_THAT(dovetail({"compare", saved, measured}).out,
              AllOf(HasSubstr("predicted with SimGrid"), HasSubstr("\npredicted"), HasSubstr("\nmeasured")));
}

TEST(simulate, says_what_to_install_in_a_build_without_simgrid) {
  if (detail::was_built_with_simgrid()) GTEST_SKIP() << "this build has SimGrid";
  const outcome result = dovetail({"simulate", four_jobs, "--engine", "simgrid"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("libsimgrid-dev"));
}

TEST(simulate, refuses_an_unknown_engine_and_a_senseless_number_of_samples) {
  EXPECT_THAT(dovetail({"simulate", four_jobs, "--engine", "simgird"}).err, HasSubstr("native, simgrid"));
  for (const char* count : {"0", "1", "-3", "2.5", "many", "1000001"}) {
    const outcome result = dovetail({"simulate", four_jobs, "--samples", count});
    EXPECT_EQ(result.status, 2) << count;
    EXPECT_THAT(result.err, HasSubstr("--samples"));
  }
}

class samples : public ::testing::Test {
protected:
  outcome draw(const std::string& noise, std::vector<std::string> options) {
    const std::string target = folder_.write("m.json", R"({"base": "ideal", "noise": {)" + noise + "}}");
    options.insert(options.begin(), {"simulate", four_jobs, "--machine", target, "--samples", "200"});
    return dovetail(options);
  }

  nlohmann::json figures(const std::string& noise, const std::string& seed = "0") {
    return draw(noise, {"--json", "--seed", seed}).json().at("samples");
  }

  static double width(const nlohmann::json& drawn) {
    return drawn.at("p95_us").get<double>() - drawn.at("p5_us").get<double>();
  }

private:
  scratch_folder folder_;
};

TEST_F(samples, follow_from_the_seed) {
  EXPECT_EQ(figures(R"("link": 0.1)", "7"), figures(R"("link": 0.1)", "7"));
  EXPECT_NE(figures(R"("link": 0.1)", "7"), figures(R"("link": 0.1)", "8"));
}

TEST_F(samples, widen_with_noise) {
  const nlohmann::json calm = figures(R"("link": 0.02, "kernel": 0.02)");
  EXPECT_EQ(calm["count"], 200);
  EXPECT_LT(calm["p5_us"], calm["median_us"]);
  EXPECT_LT(calm["median_us"], calm["p95_us"]);
  EXPECT_GT(width(figures(R"("link": 0.2, "kernel": 0.2)")), 5 * width(calm));
  EXPECT_THAT(draw(R"("link": 0.1)", {}).out,
              AllOf(HasSubstr("Over 200 samples the median is"), Not(HasSubstr("no noise figures"))));
}

TEST_F(samples, collapse_without_noise_and_say_why) {
  const nlohmann::json summary = draw("", {"--json"}).json();
  EXPECT_EQ(width(summary["samples"]), 0);
  EXPECT_EQ(summary["samples"]["median_us"], summary["makespan_us"]);
  EXPECT_THAT(draw("", {}).out, HasSubstr("has no noise figures, so"));
  EXPECT_THAT(draw(R"("cpu": 0.1)", {}).out, HasSubstr("no noise figures for the parts that decide"));
}

TEST(simulate, says_why_merge_merged_nothing) {
  EXPECT_THAT(dovetail({"simulate", four_jobs, "--policy", "merge"}).out,
              AllOf(HasSubstr("Nothing was merged"), HasSubstr("mergeable")));
}

}  // namespace
}  // namespace dovetail::test
