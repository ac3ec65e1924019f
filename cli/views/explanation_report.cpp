#include <fmt/format.h>

#include "cli/process/progress.hpp"
#include "cli/views/memory_report.hpp"
#include "cli/views/report.hpp"
#include "dovetail/analysis/comparison.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

using detail::pretty;

std::string bound_text(duration makespan, duration bound) {
  if (makespan == bound)
    return fmt::format("The makespan of {} is the lower bound: no policy can do better.\n", pretty(bound));
  if (makespan < bound) {
    return fmt::format(
        "The makespan of {} is below the lower bound of {}, so the run was faster than the machine file "
        "allows.\n",
        pretty(makespan), pretty(bound));
  }
  return fmt::format(
      "The makespan of {} is {:.1f}% above the lower bound of {}: no policy can save more than {}.\n",
      pretty(makespan), error_percent(makespan, bound), pretty(bound), pretty(makespan - bound));
}

/// Whether a task's input waits for other tasks, which it would not as a buffer.
bool has_waiting_input(const workload* planned) {
  return planned != nullptr && std::ranges::any_of(planned->tasks, [&](const task& each) {
           return planned->buffers.empty() && !each.after.empty() &&
                  each.commands.front().kind == command_kind::h2d;
         });
}

std::string bound_text_with_hint(duration makespan, duration bound) {
  return fmt::format(
      "The makespan of {} is {:.1f}% above the lower bound of {}. That bound holds as the workload is "
      "written, where a task's "
      "h2d waits for all that the task runs after. Data that does not depend on those tasks can be declared "
      "under `buffers`, "
      "and is then fetched ahead.\n",
      pretty(makespan), error_percent(makespan, bound), pretty(bound));
}

json command_json(const timeline& run, detail::position at) {
  return at == detail::nobody ? json() : identity_json(run, run.entries[at]);
}

json queue_wait_json(const timeline& run, const detail::queue_wait& wait) {
  if (wait.waiting == detail::nobody) return nullptr;
  return {{"waiting", command_json(run, wait.waiting)},
          {"length_us", to_us(wait.length)},
          {"behind", command_json(run, wait.behind)},
          {"others", wait.others}};
}

json times_json(std::span<const duration> times, std::span<const std::string_view> names) {
  json members = json::object();
  for (std::size_t at = 0; at < times.size(); ++at) {
    if (times[at] > duration{}) members[std::string(names[at])] = to_us(times[at]);
  }
  return members;
}

json row_json(const timeline& run, const detail::path_segment& segment) {
  return {{"from_us", to_us(segment.from)},
          {"until_us", to_us(segment.until)},
          {"cause", name_of(segment.cause)},
          {"command", command_json(run, segment.command)}};
}

json row_json(const timeline& run, const detail::idle_gap& gap) {
  return {{"from_us", to_us(gap.from)},
          {"until_us", to_us(gap.until)},
          {"cause", name_of(gap.cause)},
          {"waiting", command_json(run, gap.waiting)},
          {"blamed", command_json(run, gap.blamed)},
          {"queued", queue_wait_json(run, gap.queued)}};
}

/// Under `all`, the segments and gaps become the report's `lists`.
void add_explanation_json(report& findings, const timeline& run, detail::explanation found, bool all) {
  const auto list_at = [&](const std::string& place, auto rows) {
    json list = json::array();
    if (all) {
      const std::size_t size = rows.size();
      findings.lists.push_back(
          {"/explanation/" + place, size,
           [&run, kept = std::move(rows)](std::size_t at) { return row_json(run, kept[at]); }});
    } else {
      for (const auto& row : rows) list.push_back(row_json(run, row));
    }
    return list;
  };
  json& object = findings.summary["explanation"];
  object["critical_path"] = {{"commands", found.path.commands},
                             {"running_us", times_json(found.path.running, detail::path_kind_names)},
                             {"waiting_us", times_json(found.path.waiting, detail::wait_cause_names)},
                             {"segment_count", found.path.segments},
                             {"segments", list_at("critical_path/segments", std::move(found.critical_path))}};
  json& engines = object["engines"] = json::array();
  for (detail::engine_account& account : found.engines) {
    engines.push_back(
        {{"name", run.engines[account.engine]},
         {"busy_us", to_us(account.busy)},
         {"idle_us", times_json(account.idle, detail::wait_cause_names)},
         {"gap_count", account.gap_count},
         {"gaps", list_at(fmt::format("engines/{}/gaps", engines.size()), std::move(account.gaps))}});
  }
  json& waits = object["queue_waits"] = json::array();
  for (const detail::queue_wait& wait : found.queue_waits) waits.push_back(queue_wait_json(run, wait));
  json& limits = object["shared_queues"] = json::array();
  for (const detail::shared_queues& limit : found.queue_limits) {
    limits.push_back({{"engine", run.engines[limit.engine]},
                      {"streams", limit.streams},
                      {"queues", limit.queues},
                      {"longest_wait", queue_wait_json(run, limit.longest)}});
  }
  json& links = object["links"] = json::array();
  for (const detail::link_use& each : found.links) {
    links.push_back({{"name", each.name},
                     {"bytes", each.bytes.count},
                     {"load_percent", 100 * each.load},
                     {"delay_us", to_us(each.delay)}});
  }
  const detail::overlap_achieved& overlap = found.overlap;
  object["overlap"] = {{"copying_us", to_us(overlap.copying)},
                       {"hidden_us", to_us(overlap.hidden)},
                       {"hidden_percent", 100 * ratio(overlap.hidden, overlap.copying)},
                       {"busy_engines", ratio(overlap.busy, run.makespan)}};
}

