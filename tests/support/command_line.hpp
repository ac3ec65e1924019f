#pragma once

#include <sstream>

#include <nlohmann/json.hpp>

#include "cli/command_line.hpp"
#include "experiments/papers/papers.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/simulated_testbed.hpp"

namespace dovetail::test {

inline constexpr const char* four_jobs = "tests/data/pitfalls/four-jobs.json";

struct outcome {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

using testbed_opener = std::function<std::unique_ptr<experiments::testbed>(std::uint64_t, const gpu_list&)>;

inline std::unique_ptr<experiments::testbed> no_gpu(std::uint64_t /*seed*/, const gpu_list& /*wanted*/) {
  throw no_gpu_error("it is unplugged");
}

inline testbed_opener fake_gpu(const std::optional<std::string>& fault = std::nullopt,
                               bool can_trace = true) {
  return [=](std::uint64_t, const gpu_list& wanted) {
    auto gpu = std::make_unique<simulated_testbed>(in_parts(machine_from("h200"), wanted.size()));
    gpu->fault = fault;
    gpu->can_trace = can_trace;
    return gpu;
  };
}

inline outcome dovetail(std::vector<std::string> arguments, const testbed_opener& gpu = no_gpu,
                        const policy_registry& policies = built_in_policies()) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = cli::run_command_line(std::move(arguments), {.out = &out,
                                                                  .err = &err,
                                                                  .reproduce = experiments::reproduce_paper,
                                                                  .policies = policies,
                                                                  .open_testbed = gpu});
  return {status, out.str(), err.str()};
}

}  // namespace dovetail::test
