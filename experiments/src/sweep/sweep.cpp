#include "dovetail/experiments/sweep.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/internal/paths.hpp"
#include "dovetail/experiments/sweep_views.hpp"
#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/src/sweep/journal.hpp"

namespace dovetail::experiments {
namespace {

case_result result_of_child(const isolated_result& ended) {
  constexpr std::array by_ending{case_status::ok, case_status::refused, case_status::failed,
                                 case_status::crashed, case_status::hung};
  const case_status status = by_ending.at(static_cast<std::size_t>(ended.how));
  if (status == case_status::ok) return result_from(ended.text).value_or(case_result{case_status::crashed});
  case_result result{.status = status, .message = detail::printable(ended.text)};
  if (status == case_status::hung) result.figures.back() = to_us(ended.took);
  return result;
}

sweep_group group_from(std::size_t first, const sweep_spec& spec, const sweep_results& results) {
  std::vector<std::vector<double>> values(figures_shown(spec));
  std::map<std::string, std::vector<double>> class_values;
  for (std::size_t number = first; number < first + spec.seeds.size(); ++number) {
    const case_result& result = results.at(number);
    if (result.status != case_status::ok) continue;
    for (std::size_t at = 0; at < values.size(); ++at) values[at].push_back(result.figures.at(at));
    for (const auto& [name, value] : result.class_figures) class_values[name].push_back(value);
  }
  sweep_group group{first, values.front().size()};
  if (group.ok > 0) std::ranges::transform(values, std::back_inserter(group.figures), detail::estimate_mean);
  for (const auto& [name, own] : class_values)
    group.class_figures[name] = {own.size(), detail::estimate_mean(own)};
  return group;
}

}  // namespace

std::string sweep_options::stem() const {
  return shards == 0 ? "results" : fmt::format("shard-{}-of-{}", shard, shards);
}

std::vector<std::size_t> cases_in(const sweep_spec& spec, const sweep_options& options) {
  const std::size_t step = std::max<std::size_t>(options.shards, 1);
  if (options.shard >= step) throw input_error(fmt::format("the shard must be below {}", step));
  std::vector<std::size_t> cases;
  for (std::size_t number = options.shard; number < spec.size(); number += step) cases.push_back(number);
  return cases;
}

sweep_results saved_results(const sweep_spec& spec, const sweep_options& options) {
  const results_by_key saved = read_journals(options.folder);
  sweep_results results;
  for (const std::size_t number : cases_in(spec, options)) {
    if (const auto found = saved.find(spec.key_of(number)); found != saved.end())
      results[number] = found->second;
  }
  return results;
}

std::vector<std::size_t> pending_cases(const sweep_spec& spec, const sweep_options& options,
                                       const sweep_results& known) {
  std::vector<std::size_t> cases = cases_in(spec, options);
  std::erase_if(cases, [&](std::size_t number) {
    const auto found = known.find(number);
    return found != known.end() && !(options.retry && found->second.is_fault()) &&
           !found->second.hung_before(spec.timeout);
  });
  return cases;
}

sweep_results run_sweep(const sweep_spec& spec, const policy_registry& policies, const sweep_options& options,
                        sweep_results known, const progress_callback& on_progress) {
  const std::vector<std::size_t> pending = pending_cases(spec, options, known);
  if (pending.empty()) return known;
  std::optional<journal> log;
  if (!options.folder.empty()) {
    make_folder(options.folder.string());
    log.emplace(options.folder / options.stem());
  }
  std::size_t done = 0;
  run_isolated(
      pending.size(), {options.jobs > 0 ? options.jobs : usable_cores(), spec.timeout},
      [&](std::size_t at) { return to_line(run_case(spec[pending[at]], policies, spec.has_noise)); },
      [&](std::size_t at, const isolated_result& ended) {
        const case_result& result = known[pending[at]] = result_of_child(ended);
        if (log) log->add(spec.key_of(pending[at]), result);
        if (on_progress) on_progress(++done, pending.size());
        return true;
      });
  return known;
}

void check_complete(const sweep_spec& spec, const sweep_options& options, const sweep_results& results) {
  if (results.size() == spec.size()) return;
  std::size_t first = 0;
  while (results.contains(first)) ++first;
  throw input_error(fmt::format(
      "{}: {} of {} cases have no result, the first being case {}. Every shard's journal "
      "must be there, from the same spec, files and plug-ins; without --merge, the rest runs here",
      detail::printable(options.folder.string()), spec.size() - results.size(), spec.size(), first));
}

void fail_on_cases(const sweep_spec& spec, const sweep_options& options, const sweep_results& results) {
  const auto is_fault = [](const auto& each) { return each.second.is_fault(); };
  if (const auto first = std::ranges::find_if(results, is_fault); first != results.end()) {
    throw run_error(fmt::format(
        "{} of the cases failed, crashed or hung, the first under policy {}: {}; --retry runs them again",
        std::ranges::count_if(results, is_fault), detail::quote(spec[first->first].policy->spec()),
        detail::printable(first->second.message)));
  }
  const auto is_ok = [](const auto& each) { return each.second.status == case_status::ok; };
  if (options.shards == 0 && std::ranges::none_of(results, is_ok)) throw run_error("every case was refused");
}

std::vector<sweep_group> groups_of(const sweep_spec& spec, const sweep_results& results) {
  std::vector<sweep_group> groups;
  for (std::size_t first = 0; first < spec.size(); first += spec.seeds.size())
    groups.push_back(group_from(first, spec, results));
  return groups;
}

}  // namespace dovetail::experiments
