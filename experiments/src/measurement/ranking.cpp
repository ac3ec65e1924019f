#include "dovetail/experiments/ranking.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/analysis/validity.hpp"
#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail::experiments {
namespace {

struct candidate {
  std::string spec;
  bool is_variant = false;  ///< The caller wrote it, so a bad value in it is the caller's to correct.
};

detail::run_figure figure_to_rank_by(const workload& work, const rank_options& options) try {
  const bool has_deadlines =
      std::ranges::any_of(work.tasks, [](const task& each) { return each.deadline.has_value(); });
  detail::run_figure figure(!options.by.empty() ? options.by
                            : has_deadlines     ? "missed_deadlines"
                                                : "makespan_us");
  if (!figure.is_makespan()) figure.check_class(detail::terms_of(work));
  return figure;
} catch (const detail::value_error& error) {
  throw input_error(fmt::format("--by: {}", error.what()));
}

std::vector<candidate> candidates_for(const workload& work, const ranking& begun,
                                      const policy_registry& policies, const rank_options& options) {
  std::vector<candidate> all;
  for (const policy_info& each : policies.all()) {
    const bool has_objective =
        !begun.by.is_makespan() && std::ranges::count(each.parameters, "minimise", &parameter::name) > 0;
    all.push_back({has_objective ? fmt::format("{}:minimise={}", each.name, begun.by.name()) : each.name});
  }
  for (const std::string& spec : options.variants) all.push_back({spec, true});
  // With its defaults, `split` uses no CPU.
  if (std::ranges::any_of(work.tasks, [](const task& each) { return each.cpu_time.has_value(); }))
    all.push_back({fmt::format("split:way=4,threads={}", cpu_threads(begun.target))});
  return all;
}

void add_fault(ranking& result, const std::string& policy, const std::string& fault) {
  result.refused.push_back({policy, fault});
  result.faults.push_back(fault);
}

/// Adds the policy to those that are ranked, or to those that are refused.
void add_prediction(ranking& result, const workload& work, const policy_choice& chosen) try {
  const machine& target = result.target;
  const auto start = std::chrono::steady_clock::now();
  schedule planned = make_schedule(work, target, chosen);
  const duration planning = std::chrono::steady_clock::now() - start;
  timeline predicted = predict(planned, target);
  if (const auto violations = find_violations(predicted, planned.work, target); !violations.empty())
    throw run_error(fmt::format("under policy {}, {}", detail::quote(chosen.name), violations.front()));
  detail::check_lower_bound(chosen, planned.work, target, predicted, result.lower_bound);
  result.policies.push_back({chosen.name, std::move(planned), planning, std::move(predicted)});
} catch (const input_error& error) {
  result.refused.push_back({chosen.name, error.what()});
} catch (const run_error& error) {
  add_fault(result, chosen.name, error.what());
} catch (const std::exception& error) {
  add_fault(result, chosen.name,
            fmt::format("policy {} threw: {}", detail::quote(chosen.name), detail::printable(error.what())));
}

/// Plans and predicts in a child process, and returns the policy's fault, or an empty text.
std::string fault_in_child(const ranking& begun, const workload& work, const policy_registry& policies,
                           const std::string& spec, const rank_options& options) {
  if (options.on_step) options.on_step("trying " + spec);
  const isolated_result child = run_isolated(options.timeout, [&] {
    ranking alone{begun.target, begun.lower_bound};
    add_prediction(alone, work, policies.choose(spec, options.seed));
    return alone.faults.empty() ? "" : alone.faults.front();
  });
  if (child.how == isolated_result::ending::refused) return "";  // A bad parameter is no fault of the policy.
  if (!child.was_cut_short()) return child.text;
  return fmt::format(
      "{}, {}{}", child.blame.empty() ? "while policy " + detail::quote(spec) + " ran" : child.blame,
      child.text, child.how == isolated_result::ending::hung ? "; --timeout gives it longer" : "");
}

/// Returns the policies that may run in this process, and adds the others to those that are refused.
std::vector<policy_choice> admit(ranking& result, const workload& work, const policy_registry& policies,
                                 const rank_options& options) {
  for (const auto& [path, crash] : options.crashed_plugins) add_fault(result, path, crash);
  std::vector<policy_choice> choices;
  for (const candidate& each : candidates_for(work, result, policies, options)) {
    const std::string_view name = detail::name_in_spec(each.spec);
    if (std::ranges::count(result.refused, each.spec, &refusal::policy) > 0) continue;
    if (!options.crashed_plugins.empty() &&
        std::ranges::count(policies.all(), name, &policy_info::name) == 0) {
      result.refused.push_back({each.spec, "no plug-in that could be loaded has it"});
      continue;
    }
    const std::string fault =
        options.untrusted.contains(name) ? fault_in_child(result, work, policies, each.spec, options) : "";
    if (!fault.empty()) {
      add_fault(result, each.spec, fault);
      continue;
    }
    try {
      policy_choice chosen = policies.choose(each.spec, options.seed);
      if (std::ranges::count(choices, chosen.name, &policy_choice::name) == 0)
        choices.push_back(std::move(chosen));
    } catch (const input_error& error) {
      if (each.is_variant) throw;
      // It has a parameter without a default, which a variant may supply.
      if (std::ranges::count(options.variants, name, detail::name_in_spec) == 0)
        result.refused.push_back({each.spec, error.what()});
    }
  }
  return choices;
}

ranking with_predictions(ranking result, const workload& work, std::span<const policy_choice> choices,
                         const step_callback& on_step) {
  if (choices.empty()) throw input_error("there is no policy to rank");
  const std::size_t not_admitted = result.refused.size();
  for (std::size_t at = 0; at < choices.size(); ++at) {
    if (on_step) on_step(fmt::format("policy {} of {}, {}", at + 1, choices.size(), choices[at].name));
    add_prediction(result, work, choices[at]);
  }
  if (result.policies.empty()) throw input_error(result.refused.at(not_admitted).cause);
  return result;
}

ranking sorted_with_service(ranking result, const workload& work) {
  const detail::service_terms terms = detail::terms_of(work);
  for (ranked_policy& each : result.policies) {
    const timeline& run = each.measured ? each.measured->traced : each.predicted;
    if (!run.entries.empty()) each.service = detail::service_of(run, each.planned.work, terms);
  }
  std::ranges::stable_sort(result.policies, {}, [&](const ranked_policy& each) {
    service_figures figures = each.service.value_or(service_figures{});
    figures.makespan = each.makespan();
    return std::tuple(!each.service && !result.by.is_makespan(), result.by.standing_of(figures),
                      figures.makespan);
  });
  return result;
}

}  // namespace

