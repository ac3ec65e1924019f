
#include <fmt/core.h>

#include "dovetail/scheduler/internal/specs.hpp"
#include "experiments/src/generators/parts.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::int64_t most_generated = 2'000'000;

}  // namespace

std::size_t count_in(const arguments& given, std::string_view name) {
  return static_cast<std::size_t>(given.integer(name, 1, most_generated));
}

workload with_room_for(double tasks, const arguments& given, std::string_view name) {
  if (tasks > most_generated)
    given.refuse(name, fmt::format("that makes {:.0f} tasks, and the limit is {}", tasks, most_generated));
  workload work;
  work.tasks.reserve(static_cast<std::size_t>(tasks));
  return work;
}

const std::vector<generator>& generators() {
  static const parameter load_parameter{"load", "0.7", "of the machine's busiest engine, on average"};
  static const std::vector<generator> all{
      {"mix",
       "The standard mix: independent tasks with copies of 2 to 48 MiB and kernels of 38 to 915 us",
       {{"tasks", "8", "how many"}, {"divisible", "no", "yes permits tiling"}},
       make_mix},
      {"dominance",
       "Independent tasks, of which some have a kernel longer than their copies on the machine",
       {{"tasks", "8", "how many"}, {"dominant", "0.5", "the part of them that has"}},
       make_dominance_mix},
      {"fork-join",
       "Stages of tasks from the standard mix, with a kernel between them that waits for all",
       {{"stages", "3", "how many"}, {"width", "6", "tasks in each"}, {"join", "50us", "that kernel's time"}},
       make_fork_join},
      {"layered",
       "Layers of kernels, each of which takes data from some of the layer before",
       {{"layers", "6", "how many"},
        {"width", "6", "nodes in each"},
        {"inputs", "3", "the most that a node takes"},
        {"cpu", "8", "how many times as long a CPU thread takes, give or take a factor of 4; or none"}},
       make_layered},
      {"layers",
       "A model's layers, each of which reads its weights, in several passes",
       {{"layers", "24", "how many"},
        {"weights", "256MiB", "of each layer"},
        {"kernel", "3ms", "a layer's time"},
        {"passes", "4", "through all layers"},
        {"state", "1MiB", "what each layer hands to the next"},
        {"activations", "", "what each layer keeps for a backward pass; unset, there is no such pass"},
        {"host", "pinned", "the host's memory: pinned or pageable"}},
       make_layers},
      {"matmul",
       "A tiled matrix product in double precision, as a plain triple loop",
       {{"tiles", "8", "along one side"},
        {"tile", "1024", "elements along a tile's side"},
        {"gpu", "20TFLOPS", "the GPU's rate"}},
       make_matmul},
      {"cholesky",
       "The task graph of a tiled Cholesky factorisation in double precision",
       {{"tiles", "6", "along one side"},
        {"tile", "1024", "elements along a tile's side"},
        {"gpu", "20TFLOPS", "the GPU's rate for gemm"},
        {"cpu", "50GFLOPS", "a CPU thread's rate; or none"}},
       make_cholesky},
      {"periodic",
       "Sources that each send the same task of the standard mix at their own period",
       {{"sources", "4", "how many"},
        {"tasks", "60", "in all"},
        load_parameter,
        {"deadline", "1", "in periods"}},
       make_periodic},
      {"bursty",
       "Tasks of the standard mix that arrive in bursts, at random times",
       {{"tasks", "60", "in all"},
        {"burst", "6", "tasks in one, on average"},
        load_parameter,
        {"deadline", "4", "in multiples of a task's time alone"}},
       make_bursty},
      {"serving",
       "Urgent requests to several models, beside background jobs, all arriving at random times",
       {{"requests", "200", "how many urgent ones"},
        {"models", "4", "how many; the nth is asked for an nth as often as the first"},
        {"weights", "64MiB", "of each model"},
        {"inference", "400us", "a request's four kernels together"},
        {"load", "0.2", "the part of the time that the requests keep the GPU busy"},
        {"deadline", "2ms", "of each request"},
        {"urgent", "no", "yes gives the requests urgent streams under in-order"},
        {"background", "0.6", "the part of the time that the jobs keep it busy"},
        {"job", "8ms", "a job's four kernels together"},
        {"waves", "40", "of each of those"}},
       make_serving}};
  return all;
}

workload generate(std::string_view spec, std::uint64_t seed, const machine& target) {
  const generator& chosen = detail::named_by(spec, "generator", generators());
  const detail::settled_spec settled = detail::settle(spec, "generator", chosen.parameters);
  workload work = chosen.make(settled.given, seed, target);
  work.origin = fmt::format("gen:{} with seed {}", settled.name, seed);
  return work;
}

}  // namespace dovetail::experiments
