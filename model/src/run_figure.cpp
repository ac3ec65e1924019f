#include "dovetail/model/internal/run_figure.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

double as_number(duration time) { return to_us(time); }
double as_number(byte_count bytes) { return static_cast<double>(bytes.count); }
double as_number(std::size_t count) { return static_cast<double>(count); }
double as_number(double rate) { return rate; }

template <auto Member, typename Source>
double member_of(const Source& source) {
  return as_number(source.*Member);
}

template <auto Member>
double latency_of(const task_service& service) {
  return service.are_all_rejected() ? std::nan("") : to_us(service.*Member);
}

}  // namespace

std::span<const figure_of<task_service>> task_figures() {
  using enum figure_unit;
  static constexpr auto all = std::to_array<figure_of<task_service>>({
      {"latency_mean_us", microseconds, latency_of<&task_service::mean_latency>},
      {"latency_p50_us", microseconds, latency_of<&task_service::median_latency>},
      {"latency_p99_us", microseconds, latency_of<&task_service::p99_latency>},
      {"missed_deadlines", count, member_of<&task_service::missed_deadlines>, true},
      {"rejected", count, member_of<&task_service::rejected>, true},
      {"throughput_per_s", per_second, member_of<&task_service::tasks_per_second>},
      {"goodput_per_s", per_second, member_of<&task_service::goodput>, true},
  });
  return all;
}

std::span<const figure_of<service_figures>> whole_run_figures() {
  using enum figure_unit;
  static constexpr auto all = std::to_array<figure_of<service_figures>>({
      {"makespan_us", microseconds, member_of<&service_figures::makespan>},
      {"peak_memory_bytes", bytes, member_of<&service_figures::peak_memory>},
      {"h2d_bytes", bytes, member_of<&service_figures::h2d_bytes>},
      {"d2h_bytes", bytes, member_of<&service_figures::d2h_bytes>},
      {"peer_bytes", bytes, member_of<&service_figures::peer_bytes>},
      {"evictions", count, member_of<&service_figures::evictions>},
  });
  return all;
}

run_figure::run_figure(std::string_view name) {
  if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    class_name_ = trim(name.substr(0, dot));
    name.remove_prefix(dot + 1);
  }
  std::vector<std::string_view> names;
  for (const auto& each : task_figures()) names.push_back(each.name);
  for (const auto& each : whole_run_figures().first(class_name_.empty() ? whole_run_figures().size() : 0))
    names.push_back(each.name);
  const std::size_t at = choose(class_name_.empty() ? "figure" : "figure of a class", name, names);
  if (at < task_figures().size()) {
    of_tasks_ = &task_figures()[at];
  } else {
    of_run_ = &whole_run_figures()[at - task_figures().size()];
  }
}

void run_figure::check_class(const service_terms& terms) const {
  if (class_name_.empty() || std::ranges::count(terms.classes, class_name_) > 0) return;
  if (terms.classes.empty())
    throw value_error(fmt::format("no task has a class, so there is none called {}", quote(class_name_)));
  throw value_error(unknown("class", class_name_,
                            std::vector<std::string_view>(terms.classes.begin(), terms.classes.end())));
}

std::string run_figure::name() const {
  return fmt::format("{}{}{}", class_name_, class_name_.empty() ? "" : ".",
                     of_tasks_ != nullptr ? of_tasks_->name : of_run_->name);
}

double run_figure::value_in(const service_figures& run) const {
  if (of_run_ != nullptr) return of_run_->value(run);
  if (class_name_.empty()) return of_tasks_->value(run);
  const auto found =
      std::ranges::find(run.classes, class_name_, &std::pair<std::string, task_service>::first);
  return found == run.classes.end() ? 0 : of_tasks_->value(found->second);
}

auto run_figure::standing_of(const service_figures& run) const -> standing {
  const double value = unit() == figure_unit::per_second ? -value_in(run) : value_in(run);
  return {run.rejected > 0 && !counts_rejections(), std::isnan(value) ? HUGE_VAL : value, run.rejected};
}

}  // namespace dovetail::detail