/// A run that rejects tasks has no bound, and says that instead.
std::string bound_in_words(const timeline& run, std::optional<duration> bound) {
  if (!run.rejected.empty()) return fmt::format("It rejects {} of the tasks.", run.rejected.size());
  if (!bound) return "";
  if (run.makespan <= *bound) return "No policy can do better.";
  return fmt::format("That is {:.1f}% above the lower bound of {}, which no policy can beat.",
                     error_percent(run.makespan, *bound), pretty(*bound));
}

}  // namespace

std::string run_answer(std::string_view title, const timeline& run, bool is_predicted,
                       std::string_view misses, std::optional<duration> bound) {
  const std::string took = fmt::format(
      "{} {} {}", title, is_predicted ? "is predicted to take" : "was traced at", pretty(run.makespan));
  if (misses.empty()) return fmt::format("{}. {}", took, bound_in_words(run, bound));
  return fmt::format("{}, and {} {} deadlines. {}", took, is_predicted ? "to miss" : "missed", misses,
                     bound_in_words(run, std::nullopt));
}

void add_explanation(report& findings, const settings& given, const detail::titled_timeline& shown,
                     detail::explanation_context context, std::optional<duration> bound) {
  constexpr detail::listing_limits brief{.gaps = 8, .segments = 32};
  const scoped_stage explaining("explaining");
  const timeline& run = *shown.run;
  detail::explanation found = detail::explain(run, context, given.all ? detail::listing_limits{} : brief);
  const detail::titled_timeline accounted = detail::with_memory(shown, context);
  const bool has_bound = bound.has_value() && run.rejected.empty();
  const duration least = bound.value_or(duration{});
  if (given.wants_text()) {
    findings.text += explanation_text(run, found, given.all);
    if (!run.rejected.empty())
      findings.text += fmt::format("With {} rejected, the lower bound for all tasks does not apply.\n",
                                   run.rejected.size());
    if (has_bound) {
      const bool gives_hint = run.makespan >= least && has_waiting_input(context.planned);
      findings.text +=
          gives_hint ? bound_text_with_hint(run.makespan, least) : bound_text(run.makespan, least);
    }
    if (accounted.memory) findings.text += memory_text(run, *accounted.memory, given.all);
  }
  if (!given.json) return;
  findings.summary["explanation"] = {
      {"timeline", shown.title},
      {"makespan_us", to_us(run.makespan)},
      {"lower_bound_us", has_bound ? json(to_us(least)) : json()},
      {"above_bound_percent", has_bound ? json(error_percent(run.makespan, least)) : json()}};
  add_explanation_json(findings, run, std::move(found), given.all);
  if (accounted.memory) add_memory_json(findings, accounted, given.all);
}

void add_explanation(report& findings, const settings& given, const run_record& run, const problem* input,
                     const workload* planned) {
  const bool is_untraced = run.gpu && run.commands.entries.empty();
  const bool is_predicted = is_untraced || run.is_prediction();
  const detail::titled_timeline shown{is_predicted ? "predicted" : "measured",
                                      is_untraced ? &run.gpu->predicted : &run.commands};
  const std::string title =
      fmt::format("Why the {} run takes {}", run.gpu && !is_untraced ? "traced" : shown.title,
                  pretty(shown.run->makespan));
  findings.text += heading(title, fmt::format("\n{}:\n", title));
  if (input == nullptr) {
    add_explanation(findings, given, shown, {}, std::nullopt);
    return;
  }
  const workload recovered = planned == nullptr ? detail::recover_plan(*shown.run, input->work) : workload{};
  add_explanation(findings, given, shown, {planned == nullptr ? &recovered : planned, &input->target},
                  lower_bound(input->work, input->target));
}

}  // namespace dovetail::cli
