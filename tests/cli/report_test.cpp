// What commands put into a report. tests/report/ tries the pages in a browser.

#include "dovetail/analysis/internal/charts.hpp"
#include "dovetail/analysis/internal/report_page.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

constexpr const char* timelines_figure = R"(<figure class="timelines">)";

std::string report_of(std::vector<std::string> arguments, const testbed_opener& gpu = no_gpu) {
  const scratch_folder folder;
  arguments.insert(arguments.end(), {"--report", folder.path("page.html")});
  const outcome result = dovetail(arguments, gpu);
  EXPECT_EQ(result.status, 0) << result.err;
  return read_file(folder.path("page.html")).text;
}

nlohmann::json runs_in(const std::string& page) {
  const std::size_t start = page.find('[', page.find(timelines_figure));
  return nlohmann::json::parse(page.substr(start, page.find("</script>", start) - start));
}

TEST(report, has_the_timeline_and_the_findings_even_beside_json) {
  const std::string page = report_of({"simulate", four_jobs, "--machine", "ideal", "--json"});
  EXPECT_THAT(page, AllOf(HasSubstr("<title>dovetail simulate four-jobs.json</title>"),
                          HasSubstr("is the lower bound")));
  const auto runs = runs_in(page);
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_EQ(runs[0]["makespan"], 6'000'000);
  EXPECT_EQ(runs[0]["commands"]["start"].size(), 12U);
  EXPECT_EQ(runs[0]["path"]["from"].size(), 6U);
}

TEST(report, leaves_out_the_terminals_picture) {
  EXPECT_THAT(dovetail({"simulate", four_jobs}).out, HasSubstr("Aaaa"));
  EXPECT_THAT(report_of({"simulate", four_jobs}), Not(HasSubstr("Aaaa")));
}

TEST(report, puts_a_prediction_above_its_measurement_and_says_when_that_is_recorded) {
  const auto live = runs_in(report_of({"run", four_jobs, "--repeats", "1"}, fake_gpu()));
  ASSERT_EQ(live.size(), 2U);
  EXPECT_EQ(live[0]["title"], "predicted");
  EXPECT_EQ(live[1]["title"], "measured, traced");
  EXPECT_EQ(runs_in(report_of({"run", four_jobs, "--repeats", "1"}, fake_gpu(std::nullopt, false))).size(),
            1U);

  const std::string demo = report_of({"demo"});
  EXPECT_THAT(
      demo, AllOf(HasSubstr("<h2>2. Prediction against a RECORDED run"), HasSubstr("In a recorded run on")));
  EXPECT_EQ(runs_in(demo)[1]["title"], "recorded, traced");
  EXPECT_TRUE(runs_in(demo)[1].contains("divergence"));
}

TEST(report, comes_from_every_command_that_has_results) {
  const scratch_folder folder;
  const std::string spec = folder.write(
      "s.json",
      R"({"workloads": ["gen:mix"], "machines": ["ideal"], "policies": ["serial", "in-order"], "seeds": 2})");
  const std::string trace = "tests/fuzz/corpus/trace-table/nvprof.csv";
  const std::vector<std::pair<std::vector<std::string>, std::string>> expected{
      {{"rank", four_jobs, "--gpu", "--repeats", "1", "--traced-repeats", "1"}, "serial measured"},
      {{"explain", "tests/data/formats/run-1.json"}, timelines_figure},
      {{"compare", "experiments/recorded/demo.json"}, "first part ways"},
      {{"duel", "serial", "in-order", "--tries", "5"}, "B, in-order"},
      {{"check-policy", "serial", "--count", "2"}, "keeps the contract on 2"},
      {{"sweep", spec, "-o", folder.path("out")}, "Makespan, in us: mean, and its 95% interval"},
      {{"reproduce", "reduction"}, "(counted model)</text>"},
      {{"validate", "--recorded", "tests/data/formats/validation-1.json", "--worst", folder.path("worst")},
       "against recorded (across)"},
      {{"inspect", trace, "--json"}, R"("title":"traced")"},
      {{"import", trace, "-o", folder.path("imported.json")}, R"("title":"predicted")"},
      {{"whatif", trace, "--faster-kernels", "2"}, R"("title":"as it is")"},
      {{"calibrate", "-o", folder.path("mine.json")}, "d2h, pageable</text>"},
  };
  for (const auto& [arguments, part] : expected) {
    const std::string page = report_of(arguments, fake_gpu());
    EXPECT_TRUE(page.find(part) != std::string::npos) << arguments.front();
    EXPECT_TRUE(page.find("<main>\n<p class=\"answer\">") != std::string::npos) << arguments.front();
    EXPECT_TRUE(page.find("<pre") == std::string::npos) << arguments.front();
  }
}

