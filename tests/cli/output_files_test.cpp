#include <fmt/format.h>

#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

class an_output : public ::testing::Test {
protected:
  /// A command line that lacks only the path of its last option.
  using writer = std::vector<std::string>;

  [[nodiscard]] std::vector<writer> writers() const {
    const std::string run = folder.path("run.json");
    dovetail({"simulate", four_jobs, "-o", run});
    return {{"simulate", four_jobs, "-o"},
            {"simulate", four_jobs, "--trace"},
            {"simulate", four_jobs, "--report"},
            {"rank", four_jobs, "-o"},
            {"run", four_jobs, "--repeats", "1", "-o"},
            {"run", four_jobs, "--repeats", "1", "--trace"},
            {"compare", run, run, "--trace"},
            {"explain", run, "--report"},
            {"generate", "mix", "-o"},
            {"duel", "serial", "in-order", "--tries", "5", "-o"},
            {"learn", "1", "--report"},
            {"validate", "--count", "1", "--class", "coarse", "--repeats", "1", "--worst",
             folder.path("worst"), "-o"}};
  }

  [[nodiscard]] static outcome write(writer words, const std::string& path, const std::string& more = "") {
    words.push_back(path);
    if (!more.empty()) words.push_back(more);
    return dovetail(words, fake_gpu());
  }

  static void expect_refusal(const writer& words, const std::string& path, const std::string& cause) {
    const std::string before = read_file(path).text;
    const outcome result = write(words, path);
    EXPECT_EQ(result.status, 2) << fmt::format("{}", fmt::join(words, " "));
    EXPECT_THAT(result.err, AllOf(HasSubstr(cause), HasSubstr("--force")));
    EXPECT_EQ(result.out, "");
    EXPECT_EQ(read_file(path).text, before);
  }

  scratch_folder folder;
  const std::string file = folder.path("out");
};

TEST_F(an_output, replaces_only_an_empty_file_or_its_own_unless_it_is_forced) {
  const std::vector<writer> all = writers();
  for (const writer& first : all) {
    SCOPED_TRACE(fmt::format("after {}", fmt::join(first, " ")));
    expect_refusal(first, folder.write("out", "name,kernel\na,1 ms\n"), "not an unedited output");
    EXPECT_EQ(write(first, file, "--force").status, 0);
    EXPECT_EQ(write(first, folder.write("out", "")).status, 0);
    EXPECT_EQ(write(first, file).status, 0);
    for (const writer& second : all) {
      if (second != first) expect_refusal(second, file, fmt::format("`{} {}`", first.front(), first.back()));
    }
  }
}

TEST_F(an_output, that_was_edited_stays) {
  for (const writer& each : writers()) {
    ASSERT_EQ(write(each, file, "--force").status, 0);
    const std::string written = read_file(file).text;
    std::string edited = written;
    edited.at(edited.find_first_of("12345678", edited.size() / 3)) += 1;
    expect_refusal(each, folder.write("out", edited), "edited after");
    expect_refusal(each, folder.write("out", written + "// mine\n"), "edited");
    if (written.starts_with('{'))
      expect_refusal(each, folder.write("out", nlohmann::ordered_json::parse(written).dump(1)), "edited");
  }
}

TEST_F(an_output, that_was_measured_is_never_replaced_by_a_prediction) {
  const writer measured{"rank", four_jobs, "--gpu", "--repeats", "1", "-o"};
  const writer predicted{"rank", four_jobs, "-o"};
  EXPECT_EQ(write(predicted, file).status, 0);
  EXPECT_EQ(write(measured, file).status, 0);
  expect_refusal(predicted, file, "measured on a GPU");

  ASSERT_EQ(write({"demo", "-o"}, folder.path("live")).status, 0);
  EXPECT_THAT(dovetail({"demo", "-o", folder.path("live")}).err, HasSubstr("measured on a GPU"));
}

TEST_F(an_output, is_refused_before_the_gpu_is_opened) {
  const std::string table = folder.write("table.csv", "name,kernel\na,1 ms\n");
  EXPECT_EQ(dovetail({"calibrate", "-o", table}).status, 2);
  EXPECT_EQ(dovetail({"run", four_jobs, "--report", table}).status, 2);
  EXPECT_EQ(dovetail({"validate", "--worst", table + "/cases"}).status, 2);
  EXPECT_EQ(dovetail({"calibrate", "-o", table, "--force"}).status, 3);
}

TEST_F(an_output, without_a_mark_stays_since_it_may_have_been_edited) {
  for (const writer& each : writers()) {
    ASSERT_EQ(write(each, file, "--force").status, 0);
    std::string text = read_file(file).text;
    const bool is_json = text.starts_with('{');
    text.replace(text.rfind(is_json ? ",\n \"written_by\"" : "<!--"), text.size(),
                 is_json ? "\n}\n" : "</html>\n");
    text.at(text.find_first_of("12345678", text.size() / 3)) += 1;
    expect_refusal(each, folder.write("out", text), "not an unedited output");
  }
  expect_refusal({"calibrate", "-o"}, folder.write("out", read_file("experiments/machines/h200.json").text),
                 "not an unedited output");
}

