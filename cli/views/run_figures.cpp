#include <algorithm>

#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/analysis/internal/statistics.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/run_figure.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {

namespace {

template <typename Source>
void add_figures_of(json& object, std::span<const detail::figure_of<Source>> figures, const Source& source) {
  for (const auto& each : figures) {
    const double value = each.value(source);
    const bool is_whole = each.unit == detail::figure_unit::count || each.unit == detail::figure_unit::bytes;
    // A NaN is written as null.
    object[std::string(each.name)] = is_whole ? json(static_cast<std::uint64_t>(value)) : json(value);
  }
}

json task_service_json(const detail::task_service& service) {
  json object{{"deadlines", service.deadlines}};
  add_figures_of(object, detail::task_figures(), service);
  return object;
}

document class_table(const detail::service_figures& service) {
  table lines({"class", "tasks", "mean latency", "median", "99th percentile", "deadlines missed", "rejected",
               "in time/s"},
              1);
  for (const auto& [name, own] : service.classes) {
    lines.add({name, fmt::to_string(own.tasks), latency_in_words(own, own.mean_latency),
               latency_in_words(own, own.median_latency), latency_in_words(own, own.p99_latency),
               misses_in_words(own), fmt::to_string(own.rejected), fmt::format("{:.5g}", own.goodput)});
  }
  return document(lines);
}

}  // namespace

std::string latency_in_words(const detail::task_service& service, duration latency) {
  return service.are_all_rejected() ? "-" : detail::pretty(latency);
}

std::string misses_in_words(const detail::task_service& service) {
  return service.deadlines > 0 ? fmt::format("{} of {}", service.missed_deadlines, service.deadlines) : "-";
}

json service_json(const detail::service_figures& service) {
  json object = task_service_json(service);
  // The makespan comes first among those, and is left to the caller, who knows whether it was measured.
  add_figures_of(object, detail::whole_run_figures().subspan(1), service);
  for (const auto& [name, own] : service.classes) {
    json& row = object["classes"][name] = task_service_json(own);
    row["tasks"] = own.tasks;
  }
  return object;
}

void add_service(report& findings, const detail::service_figures& service) {
  findings.summary.update(service_json(service));
  const std::string latency =
      service.are_all_rejected()
          ? "no task ran"
          : fmt::format("latency {} on average and {} at the 99th percentile",
                        detail::pretty(service.mean_latency), detail::pretty(service.p99_latency));
  findings.text += fmt::format("  {}; {:.5g} tasks/s; peak memory {}\n", latency, service.tasks_per_second,
                               detail::pretty(service.peak_memory));
  if (service.peer_bytes.count > 0) {
    findings.text += fmt::format("  {} went from the host, {} to it, and {} between devices\n",
                                 detail::pretty(service.h2d_bytes), detail::pretty(service.d2h_bytes),
                                 detail::pretty(service.peer_bytes));
  }
  if (service.deadlines > 0) {
    findings.text +=
        fmt::format("  {} deadlines missed{}; {:.5g} tasks/s in time\n", misses_in_words(service),
                    service.rejected > 0 ? fmt::format(", {} of them by rejection", service.rejected) : "",
                    service.goodput);
  }
  if (!service.classes.empty()) findings.text += "\n" + class_table(service);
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
