#include "dovetail/analysis/validity.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail {
namespace {

using detail::pretty;

/// Some amount of a resource, held for some time.
struct holding {
  duration from{};
  duration until{};
  std::uint64_t amount = 0;
  const timeline_entry* holder = nullptr;
};

class checker {
public:
  checker(const timeline& run, const workload& planned, const machine& target, validity_rules rules)
      : run_(&run),
        work_(&planned),
        machine_(&target),
        engine_of_(target),
        rules_(rules),
        number_(planned),
        entry_of_(number_.size()) {}

  std::vector<std::string> check() && {
    check_completeness();
    if (!found_.empty()) return std::move(found_);
    for (const timeline_entry& entry : run_->entries) check_command(entry);
    check_streams();
    if (rules_.engine_limits) check_engines();
    check_memory();
    return std::move(found_);
  }

private:
  [[nodiscard]] std::string name(command_ref ref) const {
    return describe(work_->tasks[ref.task], ref.index);
  }
  [[nodiscard]] const command& command_of(command_ref ref) const {
    return work_->tasks[ref.task].commands[ref.index];
  }
  void report(command_ref ref, std::string_view fault) {
    found_.push_back(fmt::format("{} {}", name(ref), fault));
  }

  void check_completeness() {
    for (const timeline_entry& entry : run_->entries) {
      if (entry.ref.task >= work_->tasks.size() ||
          entry.ref.index >= work_->tasks[entry.ref.task].commands.size()) {
        found_.push_back(
            fmt::format("command {} of task {} is not in the workload", entry.ref.index + 1, entry.ref.task));
      } else if (std::exchange(entry_of_[number_(entry.ref)], &entry) != nullptr) {
        report(entry.ref, "ran twice");
      }
    }
    for (task_id id = 0; id < work_->tasks.size(); ++id) {
      for (command_ref ref{id, 0}; ref.index < work_->tasks[id].commands.size(); ++ref.index) {
        if (entry_of_[number_(ref)] == nullptr) report(ref, "never ran");
      }
    }
  }

  void expect_ended(const timeline_entry* earlier, const timeline_entry& later, std::string_view why) {
    if (earlier == nullptr || earlier->end <= later.start + rules_.tolerance) return;
    report(later.ref, fmt::format("started {} before the end of {}, though {}",
                                  pretty(earlier->end - later.start), name(earlier->ref), why));
  }

  void check_command(const timeline_entry& entry) {
    const command& what = command_of(entry.ref);
    if (entry.kind != what.kind || entry.engine != engine_of_(what.kind))
      report(entry.ref, "ran on the wrong engine");
    if (entry.end < entry.start) report(entry.ref, "ended before it started");
    if (entry.start + rules_.tolerance < entry.issued) report(entry.ref, "started before it was issued");
    if (entry.issued < work_->tasks[entry.ref.task].arrival)
      report(entry.ref, "was issued before its task arrived");
    if (entry.end > run_->makespan + rules_.tolerance) report(entry.ref, "ended after the makespan");
    detail::for_each_predecessor(*work_, entry.ref, [&](command_ref input) {
      expect_ended(entry_of_[number_(input)], entry, "it depends on that");
    });
  }

  void check_streams() {
    std::map<stream_id, const timeline_entry*> last_on;
    std::map<stream_id, const timeline_entry*> last_on_worker;
    const timeline_entry* last_on_host = nullptr;
    const timeline_entry* last_to_end = nullptr;
    for (const timeline_entry& entry : run_->entries) {
      expect_ended(last_on_host, entry, "that held the host");
      const bool waits_for_all = entry.stream == default_stream || command_of(entry.ref).whole_device;
      const timeline_entry* ahead = waits_for_all ? last_to_end : last_on[entry.stream];
      if (entry.kind == command_kind::sync && ahead != nullptr && ahead->end > entry.end + rules_.tolerance) {
        report(entry.ref, fmt::format("returned before the end of {}", name(ahead->ref)));
      }
      if (entry.kind == command_kind::cpu) {
        expect_ended(std::exchange(last_on_worker[entry.stream], &entry), entry,
                     "that is ahead of it on its thread");
      }
      if (runs_on_host(entry.kind)) last_on_host = &entry;
      if (!runs_on_gpu(entry.kind)) continue;
      expect_ended(ahead, entry, "that is ahead of it in its stream");
      if (!waits_for_all) expect_ended(last_on[default_stream], entry, "that is on the default stream");
      last_on[entry.stream] = &entry;
      if (last_to_end == nullptr || entry.end > last_to_end->end) last_to_end = &entry;
    }
  }

  void check_capacity(std::vector<holding> holdings, std::uint64_t capacity, std::string_view fault) {
    if (!std::ranges::is_sorted(holdings, {}, &holding::from))
      std::ranges::stable_sort(holdings, {}, &holding::from);
    using release = std::pair<duration, std::uint64_t>;
    std::priority_queue<release, std::vector<release>, std::greater<>> releases;
    std::uint64_t held = 0;
    for (const holding& each : holdings) {
      if (each.until - rules_.tolerance <= each.from) continue;
      for (; !releases.empty() && releases.top().first <= each.from; releases.pop())
        held -= releases.top().second;
      releases.emplace(each.until - rules_.tolerance, each.amount);
      held += each.amount;
      if (held > capacity) report(each.holder->ref, fault);
    }
  }

  /// From its start to its end, which a kernel that may have run in waves need not have done.
  [[nodiscard]] std::int64_t parts_held(const timeline_entry& entry) const {
    const command& what = command_of(entry.ref);
    if (is_copy(what.kind) && link_for(*machine_, what.kind).is_small(what)) return 0;
    if (!machine_->engines[entry.engine].runs_waves) return detail::parts_of(what);
    const bool ran_whole = !what.memory_bound && entry.length() == time_alone(*machine_, what);
    return ran_whole ? detail::blocks_of(what, *machine_) : 0;
  }

  void check_engines() {
    for (std::size_t id = 0; id < machine_->engines.size(); ++id) {
      std::vector<holding> holdings;
      for (const timeline_entry& entry : run_->entries) {
        if (entry.engine == id)
          holdings.push_back({entry.start, entry.end, static_cast<std::uint64_t>(parts_held(entry)), &entry});
      }
      const engine& unit = machine_->engines[id];
      check_capacity(std::move(holdings), static_cast<std::uint64_t>(detail::capacity_of(unit, *machine_)),
                     fmt::format("started while engine {} was full", detail::quote(unit.name)));
    }
  }

  void check_memory() {
    if (!machine_->memory) return;
    std::vector<holding> holdings(work_->tasks.size());
    for (const timeline_entry& entry : run_->entries) {
      holding& held = holdings[entry.ref.task];
      if (held.holder == nullptr)
        held = {entry.issued, entry.end, memory_of(work_->tasks[entry.ref.task]).count, &entry};
      held.until = std::max(held.until, entry.end);
    }
    check_capacity(std::move(holdings), machine_->memory->count, "was issued while device memory was full");
  }

  const timeline* run_;
  const workload* work_;
  const machine* machine_;
  detail::engine_table engine_of_;
  validity_rules rules_;
  detail::command_numbers number_;
  std::vector<const timeline_entry*> entry_of_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> find_violations(const timeline& run, const workload& planned, const machine& target,
                                         validity_rules rules) {
  return checker(run, planned, target, rules).check();
}

}  // namespace dovetail
