// What the whole `dovetail simulate` command spends on a command, and on a schedule that `auto` tries.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/seeded_random.hpp"
#include "experiments/benchmarks/simulator/command_growth.hpp"
#include "experiments/benchmarks/simulator/parts.hpp"

namespace dovetail::experiments {
namespace {

double instructions_for(const std::string& work, const std::string& target = "ideal") {
  const scratch_file profile("callgrind.out", "");
  run_process({"valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file=" + profile.path(),
               own_dovetail(), "simulate", work, "--machine", target, "--json"});
  constexpr std::string_view label = "\nsummary: ";
  const std::string text = read_file(profile.path()).text;
  return std::stod(text.substr(text.find(label) + label.size()));
}

/// Tasks that copy in, compute and copy out, or that read two buffers at random and update a third.
std::string task_list(std::size_t tasks, std::size_t buffers) {
  detail::seeded_random random(0);
  const auto any = [&] { return fmt::format("b#{}", random.below(buffers)); };
  nlohmann::json file;
  if (buffers > 0) file["buffers"] = {{{"name", "b"}, {"repeat", buffers}, {"size", "1 MB"}}};
  for (std::size_t count = 0; count < tasks; ++count) {
    file["tasks"].push_back(buffers == 0
                                ? nlohmann::json{{"h2d", "1 MB"}, {"kernel", "50 us"}, {"d2h", "1 MB"}}
                                : nlohmann::json{{"kernel", "50 us"},
                                                 {"reads", nlohmann::json::array({any(), any()})},
                                                 {"updates", any()}});
  }
  return file.dump();
}

/// Of one run, with the reading of its file.
double instructions_a_command(std::size_t tasks, std::size_t buffers, const std::string& target) {
  const scratch_file work("work.json", task_list(tasks, buffers));
  const scratch_file summary("summary.json", "");
  run_process({own_dovetail(), "simulate", work.path(), "--machine", target, "--json"}, summary.path());
  return instructions_for(work.path(), target) /
         nlohmann::json::parse(read_file(summary.path()).text).at("commands").get<double>();
}

double evaluations_a_second(const std::string& program, const std::string& work, const std::string& policy) {
  const scratch_file summary("summary.json", "");
  run_process({program, "simulate", work, "--policy", policy, "--json"}, summary.path());
  const auto search = nlohmann::json::parse(read_file(summary.path()).text).at("search");
  return 1e6 * search.at("evaluations").get<double>() / search.at("planning_us").get<double>();
}

}  // namespace

void benchmark_instructions(std::size_t tasks) {
  const scratch_file small("small.csv", task_table(tasks));
  const scratch_file large("large.csv", task_table(3 * tasks));
  table results({"input", "instructions a command"}, 1);
  const auto add = [&](const char* input, const std::string& fewer, const std::string& more) {
    const double added = instructions_for(more) - instructions_for(fewer);
    results.add({input, fmt::format("{:.0f}", added / static_cast<double>(2 * tasks * 3))});
  };
  add("gen:mix", fmt::format("gen:mix:tasks={}", tasks), fmt::format("gen:mix:tasks={}", 3 * tasks));
  add("a CSV table", small.path(), large.path());
  fmt::print("`dovetail simulate --json` under in-order on ideal, from {} to {} tasks\n\n{}", tasks,
             3 * tasks, results.text());

  constexpr std::size_t buffers = 10'000;
  const scratch_file target("machine.json", R"({"base": "ideal", "memory": "5 GB"})");
  const double plain = instructions_a_command(10 * buffers, 0, target.path());
  const double staged = instructions_a_command(10 * buffers, buffers, target.path());
  fmt::print(
      "\n{} tasks from JSON take {:.0f} a command if they are plain, and {:.0f} over {} buffers of which "
      "half fit: {:.2f}x\n",
      10 * buffers, plain, staged, buffers, staged / plain);

  const scratch_file eight(
      "eight.json", R"({"base": "ideal", "memory": "5 GB", "devices": 8, "peer": {"bandwidth": "50 GB/s"},
      "links": [{"devices": [0, 1, 2, 3], "bandwidth": "20 GB/s"}, {"devices": [4, 5, 6, 7], "bandwidth": "20 GB/s"}, {"both": "60 GB/s"}]})");
  fmt::print("On 8 devices behind two switches, they take {:.2f}x and {:.2f}x of that\n",
             instructions_a_command(10 * buffers, 0, eight.path()) / plain,
             instructions_a_command(10 * buffers, buffers, eight.path()) / staged);
}

void benchmark_evaluations(const std::string& rival, std::size_t repeats) {
  table results({"workload", "policy", "the rival", "this build", "ratio"}, 2);
  for (const auto& [work, policy] : {std::pair("gen:mix", "auto:choose=order,"),
                                     {"gen:mix", "auto:"},
                                     {"gen:mix:tasks=64", "auto:choose=order,"},
                                     {"gen:mix:tasks=64", "auto:"},
                                     {"gen:mix:tasks=1000", "auto:"},
                                     {"gen:mix:divisible=yes", "auto:"},
                                     {"gen:layered", "auto:"}}) {
    const std::string spec = std::string(policy) + "budget=1s";
    std::vector<double> theirs;
    std::vector<double> ours;
    while (ours.size() < repeats) {
      theirs.push_back(evaluations_a_second(rival, work, spec));
      ours.push_back(evaluations_a_second(own_dovetail(), work, spec));
    }
    results.add({work, spec, fmt::format("{:.0f}", detail::median(theirs)),
                 fmt::format("{:.0f}", detail::median(ours)),
                 fmt::format("{:.1f}", detail::median(ours) / detail::median(theirs))});
  }
  fmt::print("Schedules evaluated in a second on the default machine, medians of {} rounds\n\n{}", repeats,
             results.text());
}

}  // namespace dovetail::experiments
