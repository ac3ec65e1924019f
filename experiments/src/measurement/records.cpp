#include "dovetail/experiments/records.hpp"

#include "dovetail/experiments/shipped.hpp"

namespace dovetail::experiments {

run_record record_of(const workload& given, const machine& target, std::string policy, std::uint64_t seed,
                     timeline predicted) {
  return {.source = "native",
          .version = std::string(version()),
          .policy = std::move(policy),
          .seed = seed,
          .workload_json = to_json(given),
          .machine_json = to_json(target),
          .makespan = predicted.makespan,
          .commands = std::move(predicted)};
}

run_record record_of(const workload& given, std::string policy, std::uint64_t seed,
                     const measurement& measured) {
  run_record run = record_of(given, measured.predicted_on, std::move(policy), seed, measured.traced);
  run.source = "cuda";
  run.makespan = measured.makespan;
  run.gpu = measured.record;
  return run;
}

}  // namespace dovetail::experiments
