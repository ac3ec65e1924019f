#include "dovetail/analysis/validity.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "dovetail/analysis/detail/positions.hpp"
#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/engines.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail {
namespace {

using detail::command_resource;
using detail::nobody;
using detail::position;
using detail::pretty;

/// Some amount of a resource, held for some time.
struct holding {
  duration from{};
  duration until{};
  std::uint64_t amount = 0;
};

class checker {
public:
  checker(const timeline& run, const workload& planned, const machine& target, validity_rules rules)
      : run_(&run),
        entries_(run.entries),
        makespan_(run.makespan),
        work_(&planned),
        machine_(&target),
        engine_of_(target),
        rules_(rules),
        number_(planned),
        position_of_(number_.size(), nobody),
        engines_(engine_of_.size() - 1) {}

  std::vector<std::string> check() && {
    check_completeness();
    if (!found_.empty()) return std::move(found_);
    for (const timeline_entry& entry : entries_) check_command(entry);
    check_streams();
    for (std::size_t id = 0; rules_.engine_limits && id < engines_.size(); ++id) {
      if (engines_[id].may_be_overfull) check_engine(id);
    }
    for (const device_id id : device_ids(machine_->device_count())) {
      if (const auto memory = machine_->memory_on(id)) check_memory(id, *memory);
    }
    if (!work_->buffers.empty()) check_buffers();
    return std::move(found_);
  }

private:
  /// An engine that runs one command after another cannot be too full, so only the others need counting.
  struct engine_use {
    duration free_from = duration::min();
    bool may_be_overfull = false;
  };

  /// A sync of the device need not cover what other threads issue meanwhile.
  struct thread_state {
    position last_on_host = nobody;
    std::vector<position> last_to_end = std::vector(max_devices, nobody);  ///< By device.
  };

  struct device_state {
    position last_on_default = nobody;
    position last_to_end = nobody;
  };

  void keep_later(position& kept, position other) const {
    if (kept == nobody || entries_[other].end > entries_[kept].end) kept = other;
  }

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
    const std::span tasks(work_->tasks);
    for (position at = 0; const timeline_entry& entry : entries_) {
      if (entry.ref.task >= tasks.size() || entry.ref.index >= tasks[entry.ref.task].commands.size()) {
        found_.push_back(
            fmt::format("command {} of task {} is not in the workload", entry.ref.index + 1, entry.ref.task));
      } else if (std::exchange(position_of_[number_(entry.ref)], at) != nobody) {
        report(entry.ref, "ran twice");
      } else if (entry.device >= machine_->device_count()) {
        report(entry.ref, "ran on a device that the machine does not have");
      }
      ++at;
    }
    if (found_.empty() && entries_.size() == position_of_.size()) return;
    for (task_id id = 0; id < tasks.size(); ++id) {
      for (command_ref ref{id, 0}; ref.index < tasks[id].commands.size(); ++ref.index) {
        if (position_of_[number_(ref)] == nobody) report(ref, "never ran");
      }
    }
  }

  void report_early_start(const timeline_entry& earlier, const timeline_entry& later, std::string_view why) {
    report(later.ref, fmt::format("started {} before the end of {}, though {}",
                                  pretty(earlier.end - later.start), name(earlier.ref), why));
  }

  void expect_ended(position earlier, const timeline_entry& later, std::string_view why) {
    if (earlier != nobody && entries_[earlier].end > later.start + rules_.tolerance)
      report_early_start(entries_[earlier], later, why);
  }

  void check_command(const timeline_entry& entry) {
    const task& owner = work_->tasks[entry.ref.task];
    const command& what = owner.commands[entry.ref.index];
    const command_kind kind =
        owner.may_be_rejected && run_->is_rejected(entry.ref.task) ? command_kind::host : what.kind;
    if (entry.kind != kind || entry.engine != engine_of_.on(entry.device, kind))
      report(entry.ref, "ran on the wrong engine");
    if (entry.device != owner.device.value_or(entries_[position_of_[number_({entry.ref.task, 0})]].device))
      report(entry.ref, "ran on another device than its task's");
    if (entry.end < entry.start) report(entry.ref, "ended before it started");
    if (entry.start + rules_.tolerance < entry.issued) report(entry.ref, "started before it was issued");
    if (entry.issued < owner.arrival) report(entry.ref, "was issued before its task arrived");
    if (entry.end > makespan_ + rules_.tolerance) report(entry.ref, "ended after the makespan");
    detail::for_each_predecessor(*work_, entry.ref, [&](command_ref input) {
      expect_ended(position_of_[number_(input)], entry, "it depends on that");
    });
    if (entry.engine >= engines_.size()) return;
    engine_use& use = engines_[entry.engine];
    if (entry.start < use.free_from || what.share > 1) use.may_be_overfull = true;
    use.free_from = std::max(use.free_from, entry.end);
  }

