#include "experiments/src/sweep/case_result.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "dovetail/analysis/internal/service.hpp"
#include "dovetail/analysis/validity.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/prediction.hpp"

namespace dovetail::experiments {

case_result run_case(const sweep_case& one, const policy_registry& policies, bool has_noise) try {
  const machine& target = one.place->target;
  const workload work = resolve(one.work->source.make(one.seed, target), target);
  const policy_choice chosen = policies.choose(one.policy->spec(), one.seed);
  const auto start = std::chrono::steady_clock::now();
  const schedule planned = make_schedule(work, target, chosen);
  const duration planning = std::chrono::steady_clock::now() - start;

  const timeline run = has_noise ? detail::sample_run(planned, target, one.seed) : predict(planned, target);
  const auto violations = find_violations(run, planned.work, target, {.engine_limits = !has_noise});
  if (!violations.empty()) throw run_error(violations.front());
  const duration bound = lower_bound(work, target);
  // Noise may take a run below the bound, which is for the machine's usual rates.
  const bool is_lucky = has_noise && run.makespan < bound;
  detail::check_lower_bound(chosen, planned.work, target,
                            is_lucky ? predict(planned, target).makespan : run.makespan, bound);
  const detail::service_figures service = detail::service_of(run, planned.work, detail::terms_of(work));
  return {.figures = {to_us(run.makespan), to_us(bound), to_us(service.mean_latency),
                      to_us(service.p99_latency), static_cast<double>(service.missed_deadlines),
                      service.tasks_per_second, static_cast<double>(service.peak_memory.count),
                      to_us(planning)}};
} catch (const input_error& error) {
  return {.status = case_status::refused, .message = error.what()};
} catch (const std::exception& error) {
  return {.status = case_status::failed, .message = error.what()};
}

std::string to_line(const case_result& result) {
  return fmt::format("{}\t{}\t{}", case_status_names.at(static_cast<std::size_t>(result.status)),
                     fmt::join(result.figures, "\t"), detail::printable(result.message));
}

std::optional<case_result> result_from(std::string_view line) {
  const std::vector<std::string_view> cells = detail::split(line, '\t');
  if (cells.size() != figure_names.size() + 2) return std::nullopt;
  const auto* status = std::ranges::find(case_status_names, cells.front());
  if (status == case_status_names.end()) return std::nullopt;
  case_result result{.status = static_cast<case_status>(status - case_status_names.begin()),
                     .message = std::string(cells.back())};
  for (std::size_t at = 0; at < figure_names.size(); ++at) {
    const std::string_view cell = cells[at + 1];
    if (std::from_chars(cell.data(), cell.data() + cell.size(), result.figures.at(at)).ec != std::errc{})
      return std::nullopt;
  }
  return result;
}

case_result result_from(const isolated_result& ended) {
  if (ended.how == isolated_result::ending::hung) {
    case_result hung{.status = case_status::hung, .message = ended.text};
    hung.figures.back() = to_us(ended.took);
    return hung;
  }
  const auto result = ended.how == isolated_result::ending::returned ? result_from(ended.text) : std::nullopt;
  return result.value_or(case_result{.status = case_status::crashed, .message = ended.text});
}

}  // namespace dovetail::experiments
