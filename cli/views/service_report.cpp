#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/model/detail/quantity.hpp"

namespace dovetail::cli {

json service_json(const detail::service_figures& service) {
  return {{"latency_mean_us", to_us(service.mean_latency)},
          {"latency_p99_us", to_us(service.p99_latency)},
          {"deadlines", service.deadlines},
          {"missed_deadlines", service.missed_deadlines},
          {"throughput_per_s", service.tasks_per_second},
          {"peak_memory_bytes", service.peak_memory.count}};
}

void add_service(report& findings, const detail::service_figures& service) {
  findings.summary.update(service_json(service));
  findings.text +=
      fmt::format("  latency {} on average and {} at the 99th percentile; {:.5g} tasks/s; peak memory {}\n",
                  detail::pretty(service.mean_latency), detail::pretty(service.p99_latency),
                  service.tasks_per_second, detail::pretty(service.peak_memory));
  if (service.deadlines > 0)
    findings.text +=
        fmt::format("  {} of {} deadlines missed\n", service.missed_deadlines, service.deadlines);
}

}  // namespace dovetail::cli
