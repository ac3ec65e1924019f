// Every command, with its options and its help.

#include "cli/command_builder.hpp"
#include "cli/commands.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"
#include "experiments/papers/papers.hpp"

namespace dovetail::cli {
namespace {

void read_shard(const std::string& text, sweep_options& wanted) {
  const std::vector<std::string_view> parts = detail::split(text, '/');
  if (parts.size() != 2)
    throw detail::value_error(fmt::format("expected I/N, such as 3/8, not {}", detail::quote(text)));
  const std::int64_t shards = detail::parse_integer(parts[1], 1, 1'000'000);
  wanted.shard = static_cast<std::size_t>(detail::parse_integer(parts[0], 0, shards) % shards);
  wanted.shards = static_cast<std::size_t>(shards);
}

void declare_runs(const command_list& command, settings& given) {
  command("demo", demo_command, "Rank the policies on a sample, and compare a prediction with a GPU",
          "demo --trace demo.trace.json")
      .saves("the run")
      .traces()
      .explains();
  command("simulate", simulate_command, "Predict a timeline",
          "simulate tasks.csv --policy reorder --machine ideal")
      .workload()
      .one_policy()
      .saves("the run")
      .traces()
      .explains()
      .parsed("--engine", "NAME", "The simulator's clock: native or simgrid (default native)",
              [&given](const std::string& text) {
                given.engine = static_cast<engine_choice>(detail::choose("engine", text, engine_names));
              })
      .number("--samples", given.samples, 2, 1'000'000,
              "Also predict N runs with the machine's noise, and give their interval");
  command("run", run_command, "Predict, then run on the GPU, verify the outputs and compare",
          "run tasks.csv --policy reorder --machine mine.json -o run.json")
      .workload()
      .one_policy()
      .saves("the run, with its prediction")
      .traces()
      .explains()
      .gpus()
      .measures();
  command("rank", rank_command, "Every policy side by side, with the lower bound",
          "rank tasks.csv --policy in-order:streams=8")
      .workload()
      .saves("the winner's run")
      .traces()
      .measures()
      .flag("--gpu", given.gpu, "Measure them too, interleaved")
      .gpus()
      .text("--by", given.rank_by, "FIGURE",
            "Such as latency_p99_us, or CLASS.latency_p99_us (default missed_deadlines if there are "
            "deadlines, or "
            "else makespan_us)")
      .text("--policy", given.policies, spec_type, "Rank this variant too; may be repeated")
      .timeout(given.plugin_timeout, "a plug-in to load, and for each of its policies");
  command("compare", compare_command, "Two saved runs, command by command",
          "compare predicted.json measured.json")
      .input("runs", "A and B; or one GPU run, to compare with its own prediction")
      .takes(1, 2)
      .flag("--all", given.all, "List every command, however many there are")
      .traces()
      .parsed("--tolerance", "TIME",
              "How far apart a command's times may be before the runs part ways (default 1% of B)",
              [&given](const std::string& text) { given.tolerance = detail::parse_time(text); });
  command("explain", explain_command, "Why a saved run took as long as it did", "explain run.json --all")
      .reports()
      .explains()
      .input("run", "A saved run");
}

void declare_checks_of_the_model(const command_list& command, settings& given) {
  command("reproduce", reproduce_command, "A paper's figures beside the model's and a GPU's",
          "reproduce raju --gpu --machine mine.json")
      .text("name", given.name, "NAME", fmt::to_string(fmt::join(paper_names, ", ")))
      .required()
      .flag("--gpu", given.gpu, "Measure them too")
      .machine()
      .measures()
      .reports();
  command("calibrate", calibrate_command, "Measure this GPU and fit a machine", "calibrate -o mine.json")
      .saves("the machine")
      .gpus()
      .reports()
      ->get_option("--output")
      ->required();

  validation_options& wanted = given.validating;
  command("validate", validate_command, "The model against the GPU, on freshly drawn workloads",
          "validate --machine mine.json --seed 7 -o validation.json")
      .machine()
      .reports()
      .gpus()
      .saves("the workloads and all that was measured")
      .repeats(wanted.measuring)
      .number("--count", wanted.count, 1, 100'000, "Workloads in each class")
      .parsed("--class", "NAME,...", fmt::format("Only some of {}", fmt::join(class_names, ", ")),
              [&wanted](const std::string& text) {
                for (const std::string_view name : detail::split(text, ','))
                  wanted.classes.emplace_back(detail::trim(name));
              })
      .text("--worst", given.folder, "FOLDER", "Save the worst cases here (default worst-cases)")
      .text("--recorded", given.inputs, "FILE", "Predict a saved validation again, without a GPU")
      .takes(1, 1)
      ->get_option("--recorded")
      ->excludes("--seed", "--count", "--repeats", "--attempts", "--gpus");
}

void declare_learn(const command_list& command, settings& given) {
  lesson_settings& wanted = given.learning;
  auto learn =
      command("learn", learn_command, "Fourteen short lessons on overlap, which need no GPU", "learn 1");
  learn.text("lesson", given.name, "NUMBER|NAME", "Leave it out for the list")
      .parsed("--guess", "TIME", "Your prediction, such as 8ms; in a terminal, the lesson asks",
              [&wanted](const std::string& text) { wanted.guess = parse_guess(text); })
      .text("--set", wanted.knobs, "KNOB=VALUE,...", "Show the lesson's timeline with these settings")
      .text("--answer", wanted.answer, "KNOB=VALUE,...", "Check an answer to its exercise")
      .flag("--gpu", given.gpu, "Run its timelines on the GPU too")
      .machine()
      .measures()
      .reports();
  for (const char* option : {"--guess", "--set", "--answer", "--gpu"})
    learn->get_option(option)->needs("lesson")->excludes("--report");
  learn->get_option("--answer")->excludes("--guess", "--set", "--gpu");
  learn->get_option("--set")->excludes("--guess");
}

void declare_experiments(const command_list& command, settings& given) {
  sweep_options& wanted = given.sweeping;
  command("sweep", sweep_command, "Workloads x machines x policies x seeds, to CSV and plots",
          "sweep streams.json --shard 3/8")
      .input("spec", "A JSON file of workloads, machines, policies and seeds")
      .text("-o,--output", given.folder, "FOLDER", "For the results (default the spec's name with -results)")
      .reports()
      .parsed("--shard", "I/N", "Run only this part of N, counted from 0 or from 1",
              [&wanted](const std::string& text) { read_shard(text, wanted); })
      .number("--jobs", wanted.jobs, 1, 512, "Cases at a time (default one on each core)")
      .flag("--retry", wanted.retry, "Run the cases again that failed, crashed or hung")
      .flag("--merge", given.merge, "Run nothing, and write the tables and plots from the shards' journals")
      ->get_option("--merge")
      ->excludes("--shard", "--retry", "--jobs");
  command("generate", generate_command,
          "Write a seeded workload or a DOT graph as JSON, or list the generators",
          "generate layered:width=8 --seed 3 -o graph.json")
      .text("generator", given.name, "NAME[:key=value,...]|FILE", "Leave it out for the list")
      .rates()
      .machine()
      .saves("it, and do not print it");
}

void declare_policy_tools(const command_list& command, settings& given) {
  command("policies", policies_command, "List the policies and their parameters", "policies");
  command("new-policy", new_policy_command, "Start a plug-in: a policy in a CMake project of its own",
          "new-policy longest-kernel")
      .text("name", given.name, "NAME", "Letters, digits, - and _")
      .required()
      .text("-o,--output", given.folder, "FOLDER", "Write it here (default NAME)")
      .flag("--python", given.in_python, "Write it in Python, as one file")
      .replaces();
  command("check-policy", check_policy_command, "Hold a policy to the contract, on random workloads",
          "check-policy mine --plugin mine/build/mine.so")
      .text("policy", given.policies, spec_type, "See `dovetail policies`")
      .required()
      .takes(1, 1)
      .seed()
      .reports()
      .number("--count", given.checking.count, 1, 10'000'000, "Workloads")
      .timeout(given.checking.timeout, "one workload")
      .text("-o,--output", given.folder, "FOLDER",
            "Save a failure's workload and machine here (default policy-failures)");

  duel_rules& rules = given.duelling;
  command("duel", duel_command, "Find the small workload on which A loses to B by most",
          "duel in-order reorder --with none --gpu")
      .text("policies", given.policies, spec_type, "A, which is to lose, and B")
      .required()
      .takes(2, 2)
      .flag("--gpu", given.gpu, "Confirm it on the GPU, interleaved")
      .machine()
      .devices()
      .gpus()
      .saves("the workload")
      .traces()
      .measures()
      .number("--tasks", rules.most_tasks, 1, 64, "The most tasks")
      .number("--tries", rules.tries, 1, 100'000'000, "Workloads to try")
      .timeout(rules.timeout, "one workload")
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

void declare_setup(const command_list& command, settings& given) {
  command("samples", samples_command, "Write sample workloads, machines, traces and sweeps to a folder",
          "samples")
      .replaces()
      .text("folder", given.folder, "FOLDER",
            "A file there that differs stays, unless --force (default samples)");
  command("doctor", doctor_command, "What this installation has, what it lacks, and how to get that",
          "doctor --json");
  command("completion", completion_command, "Print the script that completes commands in a shell",
          "completion bash > ~/.local/share/bash-completion/completions/dovetail")
      .text("shell", given.name, fmt::to_string(fmt::join(shell_names, "|")),
            "The script's first lines say how to load it")
      .required();
}

}  // namespace

gpu_list parse_gpu_list(std::string_view text) {
  const std::vector<std::string_view> halves = detail::split(text, '/');
  gpu_list list{.cards = {}};
  for (const std::string_view each : detail::split(halves.front(), ',')) {
    const auto index = static_cast<int>(detail::parse_integer(each, 0, 4'095));
    if (std::ranges::count(list.cards, index) > 0)
      throw detail::value_error(fmt::format("it names card {0} twice; {0}/2 cuts it into two parts", index));
    list.cards.push_back(index);
  }
  if (halves.size() > 2 || (halves.size() == 2 && text.find(',') != std::string_view::npos))
    throw detail::value_error("expected whole cards, such as 0,1, or the parts of one card, such as 0/2");
  if (halves.size() == 2)
    list.parts = static_cast<unsigned>(detail::parse_integer(halves[1], 1, max_devices));
  if (list.size() > max_devices)
    throw detail::value_error(fmt::format("more than {} cards, which is the limit", max_devices));
  return list;
}

void declare_commands(const command_list& command, settings& given) {
  for (const auto declare : {declare_runs, declare_checks_of_the_model, declare_trace_commands, declare_learn,
                             declare_experiments, declare_policy_tools, declare_setup})
    declare(command, given);
}

}  // namespace dovetail::cli
