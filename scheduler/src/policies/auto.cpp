// Works wherever the model is right and there is time to plan. Fails to repay its planning on work that runs
// once and is short, and it knows nothing of deadlines.

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "policies/built_in.hpp"
#include "search/search.hpp"

namespace dovetail::detail {
namespace {

/// About a tenth of a second beyond what the starts take, yet the same on every computer.
std::uint64_t usual_evaluations(const workload& work) {
  constexpr std::uint64_t commands_to_simulate = 150'000;
  constexpr std::uint64_t most = 2'000;
  std::uint64_t commands = 1;
  for (const task& each : work.tasks) commands += each.commands.size();
  return std::min(most, commands_to_simulate / commands);
}

/// A workload of few commands can have thousands once it is tiled.
constexpr std::uint64_t usual_commands_with_tiles = 300'000;

class automatic final : public laned_policy {
public:
  explicit automatic(const arguments& given)
      : laned_policy(rule_from(given)),
        rule_(rule_from(given)),
        orders_only_(given.choice("choose", {"all", "order"}) == 1) {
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
    if (!options.time && !options.evaluations) {
      options.evaluations = usual_evaluations(resolved);
      options.simulated_commands = usual_commands_with_tiles;
    }
    options.orders_only = orders_only_ || scope == search_scope::order;
    if (options.orders_only || scope == search_scope::pieces) options.dispatch = rule_;
    return search_schedule(resolved, target, options);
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
                     {"lanes", "", "for kernels, under choose=order; unset, 1"}},
      .make = [](const arguments& given) { return std::make_unique<automatic>(given); }};
}

}  // namespace dovetail::detail