std::string answer_of(std::vector<std::string> arguments) {
  const std::string page = report_of(std::move(arguments));
  const std::size_t start = page.find('>', page.find(R"(<p class="answer")")) + 1;
  return page.substr(start, page.find('<', start) - start);
}

TEST(report, opens_with_its_answer_and_names_policies_briefly) {
  EXPECT_EQ(answer_of({"simulate", four_jobs, "--machine", "ideal", "--policy", "in-order:streams=4"}),
            "in-order:streams=4 on ideal is predicted to take 6000.0 us. No policy can do better.");
  EXPECT_EQ(
      answer_of({"simulate", four_jobs, "--machine", "ideal", "--policy", "serial"}),
      "serial on ideal is predicted to take 12000.0 us. That is 100.0% above the lower bound of 6000.0 us, "
      "which no policy can beat.");
  EXPECT_THAT(answer_of({"whatif", "tests/fuzz/corpus/trace-table/nvprof.csv", "--faster-kernels", "2"}),
              testing::StartsWith("kernels 2x as fast: "));
  EXPECT_THAT(report_of({"rank", four_jobs}),
              AllOf(HasSubstr(">auto</th>"), HasSubstr(">reorder</th>"), Not(HasSubstr("method="))));
}

TEST(report, names_ties_and_never_takes_rejecting_for_speed) {
  const scratch_folder folder;
  EXPECT_THAT(answer_of({"rank", folder.write("one.csv", "name,kernel\na,1 ms\n"), "--machine", "ideal"}),
              HasSubstr("policies are level, with 1000.0 us."));
  const std::string work = folder.write(
      "w.json", R"([{"kernel": "10 ms", "deadline": "1 ms"}, {"kernel": "100 us", "deadline": "1 s"}])");
  for (const char* policy : {"clockwork", "serial"})
    ASSERT_EQ(dovetail({"simulate", work, "--policy", policy, "-o", folder.path(policy)}).status, 0);
  EXPECT_THAT(answer_of({"compare", folder.path("clockwork"), folder.path("serial")}),
              AllOf(HasSubstr("A rejected 1 of the tasks and B 0"), Not(HasSubstr("as fast"))));
  EXPECT_THAT(answer_of({"explain", folder.path("clockwork")}),
              HasSubstr("to miss 1 of 2 deadlines. It rejects 1 of the tasks."));
  EXPECT_THAT(answer_of({"explain", folder.path("serial")}), HasSubstr("to miss 1 of 2 deadlines"));
  EXPECT_THAT(answer_of({"rank", work}), HasSubstr("by missed_deadlines"));
  const std::string spec =
      folder.write("s.json", R"({"workloads": ["w.json"], "policies": ["clockwork", "serial"]})");
  EXPECT_THAT(answer_of({"sweep", spec, "-o", folder.path("out")}), HasSubstr("mean makespan, serial "));
  EXPECT_THAT(dovetail({"sweep", spec, "-o", folder.path("out")}).out,
              HasSubstr("missed deadlines  rejected"));
  EXPECT_THAT(answer_of({"simulate", work, "--policy", "serial"}), HasSubstr("to miss 1 of 2 deadlines"));
}

TEST(report, of_a_sweep_names_a_generator_with_the_parameters_that_were_set) {
  const scratch_folder folder;
  const std::string spec =
      folder.write("s.json", R"({"workloads": "gen:serving:requests=5", "policies": "serial"})");
  EXPECT_THAT(report_of({"sweep", spec, "-o", folder.path("out")}),
              AllOf(HasSubstr("gen:serving:requests=5 on h200"), Not(HasSubstr("models="))));
}

TEST(report, of_a_saved_run_counts_missed_deadlines_without_the_write_backs) {
  const scratch_folder folder;
  const std::string work = folder.write("w.json", R"({"buffers": [{"name": "b", "size": "1 MB"}],
      "tasks": [{"kernel": "2 ms", "deadline": "1 ms", "writes": ["b"]}]})");
  ASSERT_EQ(dovetail({"simulate", work, "-o", folder.path("run.json")}).status, 0);
  EXPECT_THAT(answer_of({"explain", folder.path("run.json")}),
              HasSubstr("to miss at least 1 of 1 deadlines"));
}

TEST(report, of_a_sweep_plots_no_deadlines_where_none_is_missed) {
  const scratch_folder folder;
  const std::string spec = folder.write("s.json", R"({"workloads": ["gen:mix"], "policies": ["serial"]})");
  EXPECT_THAT(report_of({"sweep", spec, "-o", folder.path("out")}),
              AllOf(HasSubstr("Mean latency"), Not(HasSubstr("Missed deadlines"))));
}

TEST(report, does_not_count_a_paper_as_a_test_of_its_own_claims) {
  EXPECT_THAT(answer_of({"reproduce", "cupp"}), HasSubstr("tested: 2 of 6."));
}

