#include "dovetail/experiments/validation.hpp"

#include "dovetail/analysis/internal/statistics.hpp"
#include "experiments/src/validation/classes.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {
namespace {

using experiments::class_names;
using experiments::draw_trial;

class validating : public ::testing::Test {
public:
  outcome validate(std::vector<std::string> options) {
    options.insert(options.begin(), {"validate", "--json", "--worst", folder.path("worst")});
    return dovetail(std::move(options), [&](std::uint64_t, const gpu_list&) {
      auto gpu = std::make_unique<simulated_testbed>(truth);
      gpu->fault = fault;
      return gpu;
    });
  }

  scratch_folder folder;
  machine truth = machine_from("h200");
  std::optional<std::string> fault;
};

TEST_F(validating, finds_no_error_in_a_true_model) {
  const outcome done = validate({"--count", "4", "--repeats", "1"});
  ASSERT_EQ(done.status, 0) << done.err;
  for (const std::string_view name : std::span(class_names).first(class_names.size() - 1)) {
    const auto figures = done.json().at("classes").at(std::string(name));
    EXPECT_EQ(figures.at("count"), 4);
    EXPECT_LT(figures.at("median_error_percent"), 1) << name;
  }
}

TEST_F(validating, tells_a_slow_link_from_a_wrong_model) {
  truth.h2d.alone = truth.h2d.duplex.emplace(bandwidth{20e9});
  const auto figures = [&] {
    return validate({"--count", "8", "--repeats", "1", "--class", "coarse"})
        .json()
        .at("classes")
        .at("coarse");
  };
  EXPECT_LT(figures().at("p95_error_percent"), 0.5);
  EXPECT_GT(figures().at("unrefreshed_median_error_percent"), 20);
  truth.engines[1].handoff = 500us;
  EXPECT_LT(figures().at("bias_percent"), -3);
}

TEST_F(validating, what_it_saves_gives_the_same_figures_and_runs_again) {
  truth.engines[1].handoff = 50us;
  const std::string saved = folder.path("v.json");
  const auto live = validate({"--count", "3", "--repeats", "2", "--seed", "5", "-o", saved}).json();
  const auto again = validate({"--recorded", saved}).json();
  EXPECT_EQ(again.at("classes"), live.at("classes"));
  EXPECT_EQ(again.at("worst"), live.at("worst"));
  EXPECT_EQ(live.at("recorded"), false);
  EXPECT_EQ(again.at("recorded"), true);

  const auto& worst = live.at("worst").at(0);
  const outcome rerun = dovetail({"simulate", worst.at("file"), "--policy", worst.at("policy"), "--json"});
  const double predicted = live.at("runs").at(0).at("predicted_us");
  EXPECT_NEAR(rerun.json().at("makespan_us"), predicted, predicted / 500);
}

TEST_F(validating, never_replaces_a_file_among_the_worst_cases) {
  const std::vector<std::string> options{"--count", "1", "--repeats", "1", "--class", "live"};
  const std::string path = validate(options).json().at("worst").at(0).at("file");
  write_file(path, "mine");
  EXPECT_NE(validate(options).json().at("worst").at(0).at("file"), path);
  EXPECT_EQ(read_file(path).text, "mine");
}

TEST_F(validating, another_machine_is_scored_on_the_copies_that_ran) {
  const std::string slow = folder.write("slow.json", R"({"base": "h200", "h2d": {"bandwidth": "1 GB/s"}})");
  const auto figures =
      validate({"--recorded", "tests/data/recorded/h200.json", "--machine", slow, "--class", "pitfalls"})
          .json()
          .at("classes")
          .at("pitfalls");
  EXPECT_LT(figures.at("median_error_percent"), 1);
  EXPECT_GT(figures.at("unrefreshed_median_error_percent"), 100);
}

TEST_F(validating, keeps_what_was_measured_when_the_gpu_fails_midway) {
  const auto failing = [&](std::uint64_t, const gpu_list&) {
    auto gpu = std::make_unique<simulated_testbed>(truth);
    gpu->before_run = [](const schedule& run) {
      if (run.work.origin == "live workload 3") throw run_error("it fell off the bus");
    };
    return gpu;
  };
  const outcome done = dovetail({"validate", "--class", "live", "--count", "5", "--worst", folder.path("w/"),
                                 "-o", folder.path("v.json")},
                                failing);
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.err, HasSubstr("stopped at live workload 3: it fell off the bus"));
  EXPECT_EQ(validate({"--recorded", folder.path("v.json")}).json().at("classes").at("live").at("count"), 2);
}

