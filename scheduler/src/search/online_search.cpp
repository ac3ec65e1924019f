// auto for tasks that arrive over time. At an arrival it chooses the policy that plans those tasks and goes
// on with all that are pending, from what is known by then.

#include <algorithm>

#include <fmt/format.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/internal/pieces.hpp"
#include "plan_context.hpp"
#include "search/phased_policy.hpp"
#include "search/search.hpp"
#include "search/starts.hpp"

namespace dovetail::detail {
namespace {

/// These tasks, which must be sorted, with the dependencies among them.
workload only_tasks(const workload& whole, std::span<const task_id> kept) {
  const auto is_dropped = [&](task_id id) { return !std::ranges::binary_search(kept, id); };
  const auto number_of = [&](task_id id) {
    return static_cast<task_id>(std::ranges::lower_bound(kept, id) - kept.begin());
  };
  workload part{.origin = whole.origin, .buffers = whole.buffers};
  for (const task_id id : kept) {
    task& each = part.tasks.emplace_back(whole.tasks[id]);
    std::erase_if(each.after, is_dropped);
    std::erase_if(each.waits, [&](const event_wait& wait) { return is_dropped(wait.on.task); });
    std::ranges::transform(each.after, each.after.begin(), number_of);
    for (event_wait& wait : each.waits) wait.on.task = number_of(wait.on.task);
    for (const data_edge& edge : std::ranges::equal_range(whole.data, id, {}, &data_edge::to)) {
      if (!is_dropped(edge.from)) part.data.push_back({number_of(edge.from), number_of(id), edge.bytes});
    }
  }
  return part;
}

/// Gives a batch the pieces and the order that a search found for those tasks alone, which are `sources`.
void plan_as_found(planner& waiting, const search_result& alone, std::span<const task_id> sources) {
  plan_shape shape = alone.shape;
  shape.cuts.assign(sources.back() + 1, {});
  for (std::size_t at = 0; at < sources.size(); ++at) shape.cuts[sources[at]] = alone.shape.cuts[at];
  policy_for(std::move(shape))->plan(waiting);

  const auto found = pieces_by_source(alone.found.work, sources.size());
  std::vector<std::size_t> placed(sources.size());
  std::vector<std::pair<task_id, task_id>> by_position;
  for (const task_id id : waiting.tasks()) {
    const auto at =
        static_cast<std::size_t>(std::ranges::lower_bound(sources, waiting[id].source) - sources.begin());
    by_position.emplace_back(found[at][std::min(placed[at]++, found[at].size() - 1)], id);
  }
  std::ranges::sort(by_position);
  std::vector<task_id> order(by_position.size());
  std::ranges::transform(by_position, order.begin(), &std::pair<task_id, task_id>::second);
  waiting.order(std::move(order));
}

class online_search final : public policy {
public:
  online_search(const workload& resolved, const machine& target, const search_options& options)
      : source_(&resolved), machine_(&target), options_(options), budget_(options.time, std::nullopt) {
    const policy_registry built_in = built_in_policies();
    for (const start& each : starts_for(resolved, target, options)) {
      if (each.spec == "clockwork" && !options.objective.counts_rejections()) continue;
      contender& added = contenders_.emplace_back(built_in.choose(each.spec));
      added.dispatch = added.plans;
      if (const auto rule = options.dispatch)
        added.dispatch = {"lanes", [rule] { return std::make_unique<laned_policy>(*rule); }};
      added.planning = added.plans.make();
      added.issues_late = each.issues_late;
      added.may_plan_slowly = each.is_on_lanes;
      if (each.spec == "quick") quickest_ = contenders_.size() - 1;
      // Until the tasks show what is better, it commits to as little as it can.
      if (each.spec == (options.objective.is_makespan() ? "priority:streams=8" : "earliest-deadline"))
        leader_ = contenders_.size() - 1;
    }
  }

  schedule run() && {
    const policy_choice phased{"auto",
                               [phases = phases_] { return std::make_unique<phased_policy>(phases); }};
    schedule result = plan_context(*source_, *machine_, phased).plan(*this);
    result.work = stage_buffers(std::move(result.work), *machine_, *phased.make(), "auto");
    const duration predicted = budget_.has_time() ? predict(result, *machine_).makespan : duration::max();
    result.searched = {.planning = budget_.elapsed(),
                       .evaluations = budget_.evaluations(),
                       .predicted = predicted,
                       .dispatch = phases_in_words()};
    return result;
  }

  void plan(planner& waiting) override {
    constexpr std::size_t thorough_batches =
        64;  // After so many, it thinks again only at one batch in these.
    std::vector<task_id> sources;
    for (const task_id id : waiting.tasks()) sources.push_back(waiting[id].source);
    const duration now = waiting[0].arrival;
    must_issue_late_ |= !options_.dispatch && std::ranges::any_of(sources, [&](task_id id) {
      return std::ranges::any_of(source_->tasks[id].commands, &command::pageable);
    });
    const bool is_due = batches_ < thorough_batches || batches_ % thorough_batches == 0;
    ++batches_;
    if (options_.objective.is_makespan() && is_due && budget_.has_time())
      return plan_for_soonest_end(waiting, sources, now);
    if (!options_.objective.is_makespan()) follow_best_so_far(sources);
    if (!budget_.has_time() && contenders_[leader_].may_plan_slowly) leader_ = quickest_;
    enter_phase({now, contenders_[leader_].dispatch});
    contenders_[leader_].planning->plan(waiting);
  }

private:
  struct contender {
    policy_choice plans;
    policy_choice dispatch;
    std::unique_ptr<policy> planning;  ///< It lasts from batch to batch.
    bool issues_late = false;
    bool may_plan_slowly = false;
  };