TEST(report, of_a_comparison_says_what_differs_between_its_sides) {
  const scratch_folder folder;
  const std::string slow = folder.write("ideal.json", R"({"base": "ideal", "host": {"launch": "1 us"}})");
  const auto saved = [&](const char* name, const std::string& machine, const char* policy) {
    EXPECT_EQ(
        dovetail({"simulate", four_jobs, "--machine", machine, "--policy", policy, "-o", folder.path(name)})
            .status,
        0);
    return folder.path(name);
  };
  const std::string plain = saved("a.json", "ideal", "in-order");
  EXPECT_EQ(answer_of({"compare", plain, saved("b.json", "ideal", "serial")}),
            "A takes 6000.0 us and B 12000.0 us, so A is 2.000x as fast. They differ in the policy (in-order "
            "against serial).");
  EXPECT_THAT(answer_of({"compare", plain, saved("c.json", slow, "in-order")}),
              HasSubstr("They differ in the machine (host.launch"));
  EXPECT_THAT(answer_of({"compare", plain, plain}), HasSubstr("made in the same way"));
}

TEST(report, of_the_demo_has_one_prediction_and_one_bound) {
  for (const testbed_opener& gpu : {testbed_opener(no_gpu), fake_gpu()}) {
    const auto demo = dovetail({"demo", "--json"}, gpu).json();
    const auto& rows = demo["ranking"]["policies"];
    const auto reorder = std::ranges::find_if(rows, [](const auto& row) {
      return row["policy"].template get<std::string>().starts_with("reorder");
    });
    EXPECT_EQ((*reorder)["predicted_us"], demo["predicted_us"]);
    EXPECT_EQ(demo["ranking"]["lower_bound_us"], demo["explanation"]["lower_bound_us"]);
  }
}

TEST(report, of_a_paper_has_a_chart_for_each_unit) {
  const std::string page = report_of({"reproduce", "cupp"});
  const std::size_t second = page.find(R"(data-name="cupp-3-1")");
  ASSERT_NE(second, std::string::npos);
  const std::string chart = page.substr(second, page.find("</svg>", second) - second);
  EXPECT_THAT(chart, AllOf(HasSubstr(">nested over flat<"), HasSubstr(">paper<"), Not(HasSubstr("(us)"))));
}

TEST(report, never_replaces_an_input_or_another_output) {
  const scratch_folder folder;
  const std::string tasks = folder.write("tasks.csv", "name,kernel\na,1 ms\n");
  EXPECT_THAT(dovetail({"simulate", tasks, "--report", tasks}).err,
              HasSubstr("this command reads that file"));
  EXPECT_THAT(dovetail({"simulate", tasks, "-o", folder.path("x"), "--report", folder.path("x")}).err,
              HasSubstr("-o and --report name the same file"));
  EXPECT_EQ(dovetail({"simulate", tasks, "--report", folder.path("no/page.html")}).status, 2);
  EXPECT_EQ(folder.file_count(), 1U);
}

TEST(report, says_which_timeline_is_too_large_and_marks_no_divergence_from_it) {
  const timeline small = simulate(R"({"name": "a", "kernel": "1 ms"})");
  const timeline other = simulate(R"({"name": "a", "kernel": "2 ms"})");
  timeline large = small;
  large.entries.resize(detail::report_page::most_commands);
  detail::report_page page;
  page.add_timelines(std::array{detail::figure_run{{"small", &small}}, detail::figure_run{{"large", &large}},
                                detail::figure_run{.drawn = {"other", &other}, .marks_divergence = true}});
  const std::string html = page.html("", "");
  EXPECT_THAT(html, HasSubstr("The timeline &#34;large&#34; is left out"));
  ASSERT_EQ(runs_in(html).size(), 2U);
  EXPECT_FALSE(runs_in(html)[1].contains("divergence"));
}

TEST(report, has_bars_in_proportion_whose_names_stay_text) {
  const std::string svg =
      detail::bar_chart({"<t>", {"<a>", "b", "c"}, {{"<s>", {10.0, 5.0, NAN}}, {"none", {}}}}).svg;
  const auto length_of = [&](const std::string& hint) {
    return std::stod(svg.substr(svg.rfind("width=", svg.find("<title>" + hint)) + 7));
  };
  EXPECT_NEAR(length_of("10 "), 2 * length_of("5 "), 0.2);
  for (const char* unwanted : {"<t>", "<a>", "<s>", "nan"}) EXPECT_THAT(svg, Not(HasSubstr(unwanted)));
}

TEST(report, draws_values_far_apart_on_a_logarithmic_axis_and_without_exponents) {
  EXPECT_THAT(detail::bar_chart({"", {"a", "b", "c"}, {{"", {0.00001234, 5.0, 184'430.0}}}}).svg,
              AllOf(HasSubstr("logarithmic"), HasSubstr(">184,430<"), HasSubstr(">0.00001234<")));
}

}  // namespace
}  // namespace dovetail::test
