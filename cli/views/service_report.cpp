#include <fmt/format.h>

#include "cli/commands.hpp"
#include "dovetail/model/detail/quantity.hpp"

namespace dovetail::experiments {

std::vector<std::pair<std::string_view, std::string>> service_json(const detail::service_figures& service) {
  return {{"latency_mean_us", json_us(service.mean_latency)},
          {"latency_p99_us", json_us(service.p99_latency)},
          {"deadlines", fmt::to_string(service.deadlines)},
          {"missed_deadlines", fmt::to_string(service.missed_deadlines)},
          {"throughput_per_s", fmt::to_string(service.tasks_per_second)},
          {"peak_memory_bytes", fmt::to_string(service.peak_memory.count)}};
}

void add_service(report& findings, const detail::service_figures& service) {
  for (const auto& [key, value] : service_json(service)) findings.summary.add(key, value);
  findings.text +=
      fmt::format("  latency {} on average and {} at the 99th percentile; {:.5g} tasks/s; peak memory {}\n",
                  detail::pretty(service.mean_latency), detail::pretty(service.p99_latency),
                  service.tasks_per_second, detail::pretty(service.peak_memory));
  if (service.deadlines > 0)
    findings.text +=
        fmt::format("  {} of {} deadlines missed\n", service.missed_deadlines, service.deadlines);
}

}  // namespace dovetail::experiments
