#include "tests/support/odd_machine.hpp"

#include "dovetail/model/internal/seeded_random.hpp"
#include "tests/support/helpers.hpp"

namespace dovetail::test {
namespace {

using detail::seeded_random;

duration cost(seeded_random& random) {
  if (random.one_in(2)) return {};
  return duration(random.one_in(2) ? 25'000'000 * random.between(1, 4) : random.between(1, 20'000'000));
}

/// Above 0, and at most 1.
double part(seeded_random& random) {
  return random.one_in(2) ? 0.25 * static_cast<double>(random.between(1, 4)) : random.log_uniform(0.1, 1);
}

byte_count threshold(seeded_random& random) {
  return {random.one_in(2) ? 0 : random.one_in(2) ? 4'096U : 2'000'000U};
}

template <typename T>
std::optional<T> maybe(seeded_random& random, T value) {
  return random.one_in(3) ? std::nullopt : std::optional(value);
}

link_direction odd_link(seeded_random& random) {
  const double rate = 2e10 * part(random);
  link_direction link{.alone = {rate},
                      .duplex = maybe(random, bandwidth{rate * part(random)}),
                      .pageable = maybe(random, bandwidth{rate * part(random)}),
                      .latency = cost(random),
                      .small_up_to = threshold(random),
                      .small_latency = cost(random),
                      .staged_up_to = threshold(random),
                      .pageable_call = cost(random)};
  if (random.one_in(2)) link.row_overheads = {{{64}, {random.below(300)}}, {{1'024}, {random.below(900)}}};
  return link;
}

engine odd_engine(seeded_random& random, std::string name, std::vector<command_kind> runs) {
  engine unit{.name = std::move(name),
              .runs = std::move(runs),
              .most_at_once = maybe(random, static_cast<std::uint32_t>(random.between(1, 4))),
              .queues = random.one_in(2) ? 0 : static_cast<std::uint32_t>(random.between(1, 4)),
              .gap = cost(random),
              .wait_gap = maybe(random, cost(random)),
              .switch_gap = maybe(random, cost(random)),
              .handoff = cost(random),
              .stream_handoff = maybe(random, cost(random)),
              .peer_handoff = cost(random),
              .busy_gap = cost(random),
              .busy_handoff = cost(random),
              .start = cost(random)};
  unit.takes_turns = unit.queues > 0 && !random.one_in(3);
  return unit;
}

std::vector<engine> odd_engines(seeded_random& random) {
  using enum command_kind;
  std::vector<engine> engines{odd_engine(random, "compute", {kernel, memset, d2d})};
  if (random.one_in(4)) {
    engines.push_back(odd_engine(random, "copy", {h2d, d2h}));
  } else {
    engines.push_back(odd_engine(random, "h2d", {h2d}));
    engines.push_back(odd_engine(random, "d2h", {d2h}));
  }
  engines.push_back({.name = "cpu",
                     .runs = {cpu},
                     .slots = static_cast<std::uint32_t>(random.between(4, 8)),
                     .gap = cost(random),
                     .handoff = cost(random),
                     .start = cost(random)});
  return engines;
}

}  // namespace

machine odd_machine(std::uint64_t seed) {
  seeded_random random(~seed);
  machine target = machine_from("ideal");
  target.name = "odd-" + std::to_string(seed);
  target.h2d = odd_link(random);
  target.d2h = odd_link(random);
  target.device_bandwidth = {4e10 * part(random)};  // So slow that a few megabytes of traffic matter.
  target.memory_bandwidth = maybe(random, bandwidth{8e10 * part(random)});
  target.saturating_share = part(random);
  target.memory_contention = maybe(random, random.one_in(4) ? 0 : 0.25 * part(random));
  target.multiprocessors = random.one_in(2) ? 0 : static_cast<std::uint32_t>(random.between(2, 132));
  target.shortest_kernel = cost(random);
  target.engines = odd_engines(random);
  target.engines.front().runs_waves = target.multiprocessors > 0 && !random.one_in(3);
  if (random.one_in(2)) {
    target.host = {cost(random), cost(random), cost(random), cost(random), cost(random),
                   cost(random), cost(random), cost(random), cost(random)};
  }
  if (random.one_in(2)) {
    target.host.record = cost(random);
    target.host.graph = maybe(random, cost(random));
    target.host.thread_contention = part(random);
    target.h2d.piece_call = cost(random) / 16;
    target.d2h.piece_overhead = threshold(random);
    for (engine& unit : target.engines) {
      unit.bare_gap = maybe(random, cost(random));
      unit.graph_gap = cost(random);
      unit.graph_handoff = maybe(random, cost(random));
      unit.graph_entry = cost(random);
    }
  }
  target.noise = {.link = 0.05, .host = 0.1, .kernel = 0.02, .cpu = 0.1};
  for (auto& [name, kernel] : target.kernels) {
    kernel.gpu_fixed = cost(random);
    kernel.cpu_fixed = cost(random);
    kernel.cpu_slowdown = 1 + part(random);
    kernel.all_cpu_slowdown = 1 + part(random);
    kernel.copy_slowdown = 1 + 4 * part(random);
  }
  if (random.one_in(2)) {
    target.host.thread_resume = cost(random);
    target.host.cpu_call = cost(random);
    for (engine& unit : target.engines) unit.busy_start = cost(random);
  }
  return target;
}

}  // namespace dovetail::test