TEST_F(validating, refuses_a_bad_folder_before_it_opens_the_gpu) {
  const std::string file = folder.write("file", "");
  for (const std::string& path : {file, file + "/below", std::string()})
    EXPECT_EQ(dovetail({"validate", "--worst", path}).status, 2) << path;
}

TEST_F(validating, fails_on_wrong_output_and_names_bad_input) {
  fault = "a wrong digest";
  const outcome wrong = validate({"--count", "1", "--repeats", "1", "--class", "fine"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("fine workload 1 under reorder:method=none: a wrong digest"));
  EXPECT_THAT(validate({"--class", "course"}).err, HasSubstr(R"(did you mean "coarse"?)"));
  EXPECT_THAT(validate({"--recorded", "tests/data/formats/run-1.json"}).err,
              HasSubstr("dovetail-validation/1"));
  EXPECT_EQ(dovetail({"validate", "--count", "1"}).status, 3);
}

TEST(validation_classes, follow_the_seed_and_keep_their_ranges) {
  const machine target = machine_from("h200");
  EXPECT_EQ(to_json(draw_trial(target, 1, 0, 0).work), to_json(draw_trial(target, 1, 0, 0).work));
  EXPECT_NE(to_json(draw_trial(target, 1, 0, 0).work), to_json(draw_trial(target, 2, 0, 0).work));
  const auto times_in = [&](std::size_t class_number) {
    std::vector<double> times;
    for (std::size_t number = 0; number < 20; ++number) {
      for (const task& each : draw_trial(target, 3, class_number, number).work.tasks) {
        for (const command& what : each.commands) times.push_back(to_us(time_alone(target, what)));
      }
    }
    return std::ranges::minmax(times);
  };
  EXPECT_GE(times_in(0).min, 50);
  EXPECT_GE(times_in(1).min, 1.99);
  EXPECT_LE(times_in(1).max, 50.01);
}

TEST(rank_correlation, is_spearmans_with_shared_ranks) {
  const std::vector<double> rising{1, 2, 3, 4};
  EXPECT_EQ(detail::rank_correlation(rising, std::vector<double>{1, 10, 100, 1000}), 1);
  EXPECT_EQ(detail::rank_correlation(rising, std::vector<double>{4, 3, 2, 1}), -1);
  EXPECT_EQ(detail::rank_correlation(rising, std::vector<double>{1, 3, 2, 4}), 0.8);
  EXPECT_NEAR(detail::rank_correlation(rising, std::vector<double>{1, 1, 2, 2}).value_or(0), std::sqrt(0.8),
              1e-12);
  EXPECT_EQ(detail::rank_correlation(rising, std::vector<double>{7, 7, 7, 7}), std::nullopt);
}

void expect_within(const std::string& path, const std::map<std::string, experiments::error_figures>& limits) {
  const auto scores = experiments::score(experiments::read_validation(read_file(path)));
  ASSERT_EQ(scores.size(), limits.size());
  for (const experiments::class_score& each : scores) {
    EXPECT_LE(each.error.median, limits.at(each.name).median) << path << ": " << each.name;
    EXPECT_LE(each.error.p95, limits.at(each.name).p95) << path << ": " << each.name;
  }
}

// The limits lie just above what the model achieves on these runs. Lower them when it gets better.
TEST(recorded_gpu_runs, are_predicted_no_worse_than_they_were) {
  expect_within("tests/data/recorded/h200.json", {{"coarse", {0.4, 0.9}},
                                                  {"fine", {1.4, 4.6}},
                                                  {"streams", {1.7, 9.9}},
                                                  {"live", {1.5, 3.4}},
                                                  {"pitfalls", {0.4, 1.3}}});
  expect_within("tests/data/recorded/h200-busy.json", {{"coarse", {1.3, 4.0}},
                                                       {"fine", {2.3, 9.8}},
                                                       {"streams", {3.5, 14.7}},
                                                       {"live", {2.6, 6.4}},
                                                       {"kernels", {5.1, 27.4}}});
  expect_within(
      "tests/data/recorded/h200-programs.json",
      {{"kernels", {3.6, 13.3}}, {"waves", {0.9, 4.3}}, {"graphs", {1.7, 3.2}}, {"threads", {2.9, 8.1}}});
}

}  // namespace
}  // namespace dovetail::test