TEST_F(an_output, still_opens_with_its_mark) {
  ASSERT_EQ(write({"calibrate", "-o"}, folder.path("mine.json")).status, 0);
  ASSERT_EQ(write({"generate", "mix", "-o"}, file).status, 0);
  EXPECT_EQ(nlohmann::json::parse(read_file(file).text)["written_by"]["command"], "generate");
  EXPECT_EQ(dovetail({"simulate", file, "--machine", folder.path("mine.json")}).status, 0);
}

TEST_F(an_output, never_replaces_an_input_or_another_output_under_any_name) {
  namespace fs = std::filesystem;
  const std::string table = folder.write("table.csv", "name,kernel\na,1 ms\n");
  fs::create_symlink("table.csv", folder.path("soft"));
  fs::create_hard_link(table, folder.path("hard"));
  for (const char* name : {"table.csv", "soft", "hard", "missing/../table.csv"}) {
    EXPECT_THAT(write({"simulate", table, "-o"}, folder.path(name), "--force").err,
                HasSubstr("reads that file"));
    EXPECT_THAT(write({"simulate", four_jobs, "-o"}, folder.path(name)).err, HasSubstr("--force"));
  }
  EXPECT_THAT(write({"generate", table, "-o"}, table, "--force").err, HasSubstr("reads that file"));
  EXPECT_EQ(read_file(table).text, "name,kernel\na,1 ms\n");

  fs::create_symlink("out", folder.path("dangling"));
  EXPECT_THAT(write({"simulate", table, "-o", file, "--trace"}, folder.path("dangling"), "--force").err,
              HasSubstr("name the same file"));
  EXPECT_EQ(write({"simulate", table, "-o"}, folder.path("dangling")).status, 0);
  EXPECT_TRUE(fs::is_symlink(folder.path("dangling")));
  EXPECT_EQ(parse_run(read_file(file)).source, "native");
}

TEST_F(an_output, on_standard_output_has_that_to_itself) {
  const outcome result = write({"simulate", four_jobs, "-o"}, "/dev/stdout");
  EXPECT_EQ(result.json()["format"], "dovetail-run/1");
  EXPECT_THAT(result.err, HasSubstr("critical path"));
  EXPECT_EQ(write({"simulate", four_jobs, "-o"}, "/dev/fd/1", "--json").status, 2);
  EXPECT_EQ(write({"simulate", four_jobs, "-o", "/dev/stdout", "--trace"}, "/proc/self/fd/1").status, 2);
  EXPECT_EQ(write({"simulate", four_jobs, "-o", "/dev/null", "--trace"}, "/dev/null", "--json").status, 0);
}

TEST_F(an_output, goes_beside_a_file_that_appeared_during_the_work) {
  const outcome result = dovetail({"run", four_jobs, "--repeats", "1", "-o", file},
                                  [&](std::uint64_t seed, const gpu_list& wanted) {
                                    static_cast<void>(folder.write("out", "mine"));
                                    return fake_gpu()(seed, wanted);
                                  });
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr(file + "-2"));
  EXPECT_EQ(read_file(file).text, "mine");
  EXPECT_EQ(parse_run(read_file(file + "-2")).source, "cuda");
}

TEST_F(an_output, in_a_folder_of_samples_or_of_a_policy_is_replaced_only_by_force) {
  for (const auto& [words, name] : std::vector<std::pair<writer, std::string>>{
           {{"samples"}, "out/workloads/tasks.csv"}, {{"new-policy", "mine", "-o"}, "out/policy.cpp"}}) {
    EXPECT_EQ(write(words, file).status, 0);
    EXPECT_EQ(write(words, file).status, 0);
    const std::string original = read_file(folder.path(name)).text;
    const std::string edited = folder.write(name, "my work");
    EXPECT_THAT(write(words, file).err, HasSubstr("--force"));
    EXPECT_EQ(read_file(edited).text, "my work");
    EXPECT_EQ(write(words, file, "--force").status, 0);
    EXPECT_EQ(read_file(edited).text, original);
  }
}

TEST_F(an_output, is_quoted_in_hints) {
  const std::string trace = folder.write("it's a trace.json", R"({"traceEvents": []})");
  const std::string quoted = "'" + folder.path(R"(it'\''s a trace.json')");
  EXPECT_THAT(dovetail({"simulate", trace}).err, HasSubstr("dovetail import " + quoted));
  EXPECT_THAT(dovetail({"explain", trace}).err, HasSubstr("dovetail inspect " + quoted));
  EXPECT_THAT(write({"calibrate", "-o"}, folder.path("my card")).out,
              HasSubstr("--machine '" + folder.path("my card'")));
}

}  // namespace
}  // namespace dovetail::test