  void enter_phase(policy_phase next) {
    if (phases_->empty() || phases_->back().rules.name != next.rules.name)
      phases_->push_back(std::move(next));
  }

  /// Takes the plan and the dispatch under which all that is known would end first.
  void plan_for_soonest_end(planner& waiting, std::span<const task_id> sources, duration now) {
    std::optional<std::tuple<duration, planner, policy_choice>> best;
    const auto consider = [&](const policy_choice& dispatch, const auto& make_plan, double handicap = 1) {
      phases_->push_back({now, dispatch});
      budget_.charge(1);
      bool is_best = false;
      try {
        planner trial = waiting;
        make_plan(trial);
        const duration end = from_us(handicap * to_us(trial.cost().makespan));
        is_best = !best || end < std::get<duration>(*best);
        if (is_best) best.emplace(end, std::move(trial), dispatch);
      } catch (const input_error&) {  // NOLINT(bugprone-empty-catch): that policy declines these tasks.
      }
      phases_->pop_back();
      return is_best;
    };
    // A small gain on the first tasks is not worth a held host when the next ones come.
    const double handicap = must_issue_late_ && batches_ == 1 ? 1.15 : 1;
    const std::size_t first = leader_;
    for (std::size_t turn = 0; turn < contenders_.size() && (!best || budget_.has_time()); ++turn) {
      const std::size_t at = (first + turn) % contenders_.size();
      const contender& one = contenders_[at];
      if (must_issue_late_ && !one.issues_late) continue;
      if (consider(
              one.dispatch, [&](planner& trial) { one.planning->plan(trial); }, turn == 0 ? 1 : handicap))
        leader_ = at;
    }
    if (const std::optional<search_result> alone = must_issue_late_ ? std::nullopt : search_alone(sources)) {
      const policy_choice dispatch{alone->found.searched.value().dispatch, alone->found.dispatch.make};
      consider(dispatch, [&](planner& trial) { plan_as_found(trial, *alone, sources); });
    }
    enter_phase({now, best ? std::get<policy_choice>(*best) : contenders_[leader_].dispatch});
    if (best) waiting = std::get<planner>(std::move(*best));
  }

  /// The whole search, on a batch as if the GPU were idle.
  [[nodiscard]] std::optional<search_result> search_alone(std::span<const task_id> sources) try {
    constexpr std::uint64_t evaluations_for_a_task = 100;
    if (!source_->buffers.empty() || !budget_.has_time()) return std::nullopt;
    if (sources.size() == 1 && !source_->tasks[sources.front()].divisible) return std::nullopt;
    workload batch = only_tasks(*source_, sources);
    if (!batch.data.empty()) return std::nullopt;
    for (task& each : batch.tasks) {
      each.arrival = {};
      each.deadline.reset();
    }
    search_options own = options_.with_budget_for(batch);
    if (options_.time) own.time = (*options_.time - budget_.elapsed()) / 2;
    if (!options_.time && !options_.evaluations)
      own.evaluations = std::min(own.evaluations.value(), evaluations_for_a_task * sources.size());
    search_result found = search_schedule(batch, *machine_, own);
    budget_.charge(found.found.searched.value().evaluations);
    return found;
  } catch (const input_error&) {
    return std::nullopt;
  }

  /// A latency depends on what is yet to come, of which the tasks so far are the best guess. So whenever
  /// those have grown by half, the policy that would have served them best takes over.
  void follow_best_so_far(std::span<const task_id> sources) {
    constexpr std::size_t most_known = 4'096;
    if (known_.size() > most_known) return;
    known_.insert(known_.end(), sources.begin(), sources.end());
    if (known_.size() < next_review_) return;
    next_review_ = known_.size() * 3 / 2;
    std::ranges::sort(known_);
    const workload past = only_tasks(*source_, known_);
    const service_terms terms = terms_of(past);
    std::optional<run_figure::standing> best = standing_of(contenders_[leader_], past, terms);
    for (std::size_t at = 0; at < contenders_.size() && budget_.has_time(); ++at) {
      const auto standing = at == leader_ ? std::nullopt : standing_of(contenders_[at], past, terms);
      if (!standing || (best && *best <= *standing)) continue;
      best = standing;
      leader_ = at;
    }
  }

  [[nodiscard]] std::optional<run_figure::standing> standing_of(const contender& one, const workload& past,
                                                                const service_terms& terms) try {
    if (!budget_.has_time()) return std::nullopt;
    budget_.charge(1);
    schedule planned = make_schedule(past, *machine_, one.plans);
    planned.dispatch = one.dispatch;
    return options_.objective.standing_of(service_of(predict(planned, *machine_), planned.work, terms));
  } catch (const input_error&) {
    return std::nullopt;
  }

  [[nodiscard]] std::string phases_in_words() const {
    const std::string& last = phases_->back().rules.name;
    const std::string how =
        last.starts_with("on ") || last.starts_with("as ") ? last : fmt::format("as {} does", last);
    return phases_->size() == 1 ? how : fmt::format("in {} phases, the last {}", phases_->size(), how);
  }

  const workload* source_;
  const machine* machine_;
  search_options options_;
  search_budget budget_;
  std::vector<contender> contenders_;
  std::size_t leader_ = 0;
  std::size_t quickest_ = 0;  // It plans without simulating.
  std::shared_ptr<std::vector<policy_phase>> phases_ = std::make_shared<std::vector<policy_phase>>();
  std::size_t batches_ = 0;
  // A pageable copy that is issued early holds the host, which then cannot serve what arrives meanwhile.
  bool must_issue_late_ = false;
  std::vector<task_id> known_;
  std::size_t next_review_ = 0;
};

}  // namespace

schedule search_online(const workload& resolved, const machine& target, const search_options& options) {
  return online_search(resolved, target, options).run();
}

}  // namespace dovetail::detail
