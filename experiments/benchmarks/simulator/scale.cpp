#include <array>

#include <fmt/format.h>

#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/scheduler/registry.hpp"
#include "experiments/benchmarks/simulator/command_growth.hpp"
#include "experiments/benchmarks/simulator/parts.hpp"

namespace dovetail::experiments {
namespace {

/// A kind of workload in which a plain implementation would compare each task with all others.
struct workload_shape {
  std::string_view name;
  std::string (*keys_of)(std::size_t task);
  bool is_reversed = false;  ///< Each task stands before those that it waits for.
};

/// Only a few of these fit into a GPU's memory together, and each waits in mid-chain for the one before.
std::string event_chain(std::size_t task) {
  return fmt::format(
      R"("memory": "10 GB", "commands": [{{"h2d": "1 MiB"}}, {{"kernel": "10 us", "id": "e{}", "after": [{}]}}])",
      task, task > 0 ? fmt::format(R"("e{}")", task - 1) : "");
}

std::string default_among_streams(std::size_t task) {
  return fmt::format(R"("stream": {}, "kernel": "100 us")",
                     task % 2 == 0 ? R"("default")" : fmt::to_string(task % max_stream));
}

std::string device_sync(std::size_t task) {
  return fmt::format(R"("stream": {}, "commands": [{{"kernel": "10 us"}}, {{"sync": "device"}}])",
                     task % max_stream);
}

std::string mergeable_chain(std::size_t task) {
  return fmt::format(R"("kernel": "5 us", "share": 0.01, "mergeable": true, "after": [{}])",
                     task > 1 ? fmt::format(R"("t{}")", task - 2) : "");
}

std::string arriving_in_pairs(std::size_t task) {
  return fmt::format(
      R"("arrival": "{} us", "h2d": "{} MiB", "kernel": "{} us", "d2h": "{} MiB", "divisible": true)",
      task / 2 * 20, 1 + task % 7, 100 + task % 5 * 90, 1 + task % 3);
}

constexpr auto workload_shapes = std::to_array<workload_shape>({{"events", event_chain},
                                                                {"events-reversed", event_chain, true},
                                                                {"default-stream", default_among_streams},
                                                                {"device-syncs", device_sync},
                                                                {"merge-chain", mergeable_chain},
                                                                {"arriving", arriving_in_pairs}});

std::string workload_of(const workload_shape& shape, std::size_t tasks) {
  std::vector<std::string> entries;
  for (std::size_t at = 0; at < tasks; ++at) {
    const std::size_t task = shape.is_reversed ? tasks - 1 - at : at;
    entries.push_back(fmt::format(R"({{"name": "t{}", {}}})", task, shape.keys_of(task)));
  }
  return fmt::format(R"({{"tasks": [{}]}})", fmt::join(entries, ",\n"));
}

}  // namespace

void benchmark_scale(std::size_t tasks, std::size_t repeats) {
  const scratch_file tenth("tenth.csv", task_table(tasks / 10));
  const scratch_file whole("whole.csv", task_table(tasks));
  table results({"machine", "policy", "a tenth, s", "all, s", "growth", "peak MiB"}, 2);
  for (const std::string& target : {std::string("ideal"), std::string(default_machine)}) {
    for (const char* policy : {"in-order", "priority"}) {
      const growth found = measure_growth(tenth, whole, target, policy, repeats);
      results.add({target, policy, fmt::format("{:.3f}", found.small.seconds),
                   fmt::format("{:.3f}", found.large.seconds), fmt::format("{:.1f}", found.of_time()),
                   fmt::format("{:.0f}", found.large.peak_mebibytes)});
    }
  }
  fmt::print("`dovetail simulate FILE --json` on a table of {} tasks: CPU time, medians of {} rounds\n\n{}",
             tasks, repeats, results.text());
}

void benchmark_shapes(std::size_t tasks, std::size_t repeats) {
  const policy_registry policies = built_in_policies();
  table results({"shape", "policy", "a tenth, s", "all, s", "growth of time", "of memory"}, 2);
  for (const workload_shape& shape : workload_shapes) {
    const scratch_file tenth("tenth.json", workload_of(shape, tasks / 10));
    const scratch_file whole("whole.json", workload_of(shape, tasks));
    for (const policy_info& policy : policies.all()) {
      const growth found = measure_growth(tenth, whole, default_machine, policy.name, repeats);
      results.add({std::string(shape.name), policy.name, fmt::format("{:.3f}", found.small.seconds),
                   fmt::format("{:.3f}", found.large.seconds), fmt::format("{:.1f}", found.of_time()),
                   fmt::format("{:.1f}", found.of_memory())});
    }
  }
  fmt::print(
      "`dovetail simulate FILE --json` on {} tasks and a tenth of them: CPU time, medians of {} rounds\n\n{}",
      tasks, repeats, results.text());
}

}  // namespace dovetail::experiments
