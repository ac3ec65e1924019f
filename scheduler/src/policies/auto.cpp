// Works wherever the model is right and there is time to plan. Fails to repay its planning on work that runs
// once and is short.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "policies/built_in.hpp"
#include "search/search.hpp"

namespace dovetail::detail {
namespace {

class automatic final : public laned_policy {
public:
  explicit automatic(const arguments& given)
      : laned_policy(rule_from(given)),
        rule_(rule_from(given)),
        orders_only_(given.choice("choose", {"all", "order"}) == 1),
        has_foresight_(given.has("foresight") && given.choice("foresight", {"no", "yes"}) == 1) {
    try {
      if (given.has("minimise")) options_.objective = run_figure(given.text("minimise"));
    } catch (const value_error& error) {
      given.refuse("minimise", error.what());
    }
    options_.seed = static_cast<std::uint64_t>(given.integer("seed", 0, std::int64_t{1} << 53));
    options_.threads =
        given.has("threads") ? static_cast<std::uint32_t>(given.integer("threads", 0, 4'096)) : UINT32_MAX;
    if (given.has("budget")) read_budget(given);
    if (given.has("lanes") && !orders_only_)
      given.refuse("lanes", "the search chooses them, unless choose=order");
  }

  std::optional<schedule> search(const workload& resolved, const machine& target,
                                 search_scope scope) override {
    if (resolved.tasks.empty()) return std::nullopt;
    search_options options = options_;
    options.threads = std::min(options.threads, cpu_threads(target));
    options.orders_only = orders_only_ || scope == search_scope::order;
    if (options.orders_only || scope == search_scope::pieces) options.dispatch = rule_;
    try {
      if (!options.objective.is_makespan()) options.objective.check_class(terms_of(resolved));
    } catch (const value_error& error) {
      throw input_error(fmt::format("{}: auto: minimise: {}", printable(resolved.origin), error.what()));
    }
    const std::vector<duration> known = times_known(resolved);
    if (!has_foresight_ && std::ranges::min(known) < std::ranges::max(known))
      return search_online(resolved, target, options);
    return search_schedule(resolved, target, options).found;
  }

private:
  static lane_rule rule_from(const arguments& given) {
    return {.kernel_lanes =
                given.has("lanes") ? static_cast<std::uint32_t>(given.integer("lanes", 1, 64)) : 1};
  }

  void read_budget(const arguments& given) {
    const std::string& text = given.text("budget");
    const std::string_view unit = unit_of(text);
    if (is_time_unit(unit)) {
      options_.time = given.time("budget");
    } else if (lower(unit) == "evals" || lower(unit) == "evaluations") {
      const arguments count("auto", {{"budget", text.substr(0, text.size() - unit.size())}});
      options_.evaluations = count.integer("budget", 0, 1'000'000'000'000);
    } else {
      given.refuse("budget",
                   fmt::format("{} needs a unit: a time such as 1s or 200us, or evaluations as in 5000evals",
                               quote(text)));
    }
  }

  lane_rule rule_;
  bool orders_only_;
  bool has_foresight_;
  search_options options_;
};

}  // namespace

policy_info auto_policy() {
  return {
      .name = "auto",
      .summary = "Searches with the model for order, tiles, CPU share, merging, streams and depth together",
      .parameters = {{"budget", "", "planning time such as 1s, or 5000evals; unset, up to 2000evals"},
                     {"seed", "0", "of the search; --seed sets it too"},
                     {"choose", "all", "all, or order (whole tasks on lanes)"},
                     {"threads", "", "the most CPU threads; unset, all of the machine's"},
                     {"lanes", "", "for kernels, under choose=order; unset, 1"},
                     {"minimise", "", "any figure of a run, though a rate is maximised; unset, makespan_us"},
                     {"foresight", "",
                      "yes lets it see tasks before they arrive, which no live system could; unset, no"}},
      .make = [](const arguments& given) { return std::make_unique<automatic>(given); }};
}

}  // namespace dovetail::detail
