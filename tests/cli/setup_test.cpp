#include <filesystem>
#include <sstream>

#include "cli/setup/this_build.hpp"
#include "dovetail/model/internal/text.hpp"
#include "tests/support/command_line.hpp"

namespace dovetail::test {
namespace {

/// The candidates for the last word, without their descriptions.
std::vector<std::string> completions_of(std::string_view line) {
  std::vector<std::string> arguments{"__complete"};
  for (const std::string_view word : detail::split(line, ' ')) arguments.emplace_back(word);
  std::istringstream answer(dovetail(arguments).out);
  std::vector<std::string> names;
  for (std::string each; std::getline(answer, each);) names.push_back(each.substr(0, each.find('\t')));
  return names;
}

testbed_opener card_named(const std::string& name) {
  struct named_card final : experiments::testbed {
    explicit named_card(std::string given) : name(std::move(given)) {}
    [[nodiscard]] experiments::gpu_identity identity() const override { return {.name = name}; }
    std::unique_ptr<experiments::program> load(schedule /*planned*/, machine /*target*/) override {
      return {};
    }
    std::string name;
  };
  return [=](std::uint64_t, const gpu_list&) { return std::make_unique<named_card>(name); };
}

TEST(setup_completion, offers_commands_options_and_values) {
  const std::vector<std::pair<std::string_view, std::vector<std::string>>> cases{
      {"sim", {"simulate"}},
      {"help sim", {"simulate"}},
      {"--v", {"--version"}},
      {"simulate --mach", {"--machine"}},
      {"simulate --machine ide", {"ideal", "ideal-one-queue"}},
      {"simulate --machine=gtx2", {"--machine=gtx280"}},
      {"simulate --machine ./", {":files"}},
      {"simulate --json ", {":files"}},
      {"simulate --policy serial ", {":files"}},
      {"simulate gen:chol", {"gen:cholesky"}},
      {"simulate w.json --policy reo", {"reorder"}},
      {"simulate w.json --policy in-order:streams=2,i", {"in-order:streams=2,issue="}},
      {"simulate w.json --engine ", {"native", "simgrid"}},
      {"simulate w.json --seed ", {}},
      {"sweep s.json -o ", {":folders"}},
      {"duel serial spl", {"split"}},
      {"duel a b --with after,dea", {"after,deadline"}},
      {"reproduce ra", {"raju"}},
      {"completion ", {"bash", "zsh", "fish"}},
      {"nonsense ", {}}};
  for (const auto& [line, wanted] : cases) EXPECT_EQ(completions_of(line), wanted) << line;
  EXPECT_EQ(completions_of("learn ").size(), 14U);
  EXPECT_THAT(completions_of("simulate w.json "), ::testing::Contains("--policy"));
}

TEST(setup_help, gives_every_command_an_example_with_options_that_it_has) {
  const std::vector<std::string> commands = completions_of("");
  ASSERT_GT(commands.size(), 20U);
  for (const std::string& command : commands) {
    const std::string help = dovetail({"help", command}).out;
    const std::size_t example = help.find("Example:\n  dovetail " + command);
    ASSERT_NE(example, std::string::npos) << command;
    const std::vector<std::string> options = completions_of(command + " --");
    std::istringstream words(help.substr(example));
    for (std::string word; words >> word;) {
      if (!word.starts_with("--")) continue;
      EXPECT_THAT(options, ::testing::Contains(word)) << command;
    }
  }
  EXPECT_THAT(dovetail({"help"}).out, HasSubstr("Examples:\n  dovetail demo"));
}

TEST(setup_version, says_what_it_was_built_with) {
  const outcome result = dovetail({"--version"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, AllOf(::testing::ContainsRegex("^dovetail [0-9.]+\n"),
                                HasSubstr(std::string(cli::this_build().compiler)), HasSubstr("CUDA")));
}

TEST(setup_samples, leave_the_users_changes_alone) {
  const scratch_folder folder;
  const std::string place = folder.path("my samples");
  EXPECT_THAT(dovetail({"samples", place}).out, HasSubstr("rank '" + place + "/workloads/tasks.csv'"));
  const std::string changed = folder.write("my samples/workloads/tasks.csv", "mine");
  std::filesystem::remove(place + "/machines/ideal.json");

  const outcome again = dovetail({"samples", place, "--json"});
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.json()["kept"], nlohmann::json::array({changed}));
  EXPECT_THAT(again.err, HasSubstr("tasks.csv differs from the sample"));
  EXPECT_EQ(read_file(changed).text, "mine");
  EXPECT_EQ(read_file(place + "/machines/ideal.json").text,
            read_file("experiments/machines/ideal.json").text);
  EXPECT_EQ(dovetail({"samples", changed}).status, 2);
}

TEST(setup_doctor, passes_without_a_gpu_and_advises_on_all_that_is_missing) {
  const outcome result = dovetail({"doctor", "--json"});
  EXPECT_EQ(result.status, 0);
  const auto checks = result.json()["checks"];
  EXPECT_EQ(checks["gpu"]["found"], false);
  EXPECT_EQ(checks["gpu"]["detail"], "it is unplugged");
  EXPECT_EQ(checks["cuda_build"]["found"], !cli::this_build().cuda.empty());
  EXPECT_EQ(checks["cupti"]["found"], checks["cuda_build"]["found"]);
  for (const auto& check : checks) EXPECT_EQ(check["advice"].is_null(), check["found"]) << check;
}

TEST(setup_doctor, looks_for_a_machine_that_fits_the_card) {
  EXPECT_THAT(dovetail({"doctor"}, card_named("NVIDIA H200")).out,
              HasSubstr("--machine h200 was calibrated"));
  EXPECT_THAT(dovetail({"doctor"}, card_named("Other card")).out,
              AllOf(HasSubstr("calibrated on this Other card"), HasSubstr("dovetail calibrate")));
}

}  // namespace
}  // namespace dovetail::test
