// A few passes over the work, with no simulation, so that the largest traces stay quick. No finding is
// charged twice for the same time, so none exceeds the span.

#include "traces/findings.hpp"

#include <algorithm>

#include "traces/machine_fit.hpp"
#include "traces/page_faults.hpp"

namespace dovetail::detail {
namespace {

/// Finds the time that commands lose while they run.
class busy_finder {
public:
  busy_finder(const device_work& work, const interval_set& computing, cost_ledger& ledger)
      : work_(&work),
        computing_(&computing),
        ledger_(&ledger),
        tiny_(work),
        link_(fit_link(work, guess_set::usual)),
        usual_rate_(usual_pinned_rate(work.source->devices.at(work.id).name)),
        local_kernels_(work.time_of([](const gpu_operation& each) {
          return each.kind == command_kind::kernel && each.role != operation_role::collective;
        })) {}

  void charge(std::span<const traced_launch* const> by_start) {
    for (const traced_launch* each : by_start) {
      if ((*each)->role == operation_role::collective) {
        charge_collective(*each);
      } else if ((*each)->role == operation_role::migration) {
        charge_migration(*each);
      } else if (is_copy((*each)->kind)) {
        charge_copy(*each);
      }
    }
    charge_single_stream();
  }

private:
  void charge_collective(const traced_launch& collective) {
    const interval fresh = communicated_.of(*collective.operation);
    ledger_->charge(finding_kind::exposed_communication, collective->name, collective->start,
                    fresh.length() - local_kernels_.within(fresh));
  }

  /// Any idle time before it is charged with its gap.
  void charge_migration(const traced_launch& migration) {
    const interval fresh = faulted_.of({migration->start - fault_latency(guess_set::usual), migration->end});
    const duration moving_from = std::max(fresh.start, migration->start);
    ledger_->charge(finding_kind::unified_memory, migration->name, migration->start,
                    local_kernels_.within({fresh.start, moving_from}) + fresh.end - moving_from);
  }

  /// A pinned copy's time beyond the usual one for its card, if that is no mere latency or busy neighbour.
  [[nodiscard]] duration time_beyond_usual(const traced_launch& copy) const {
    constexpr double slowest_part = 0.6;
    constexpr double kept_in_duplex = 0.65;
    if (!usual_rate_ || copy->memory != host_memory::pinned || copy->bytes < kibibytes(256)) return {};
    const copy_time time = link_.times[&copy - work_->launches.data()];
    const double own_us = to_us(time.alone) + kept_in_duplex * to_us(time.duplex);
    const double usual_us = static_cast<double>(copy->bytes.count) * 1e6 / usual_rate_->bytes_per_second;
    const bool is_slow = own_us > usual_us / slowest_part + to_us(longest_pause);
    return is_slow ? from_us(to_us(copy->length()) * (1 - usual_us / own_us)) : duration{};
  }

  void charge_copy(const traced_launch& copy) {
    const interval fresh = copied_.of(*copy.operation);
    const duration seen = fresh.length() - computing_->within(fresh);
    duration lost = std::min(seen, time_beyond_usual(copy));
    if (lost > duration{}) ledger_->charge(finding_kind::slow_link, copy->name, copy->start, lost);
    if (pageable_kind(*copy.operation) == finding_kind::pageable_copies) {
      lost = std::min(
          seen, copy->length() - time_if_pinned(link_.directions[copy->kind], copy->bytes, copy->length()));
      ledger_->charge(finding_kind::pageable_copies, copy->name, copy->start, lost);
    }
    if (tiny_.kind_of(copy)) {
      ledger_->charge(finding_kind::tiny_copies, copy->name, copy->start, seen - lost);
    } else {
      hideable_.emplace_back(&copy, seen - lost);
    }
  }

  /// With perfect overlap, only the busiest engine's time would be left.
  void charge_single_stream() {
    const auto is_the_programs = [&](const std::vector<position>& stream) {
      return work_->launches[stream.front()]->role != operation_role::migration;
    };
    if (std::ranges::count_if(work_->streams, is_the_programs) > 1) return;
    by_engine<duration> loads;
    for (const auto& [copy, time] : hideable_) loads[(*copy)->kind] += time;
    const duration copying = loads[command_kind::h2d] + loads[command_kind::d2h];
    const duration busiest =
        std::max({loads[command_kind::h2d], loads[command_kind::d2h], computing_->total()});
    const double part = to_us(copying + computing_->total() - busiest) / std::max(to_us(copying), 1e-6);
    for (const auto& [copy, time] : hideable_) {
      ledger_->charge(work_->default_stream ? finding_kind::default_stream : finding_kind::one_stream,
                      (*copy)->name, (*copy)->start, std::min(time, from_us(part * to_us(time))));
    }
  }

  const device_work* work_;
  const interval_set* computing_;
  cost_ledger* ledger_;
  tiny_commands tiny_;
  fitted_link link_;
  std::optional<bandwidth> usual_rate_;
  interval_set local_kernels_;  // All but collectives.
  new_time communicated_;
  new_time faulted_;
  new_time copied_;
  std::vector<std::pair<const traced_launch*, duration>> hideable_;
};

}  // namespace

std::vector<finding> cost_ledger::findings(const device_work& work) const {
  constexpr std::size_t most_named = 3;
  std::map<finding_kind, std::map<std::string, culprit>> by_name;
  for (const auto& [key, entry] : entries_) {
    culprit& sum = by_name[key.first][short_name(work.source->names[key.second])];
    sum.count += entry.count;
    sum.cost += entry.cost;
    if (entry.worst > sum.worst) std::tie(sum.worst, sum.worst_at) = std::pair(entry.worst, entry.worst_at);
  }
  std::vector<finding> all;
  for (auto& [kind, culprits] : by_name) {
    finding found{kind, work.id};
    for (auto& [name, each] : culprits) {
      found.cost += each.cost;
      found.count += each.count;
      found.culprits.emplace_back(each).name = name;
    }
    std::ranges::stable_sort(found.culprits, std::greater{}, &culprit::cost);
    found.culprits.resize(std::min(most_named, found.culprits.size()));
    if (found.cost > duration{}) all.push_back(std::move(found));
  }
  std::ranges::stable_sort(all, std::greater{}, &finding::cost);
  return all;
}

std::vector<finding> findings_in(const device_work& work) {
  std::vector<const traced_launch*> by_start;
  by_start.reserve(work.launches.size());
  for (const traced_launch& each : work.launches) by_start.push_back(&each);
  std::ranges::stable_sort(by_start, {}, [](const traced_launch* each) { return each->operation; });
  const interval_set computing = work.time_of([](const gpu_operation& each) { return !is_copy(each.kind); });
  cost_ledger ledger;
  charge_idle_time(work, by_start, ledger);
  busy_finder(work, computing, ledger).charge(by_start);
  charge_waits(work, by_start, computing, ledger);
  charge_lost_overlap(work, computing, ledger);
  return ledger.findings(work);
}

}  // namespace dovetail::detail
