#pragma once

// The parts of reports that several commands share.

#include <nlohmann/json.hpp>

#include "cli/invocation.hpp"
#include "dovetail/analysis/internal/explanation.hpp"
#include "dovetail/model/internal/service.hpp"

namespace dovetail::cli {

/// The same findings for a program and for a person.
struct report {
  json summary = json::object();
  document text;
  /// The long lists of an explanation under --all, which `print` must be given.
  std::vector<json_list> lists;
};

template <typename Value>
[[nodiscard]] json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

/// 0 if the whole is 0.
[[nodiscard]] inline double ratio(duration part, duration whole) {
  return whole == duration{} ? 0 : to_us(part) / to_us(whole);
}

/// The members that name a command: its task, index and kind.
[[nodiscard]] json identity_json(const timeline& run, const timeline_entry& entry);

struct gpu_outcome {
  run_record run;
  std::vector<std::string> faults;
  workload planned;
  std::optional<search_report> searched;
  std::optional<experiments::memory_use> memory;
  std::optional<double> predicted_spread_percent;
};

[[nodiscard]] gpu_outcome run_on_gpu(const invocation& call, const problem& input,
                                     const policy_choice& chosen);

/// Saves a GPU run and its trace where that was asked for, and sets it beside its prediction.
[[nodiscard]] report present_gpu_run(const invocation& call, const problem& input, const gpu_outcome& outcome,
                                     bool is_recorded);

/// What a GPU run took, and how near the prediction was.
[[nodiscard]] std::string gpu_run_answer(const invocation& call, const run_record& run, bool is_recorded);

/// What a run takes, and then the deadlines that it misses, such as "1 of 2". If `misses` is empty, it says
/// how far the run is from the lower bound.
[[nodiscard]] std::string run_answer(std::string_view title, const timeline& run, bool is_predicted,
                                     std::string_view misses, std::optional<duration> bound);

/// What a plan does not keep of the user's workload, and its report needs.
struct plan_input {
  explicit plan_input(const workload& given);

  std::size_t data_edges = 0;
  /// The `cpu_time` of each task that uses the GPU and could move to the CPU, by rising id.
  std::vector<std::pair<task_id, duration>> cpu_times;
};

/// Adds what the plan divided, moved and merged.
void add_plan(report& findings, const plan_input& given, const workload& planned, const machine& target,
              std::string_view policy);

/// Says so if a saved run failed verification on its GPU.
void add_verification(report& findings, const run_record& run, const std::string& path);

/// Adds how a search came to its schedule, if there was one.
void add_search(report& findings, const std::optional<search_report>& searched, duration bound);

/// Adds latency, deadlines, throughput and peak memory.
void add_service(report& findings, const detail::service_figures& service);

/// The same figures as a JSON object.
[[nodiscard]] json service_json(const detail::service_figures& service);

/// One of their latencies, or a dash if all the tasks were rejected.
[[nodiscard]] std::string latency_in_words(const detail::task_service& service, duration latency);

/// Such as "3 of 200", or a dash if there are no deadlines.
[[nodiscard]] std::string misses_in_words(const detail::task_service& service);

/// Appends a policy or a generator to the text, and gives it as JSON.
[[nodiscard]] json list_entry(document& text, std::string_view name, std::string_view summary,
                              std::span<const parameter> parameters);

/// A small workload, with a row for each task.
[[nodiscard]] document workload_table(const workload& work);

/// Adds the median and the interval of makespans that were drawn with the machine's noise.
void add_samples(report& findings, std::span<const duration> makespans, const machine& target);

/// Adds the error of each command and the first divergence. Lists the worst commands if there are over
/// `most_listed`.
void add_comparison(report& findings, const detail::titled_timeline& a, const detail::titled_timeline& b,
                    std::optional<duration> tolerance, std::size_t most_listed);

/// `all` adds a table of the path and one of the gaps.
[[nodiscard]] document explanation_text(const timeline& run, const detail::explanation& found, bool all);

/// Adds the critical path, the causes of idle time, the overlap, the distance to the bound and, where there
/// are buffers, the memory. The timeline must last until the report is printed.
void add_explanation(report& findings, const settings& given, const detail::titled_timeline& shown,
                     detail::explanation_context context, std::optional<duration> bound);

/// The same for a run's timeline, or for its prediction if it was not traced. Either pointer may be null.
void add_explanation(report& findings, const settings& given, const run_record& run, const problem* input,
                     const workload* planned);

/// Adds how much of the difference in makespan comes from durations, from gaps and from order.
void add_error_split(report& findings, const detail::titled_timeline& a, const detail::titled_timeline& b);

}  // namespace dovetail::cli
