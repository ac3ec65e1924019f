#include <iostream>
#include <iterator>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "dovetail/model/internal/seeded_random.hpp"
#include "experiments/benchmarks/simulator/parts.hpp"

std::string dovetail::experiments::task_table(std::size_t tasks) {
  detail::seeded_random random(0);
  std::string text = "name,h2d,kernel,d2h\n";
  for (std::size_t id = 0; id < tasks; ++id) {
    const std::array cells{random.between(500, 2'000), random.between(50, 200), random.between(500, 2'000)};
    fmt::format_to(std::back_inserter(text), "t{},{} kB,{} us,{} kB\n", id, cells[0], cells[1], cells[2]);
  }
  return text;
}

int main(int argc, char** argv) try {
  using namespace dovetail::experiments;
  CLI::App app("The simulator's speed and size, and the search that runs on it. Needs no GPU.");
  app.require_subcommand(1);
  const auto add = [&](const std::string& name, const std::string& summary, auto benchmark, std::size_t tasks,
                       std::size_t repeats) {
    CLI::App* part = app.add_subcommand(name, summary);
    const CLI::Option* size =
        part->add_option("--tasks")->check(CLI::Range(10, 2'000'000))->default_val(tasks);
    const CLI::Option* count =
        part->add_option("--repeats")->check(CLI::Range(1, 1'000))->default_val(repeats);
    part->callback([=] { benchmark(size->as<std::size_t>(), count->as<std::size_t>()); });
  };
  add("speed", "The native engine against SimGrid and a bare loop", benchmark_speed, 10'000, 51);
  add("scale", "Peak memory and time of `dovetail simulate`", benchmark_scale, 1'000'000, 3);
  add("shapes", "How those grow on awkward workloads, under every policy", benchmark_shapes, 20'000, 3);
  std::size_t tasks_counted = 10'000;
  app.add_subcommand("instructions", "Those of `dovetail simulate` for each command; needs valgrind")
      ->callback([&] { benchmark_instructions(tasks_counted); })
      ->add_option("--tasks", tasks_counted)
      ->check(CLI::Range(10, 600'000));
  std::string rival;
  app.add_subcommand("evaluations", "The schedules that auto evaluates in a second, against another build")
      ->callback([&] { benchmark_evaluations(rival, 5); })
      ->add_option("dovetail", rival, "The other build's program")
      ->required();
  const auto add_seeded = [&](const std::string& name, const std::string& summary, auto benchmark,
                              std::size_t usual) {
    CLI::App* part = app.add_subcommand(name, summary);
    const CLI::Option* count =
        part->add_option("--count")->check(CLI::Range(1, 1'000'000))->default_val(usual);
    const CLI::Option* seed = part->add_option("--seed")->check(CLI::NonNegativeNumber)->default_val(0);
    part->callback([=] { benchmark(count->as<std::size_t>(), seed->as<std::uint64_t>()); });
  };
  add_seeded("flow-shops", "auto against the optimum, on this many tables of each size", benchmark_flow_shops,
             30);
  add_seeded("orders", "auto against every order, on this many batches", benchmark_orders, 200);
  add_seeded("budget", "auto's planning time, for this many tasks", benchmark_budget, 10'000);
  CLI11_PARSE(app, argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
