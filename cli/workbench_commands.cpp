#include "cli/command_builder.hpp"
#include "cli/commands.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::cli {
namespace {

void declare_check_policy(command_builder check, settings& given) {
  check->add_option("policy", given.policies, "See `dovetail policies`")
      ->required()
      ->expected(1)
      ->type_name("NAME[:key=value,...]");
  check.seed()
      .reports()
      .number("--count", given.checking.count, 1, 10'000'000, "Workloads")
      .parsed("--timeout", "TIME", "For one workload (default 10s)", [&given](const std::string& text) {
        given.checking.timeout = detail::parse_time(text);
        if (given.checking.timeout == duration{}) throw detail::value_error("it must be above 0");
      });
  check
      ->add_option("-o,--output", given.folder,
                   "Save a failure's workload and machine here (default policy-failures)")
      ->type_name("FOLDER");
}

void declare_duel(command_builder duel, settings& given) {
  duel_rules& rules = given.duelling;
  duel->add_option("policies", given.policies, "A, which is to lose, and B")
      ->required()
      ->expected(2)
      ->type_name("NAME[:key=value,...]");
  duel->add_flag("--gpu", given.gpu, "Confirm it on the GPU, interleaved");
  duel.machine()
      .saves("the workload")
      .traces()
      .measures()
      .number("--tasks", rules.most_tasks, 1, 64, "The most tasks")
      .number("--tries", rules.tries, 1, 100'000'000, "Workloads to try")
      .parsed("--with", "NAME,...",
              fmt::format("What tasks may have: none, or some of {} (default all)",
                          fmt::join(task_trait_names, ", ")),
              [&rules](const std::string& text) {
                rules.traits.reset();
                if (text == "none") return;
                for (const std::string_view name : detail::split(text, ','))
                  rules.traits.set(detail::choose("trait", name, task_trait_names));
              });
}

void read_shard(const std::string& text, sweep_options& wanted) {
  const std::vector<std::string_view> parts = detail::split(text, '/');
  if (parts.size() != 2)
    throw detail::value_error(fmt::format("expected I/N, such as 3/8, not {}", detail::quote(text)));
  const std::int64_t shards = detail::parse_integer(parts[1], 1, 1'000'000);
  wanted.shard = static_cast<std::size_t>(detail::parse_integer(parts[0], 0, shards) % shards);
  wanted.shards = static_cast<std::size_t>(shards);
}

void declare_sweep(command_builder sweep, settings& given) {
  sweep_options& wanted = given.sweeping;
  sweep->add_option("spec", given.inputs, "A JSON file of workloads, machines, policies and seeds")
      ->required()
      ->expected(1)
      ->type_name("FILE");
  sweep->add_option("-o,--output", given.folder, "For the results (default the spec's name with -results)")
      ->type_name("FOLDER");
  sweep.reports()
      .parsed("--shard", "I/N", "Run only this part of N, counted from 0 or from 1",
              [&wanted](const std::string& text) { read_shard(text, wanted); })
      .parsed("--jobs", "N", "Cases at a time (default one on each core)",
              [&wanted](const std::string& text) {
                wanted.jobs = static_cast<std::size_t>(detail::parse_integer(text, 1, 512));
              });
  sweep->add_flag("--retry", wanted.retry, "Run the cases again that failed, crashed or hung");
  sweep
      ->add_flag("--merge", given.merge,
                 "Run nothing, and write the tables and plots from the shards' journals")
      ->excludes("--shard", "--retry", "--jobs");
}

void declare_learn(command_builder learn, settings& given) {
  lesson_settings& wanted = given.learning;
  CLI::Option* name =
      learn->add_option("lesson", given.name, "Leave it out for the list")->type_name("NUMBER|NAME");
  learn.parsed("--guess", "TIME", "Your prediction, such as 8ms; in a terminal, the lesson asks",
               [&wanted](const std::string& text) { wanted.guess = parse_guess(text); });
  learn->add_option("--set", wanted.knobs, "Show the lesson's timeline with these settings")
      ->type_name("KNOB=VALUE,...");
  learn->add_option("--answer", wanted.answer, "Check an answer to its exercise")
      ->type_name("KNOB=VALUE,...");
  learn->add_flag("--gpu", given.gpu, "Run its timelines on the GPU too");
  learn.machine().measures().reports();
  for (const char* option : {"--guess", "--set", "--answer", "--gpu"})
    learn->get_option(option)->needs(name)->excludes("--report");
  learn->get_option("--answer")->excludes("--guess", "--set", "--gpu");
  learn->get_option("--set")->excludes("--guess");
}

}  // namespace

void declare_workbench(const command_list& command, settings& given) {
  declare_learn(command("learn", learn_command, "Ten short lessons on overlap, which need no GPU", "learn 1"),
                given);
  declare_sweep(command("sweep", sweep_command, "Workloads x machines x policies x seeds, to CSV and plots",
                        "sweep streams.json --shard 3/8"),
                given);

  auto generate = command("generate", generate_command,
                          "Write a seeded workload or a DOT graph as JSON, or list the generators",
                          "generate layered:width=8 --seed 3 -o graph.json");
  generate->add_option("generator", given.name, "Leave it out for the list")
      ->type_name("NAME[:key=value,...]|FILE");
  generate.rates().machine().saves("it, and do not print it");

  command("policies", policies_command, "List the policies and their parameters", "policies");

  auto create =
      command("new-policy", new_policy_command, "Start a plug-in: a policy in a CMake project of its own",
              "new-policy longest-kernel");
  create->add_option("name", given.name, "Letters, digits, - and _")->required()->type_name("NAME");
  create->add_option("-o,--output", given.folder, "Write it here (default NAME)")->type_name("FOLDER");
  create.replaces();

  declare_check_policy(
      command("check-policy", check_policy_command, "Hold a policy to the contract, on random workloads",
              "check-policy mine --plugin mine/build/mine.so"),
      given);
  declare_duel(command("duel", duel_command, "Find the small workload on which A loses to B by most",
                       "duel in-order reorder --with none --gpu"),
               given);
}

}  // namespace dovetail::cli