  void check_streams() {
    detail::position_by_stream last_on;
    detail::position_by_stream last_on_worker;
    std::map<std::optional<thread_id>, thread_state> threads;
    std::vector<device_state> devices(machine_->device_count());
    for (position at = 0; const timeline_entry& entry : entries_) {
      thread_state& thread = threads[entry.thread];
      auto& [last_on_default, last_to_end] = devices[entry.device];
      expect_ended(thread.last_on_host, entry, "that held the host");
      const bool is_default = entry.stream == default_stream;
      switch (detail::resource_of(entry.kind)) {
        case command_resource::link:
        case command_resource::memory_bus:
        case command_resource::multiprocessors:
        case command_resource::stream:
          expect_ended(is_default ? last_to_end : std::exchange(last_on[entry], at), entry,
                       "that is ahead of it in its stream");
          if (is_default) {
            last_on_default = at;
          } else {
            expect_ended(last_on_default, entry, "that is on the default stream");
          }
          keep_later(last_to_end, at);
          keep_later(thread.last_to_end[entry.device], at);
          break;
        case command_resource::worker_thread:
          expect_ended(std::exchange(last_on_worker[entry.stream], at), entry,
                       "that is ahead of it on its thread");
          break;
        case command_resource::issuing_thread:
          if (entry.kind == command_kind::sync)
            check_sync(entry, is_default || command_of(entry.ref).whole_device
                                  ? thread.last_to_end[entry.device]
                                  : last_on[entry]);
          thread.last_on_host = at;
          break;
      }
      ++at;
    }
  }

  void check_sync(const timeline_entry& sync, position awaited) {
    if (awaited != nobody && entries_[awaited].end > sync.end + rules_.tolerance)
      report(sync.ref, fmt::format("returned before the end of {}", name(entries_[awaited].ref)));
  }

  /// The holders must be in the order in which they take their amounts.
  template <typename HoldingOf>
  void check_capacity(const std::vector<position>& holders, HoldingOf holding_of, std::uint64_t capacity,
                      std::string_view fault) {
    using release = std::pair<duration, std::uint64_t>;
    std::priority_queue<release, std::vector<release>, std::greater<>> releases;
    std::uint64_t held = 0;
    for (const position at : holders) {
      const holding each = holding_of(entries_[at]);
      if (each.until - rules_.tolerance <= each.from) continue;
      for (; !releases.empty() && releases.top().first <= each.from; releases.pop())
        held -= releases.top().second;
      releases.emplace(each.until - rules_.tolerance, each.amount);
      held += each.amount;
      if (held > capacity) report(entries_[at].ref, fault);
    }
  }

  [[nodiscard]] std::vector<position> sorted(std::vector<position> commands,
                                             duration timeline_entry::* time) const {
    const auto time_of = [&](position at) { return entries_[at].*time; };
    if (!std::ranges::is_sorted(commands, {}, time_of)) std::ranges::stable_sort(commands, {}, time_of);
    return commands;
  }

  /// From its start to its end, which a kernel that may have run in waves need not have done.
  [[nodiscard]] std::int64_t parts_held(const timeline_entry& entry) const {
    const command& what = command_of(entry.ref);
    if (what.waves > 1 || (is_copy(what.kind) && travels_with_kernels(*machine_, what))) return 0;
    if (!machine_->engines[engine_of_(entry.kind)].runs_waves) return detail::parts_of(what);
    const bool ran_whole = !what.memory_bound && entry.length() == time_alone(*machine_, what, entry.device);
    return ran_whole ? detail::blocks_of(what, *machine_) : 0;
  }

  void check_engine(std::size_t id) {
    std::vector<position> own;
    for (position at = 0; at < entries_.size(); ++at) {
      if (entries_[at].engine == id) own.push_back(at);
    }
    const auto holding_of = [&](const timeline_entry& entry) {
      return holding{entry.start, entry.end, static_cast<std::uint64_t>(parts_held(entry))};
    };
    const engine& unit = machine_->engines[engine_of_(entries_[own.front()].kind)];
    check_capacity(sorted(std::move(own), &timeline_entry::start), holding_of,
                   static_cast<std::uint64_t>(detail::capacity_of(unit, *machine_)),
                   fmt::format("started while engine {} was full", detail::quote(unit.name)));
  }

  /// A task holds its memory from its first issue to its last end.
  void check_memory(device_id device, byte_count memory) {
    std::vector<position> firsts(work_->tasks.size(), nobody);
    std::vector<duration> ends(work_->tasks.size(), duration::min());
    for (position at = 0; at < entries_.size(); ++at) {
      const task_id id = entries_[at].ref.task;
      if (entries_[at].device == device) firsts[id] = std::min(firsts[id], at);
      ends[id] = std::max(ends[id], entries_[at].end);
    }
    for (const task_id id : run_->rejected) firsts[id] = nobody;
    std::erase(firsts, nobody);
    const auto holding_of = [&](const timeline_entry& first) {
      return holding{first.issued, ends[first.ref.task], memory_of(work_->tasks[first.ref.task]).count};
    };
    check_capacity(sorted(std::move(firsts), &timeline_entry::issued), holding_of, memory.count,
                   "was issued while device memory was full");
  }

  void check_buffers() {
    for (device_id id = 0;
         const byte_count peak : detail::peak_memory_with_buffers(*run_, *work_, rules_.tolerance)) {
      if (peak > machine_->memory_on(id++).value_or(peak))
        found_.push_back(fmt::format(
            "tasks and buffers held {} at once, which is more than the device's memory", pretty(peak)));
    }
    // Measured times are too coarse to tell which of two events came first.
    if (rules_.tolerance > duration{}) return;
    if (auto stale = detail::first_stale_access(*run_, *work_)) found_.push_back(std::move(*stale));
  }

  const timeline* run_;
  std::span<const timeline_entry> entries_;
  duration makespan_;
  const workload* work_;
  const machine* machine_;
  detail::engine_table engine_of_;
  validity_rules rules_;
  detail::command_numbers number_;
  std::vector<position> position_of_;  // By the number of each command.
  std::vector<engine_use> engines_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> find_violations(const timeline& run, const workload& planned, const machine& target,
                                         validity_rules rules) {
  return checker(run, planned, target, rules).check();
}

}  // namespace dovetail
