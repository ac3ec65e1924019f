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
  EXPECT_THAT(demo, HasSubstr("<h2>A RECORDED run, not measured now"));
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
      {{"sweep", spec, "-o", folder.path("out")}, "makespan_us: mean, and its 95% interval"},
      {{"reproduce", "reduction"}, "  counted model</text>"},
      {{"validate", "--recorded", "tests/data/formats/validation-1.json", "--worst", folder.path("worst")},
       "against recorded (across)"},
      {{"inspect", trace, "--json"}, R"("title":"traced")"},
      {{"import", trace, "-o", folder.path("imported.json")}, R"("title":"predicted")"},
      {{"whatif", trace, "--faster-kernels", "2"}, R"("title":"as it is")"},
      {{"calibrate", "-o", folder.path("mine.json")}, "d2h, pageable</text>"},
  };
  for (const auto& [arguments, part] : expected)
    EXPECT_TRUE(report_of(arguments, fake_gpu()).find(part) != std::string::npos) << arguments.front();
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
      detail::bar_chart({"<t>", {"<a>", "b", "c"}, {{"<s>", {10.0, 5.0, NAN}}, {"none", {}}}});
  EXPECT_THAT(svg,
              AllOf(HasSubstr(R"(width="520.0")"), HasSubstr(R"(width="260.0")"), Not(HasSubstr("nan"))));
  EXPECT_THAT(detail::bar_chart({"", {"a", "b", "c"}, {{"", {10.0, 5.0, 4'000.0}}}}),
              AllOf(HasSubstr(R"(width="260.0")"), HasSubstr("4000 (cut short)")));
  for (const char* markup : {"<t>", "<a>", "<s>"}) EXPECT_THAT(svg, Not(HasSubstr(markup)));
}

}  // namespace
}  // namespace dovetail::test