ranking rank(const workload& resolved, const machine& target, const policy_registry& policies,
             const rank_options& options) {
  ranking result{.target = target,
                 .lower_bound = lower_bound(resolved, target),
                 .by = figure_to_rank_by(resolved, options)};
  const std::vector<policy_choice> choices = admit(result, resolved, policies, options);
  return sorted_with_service(with_predictions(std::move(result), resolved, choices, options.on_step),
                             resolved);
}

ranking rank_on_gpu(const workload& resolved, const machine& target, const policy_registry& policies,
                    const gpu_opener& open, const rank_options& options, const measure_options& measuring) {
  ranking result{.target = target,
                 .lower_bound = lower_bound(resolved, target),
                 .by = figure_to_rank_by(resolved, options)};
  const std::vector<policy_choice> choices = admit(result, resolved, policies, options);
  const std::vector<schedule> drafts =
      collect(with_predictions(result, resolved, choices, options.on_step).policies, &ranked_policy::planned);
  const auto gpu = open();
  meter instrument(*gpu, target, measuring);
  instrument.refresh_cpu(drafts);
  result.target = instrument.current_machine();
  result.lower_bound = lower_bound(resolved, result.target);
  result = with_predictions(std::move(result), resolved, choices, options.on_step);
  std::vector<measurement> measured = instrument.measure(collect(result.policies, &ranked_policy::planned));
  for (std::size_t at = 0; at < measured.size(); ++at) {
    ranked_policy& each = result.policies[at];
    for (const std::string& fault : measured[at].faults)
      result.faults.push_back(fmt::format("{}: {}", each.policy, fault));
    each.predicted = measured[at].record.predicted;
    each.measured = std::move(measured[at]);
  }
  return sorted_with_service(std::move(result), resolved);
}

}  // namespace dovetail::experiments
