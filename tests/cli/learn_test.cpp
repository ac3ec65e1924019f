#include "experiments/lessons/lesson.hpp"
#include "tests/support/command_line.hpp"
#include "tests/support/gpu_test.hpp"

namespace dovetail::test {
namespace {

/// Worked out by hand, as each lesson's text does.
struct known_lesson {
  std::string name;
  double before_us;
  double after_us;
  std::string solution;
};

const std::vector<known_lesson>& known_lessons() {
  static const std::vector<known_lesson> all{{"overlap", 12'000, 6'000, "streams=3"},
                                             {"pinned-memory", 6'000, 12'000, "pin=counts"},
                                             {"issue-order", 12'000, 8'000, "streams=6,issue=breadth"},
                                             {"out-of-order", 24'000, 18'000, "streams=2,policy=priority"},
                                             {"tiles", 12'000, 6'150, "tiles=4"},
                                             {"task-order", 14'000, 9'000, "order=DBCA"},
                                             {"both-directions", 8'000, 6'000, "readback=after"},
                                             {"hidden-syncs", 4'000, 8'000, "remove=cudaFree"},
                                             {"cpu-offload", 4'250, 8'000, "cpu=0.3"},
                                             {"merging", 965.1, 27.9, "jobs=4"},
                                             {"layers", 73'000, 57'000, "slots=10,keep=spread"},
                                             {"shared-switch", 26'000, 19'000, "cards=0+2"},
                                             {"graphs", 203, 130, "kernels=10"},
                                             {"priorities", 15'000, 9'000, "waves=4,stream=urgent"}};
  return all;
}

TEST(learn, gives_the_times_and_solutions_that_its_texts_argue_for) {
  ASSERT_EQ(dovetail({"learn", "--json"}).json()["lessons"].size(), known_lessons().size());
  for (std::size_t at = 0; at < known_lessons().size(); ++at) {
    const known_lesson& known = known_lessons()[at];
    SCOPED_TRACE(known.name);
    const auto times = dovetail({"learn", known.name, "--json"}).json();
    EXPECT_NEAR(times["before_us"], known.before_us, 0.05);
    EXPECT_NEAR(times["after_us"], known.after_us, 0.05);
    EXPECT_THAT(dovetail({"learn", std::to_string(at + 1)}).out,
                AllOf(HasSubstr("WHY. "), HasSubstr("inline void")));

    const experiments::lesson& taught = experiments::course()[at];
    EXPECT_EQ(taught.exercise.spell(experiments::answer_checker(taught).solution()), known.solution);
    EXPECT_EQ(dovetail({"learn", known.name, "--answer", known.solution}).status, 0);
    EXPECT_EQ(
        dovetail({"learn", known.name, "--answer", taught.exercise.spell(taught.exercise.start())}).status,
        1);
  }
}

TEST(learn, spreading_the_layers_that_stay_hides_the_same_fetches) {
  const auto makespan_us = [](const char* setting) {
    return dovetail({"learn", "layers", "--set", setting, "--json"}).json()["makespan_us"];
  };
  EXPECT_EQ(makespan_us("keep=spread"), 49'000);
  EXPECT_EQ(makespan_us("keep=recent,slots=12"), 49'000);
  EXPECT_EQ(makespan_us("keep=recent,slots=11"), 73'000);
  for (const char* setting : {"keep=first", "keep=spread"}) {
    EXPECT_THAT(dovetail({"learn", "layers", "--set", setting}).out,
                HasSubstr("6 buffers were fetched again, in 12 fetches with 228.9 MiB and 24000.0 us"));
  }
  EXPECT_THAT(dovetail({"learn", "layers", "--answer", "slots=12,keep=first"}).out,
              HasSubstr("61 ms is the best time, but fewer slots reach it"));
}

TEST(learn, scales_the_layers_and_their_memory_to_the_card) {
  const auto runs =
      dovetail({"learn", "layers", "--gpu", "--repeats", "1", "--json"}, fake_gpu()).json()["gpu"]["runs"];
  EXPECT_NEAR(runs[0]["predicted_us"], 73'000, 2'000);
  EXPECT_NEAR(runs[1]["predicted_us"], 57'000, 2'000);
}

TEST(learn, waits_for_a_reader_and_lets_them_try_again) {
  std::istringstream in("soon\n11\n\n\n\n9\n8\nstreams = 3\nnever read\n");
  std::ostringstream out;
  EXPECT_EQ(cli::run_command_line({"learn", "1"}, {.out = &out, .err = &out, .in = &in}), 0);
  const std::string said = out.str();
  std::size_t at = 0;
  for (const char* next :
       {"Your guess", "soon", "Your guess", "Not quite: it takes 6 ms", "WHY.",
        "streams is a whole number from 1 to 8", "fewer streams", "Right: 19 ms", "Next: dovetail learn 2"}) {
    at = said.find(next, at);
    ASSERT_NE(at, std::string::npos) << next << " in\n" << said;
  }
  EXPECT_FALSE(said.substr(0, said.find("Your guess")).find("6000") != std::string::npos);
}

TEST(learn, takes_guesses_and_settings_as_options) {
  EXPECT_EQ(dovetail({"learn", "1", "--guess", "6.5ms", "--json"}).json()["guessed_right"], true);
  EXPECT_EQ(dovetail({"learn", "1", "--guess", "7ms", "--json"}).json()["guessed_right"], false);
  EXPECT_EQ(dovetail({"learn", "tiles", "--set", "Tiles=8, kernel=8 ms", "--json"}).json()["makespan_us"],
            9'350);
  EXPECT_EQ(dovetail({"learn", "6", "--answer", "dbca", "--json"}).json()["correct"], true);
}

TEST(learn, takes_a_guess_that_is_exactly_a_tenth_off) {
  for (const auto& [guess, is_right] :
       {std::pair("6.6", true), {"5,4", true}, {"6.6001", false}, {"5399.9us", false}})
    EXPECT_EQ(dovetail({"learn", "1", "--guess", guess, "--json"}).json()["guessed_right"], is_right)
        << guess;
}

TEST(learn, sets_a_setting_against_the_best_one_for_the_same_work) {
  EXPECT_THAT(dovetail({"learn", "7", "--set", "readback=after"}).out,
              AllOf(HasSubstr("This takes 8 ms. With readback=together it would take 6 ms."),
                    Not(HasSubstr("bound"))));
  EXPECT_THAT(dovetail({"learn", "9", "--set", "cpu=0.2"}).out,
              HasSubstr(R"(no other setting of "cpu" is faster)"));
}

TEST(learn, reads_answers_as_people_write_them) {
  for (const auto& [name, answer] : {std::pair("9", "30%"),
                                     {"9", ".3"},
                                     {"9", "cpu = 0.30"},
                                     {"6", "D, B, C, A"},
                                     {"3", "streams=6 issue=breadth"},
                                     {"1", "3.0"}})
    EXPECT_EQ(dovetail({"learn", name, "--answer", answer}).status, 0) << answer;
  for (const char* answer : {"2.5", "3 4", "9", "", "=", "streams="})
    EXPECT_EQ(dovetail({"learn", "1", "--answer", answer}).status, 2) << answer;
  EXPECT_NEAR(dovetail({"learn", "5", "--set", "tiles=13", "--json"}).json()["makespan_us"],
              4'000 + 8'000 / 13.0 + 12 * 50, 0.1);
  EXPECT_EQ(dovetail({"learn", "1", "--guess", "6", "--json"}).json()["guessed_right"], true);
  EXPECT_THAT(dovetail({"learn", "6", "--answer", "DBCA"}).out,
              AllOf(HasSubstr("h2d       Ddd"), HasSubstr("A A  B B  C C  D D")));
}

TEST(learn, names_what_is_wrong_with_a_request) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"learn", "15"}, "the lesson's number"},
      {{"learn", "tile"}, R"(did you mean "tiles")"},
      {{"learn", "1", "--set", "stream=2"}, R"(--set: unknown knob "stream")"},
      {{"learn", "3", "--answer", "6"}, "expected the form streams=1,issue=depth"},
      {{"learn", "--answer", "6"}, "requires lesson"},
      {{"learn", "1", "--machine", "h200"}, "--machine needs --gpu"}};
  for (const auto& [arguments, cause] : cases) {
    const outcome result = dovetail(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  const outcome without = dovetail({"learn", "1", "--gpu"});
  EXPECT_EQ(without.status, 3);
  EXPECT_EQ(without.out, "");
}

void expect_each_lesson_to_hold_on(const testbed_opener& gpu) {
  for (const known_lesson& known : known_lessons()) {
    const outcome result = dovetail({"learn", known.name, "--gpu", "--repeats", "3", "--json"}, gpu);
    ASSERT_EQ(result.status, 0) << known.name << ": " << result.err;
    const auto runs = result.json()["gpu"]["runs"];
    EXPECT_EQ(runs[0]["verified"], true) << known.name;
    EXPECT_EQ(runs[1]["verified"], true) << known.name;
    EXPECT_EQ(runs[0]["predicted_us"] < runs[1]["predicted_us"], known.before_us < known.after_us)
        << known.name;
  }
}

TEST(learn, points_the_same_way_on_a_calibrated_machine) {
  expect_each_lesson_to_hold_on(fake_gpu());
  EXPECT_EQ(dovetail({"learn", "1", "--gpu", "--repeats", "1"}, fake_gpu("a wrong byte")).status, 1);
}

TEST_F(on_gpu, every_lesson_runs_and_verifies) { expect_each_lesson_to_hold_on(experiments::open_gpus); }

}  // namespace
}  // namespace dovetail::test
