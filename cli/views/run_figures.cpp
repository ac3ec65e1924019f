#include <algorithm>

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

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

void add_verification(report& findings, const run_record& run, const std::string& path) {
  if (!run.gpu) return;
  findings.summary["verified"] = run.gpu->verified && findings.summary.value("verified", true);
  if (run.gpu->verified) return;
  findings.text += fmt::format(
      "The run in {} FAILED VERIFICATION: its outputs or its timeline were wrong, so do not trust its "
      "times.\n",
      detail::printable(path));
}

void add_samples(report& findings, std::span<const duration> makespans, const machine& target) {
  std::vector<double> times(makespans.size());
  std::ranges::transform(makespans, times.begin(), to_us);
  const duration low = from_us(detail::quantile(times, 0.05));
  const duration median = from_us(detail::median(times));
  const duration high = from_us(detail::quantile(times, 0.95));
  findings.summary["samples"] = {
      {"count", times.size()}, {"p5_us", to_us(low)}, {"median_us", to_us(median)}, {"p95_us", to_us(high)}};

  const bool all_agree = std::ranges::min(makespans) == std::ranges::max(makespans);
  findings.text += all_agree
                       ? fmt::format("All {} samples take {}.\n", times.size(), detail::pretty(median))
                       : fmt::format(
                             "Over {} samples the median is {}, and the 5th to 95th percentile "
                             "interval is {} to {}.\n",
                             times.size(), detail::pretty(median), detail::pretty(low), detail::pretty(high));
  const noise_levels& noise = target.noise;
  if (std::max({noise.link, noise.host, noise.kernel, noise.cpu}) == 0) {
    findings.text += fmt::format("Machine {} has no noise figures, so {}.\n", detail::quote(target.name),
                                 all_agree ? "that says nothing of how real runs vary"
                                           : "they differ only in the driver's choice of queues");
  } else if (all_agree) {
    findings.text += fmt::format("Machine {} has no noise figures for the parts that decide this makespan.\n",
                                 detail::quote(target.name));
  }
}

}  // namespace dovetail::cli
