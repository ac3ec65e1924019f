#pragma once

// Checks a run of whole tasks from its timeline and the user's workload alone. It shares no code with the
// product's checks.

#include <algorithm>
#include <map>
#include <string>

#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::test {

class buffer_checker {
public:
  buffer_checker(const workload& given, const timeline& run) : given_(&given), run_(&run) {
    for (const timeline_entry& entry : run.entries) {
      if (entry.kind == command_kind::host || entry.kind == command_kind::sync) continue;
      const auto [found, is_new] =
          periods_.try_emplace(run.tasks[entry.ref.task], period{entry.start, entry.end});
      found->second = {std::min(found->second.from, entry.start), std::max(found->second.to, entry.end),
                       found->second.is_on_gpu || entry.kind != command_kind::cpu};
    }
  }

  /// Every task must have a command for the GPU or for a worker thread. The result is empty if all is well.
  [[nodiscard]] std::string first_fault(byte_count memory) const {
    for (buffer_id id = 0; id < given_->buffers.size(); ++id) {
      if (std::string fault = fault_of(id); !fault.empty()) return given_->buffers[id].name + ": " + fault;
    }
    for (const buffer_stay& stay : run_->residency) {
      byte_count held;
      for (const buffer_stay& other : run_->residency)
        held += other.from <= stay.from && stay.from < other.to ? other.bytes : byte_count{};
      if (held > memory) return "too much memory is held";
    }
    return "";
  }

private:
  struct period {
    duration from{};
    duration to{};
    bool is_on_gpu = false;
  };

  [[nodiscard]] bool was_rejected(const task& given) const {
    return std::ranges::any_of(run_->rejected, [&](task_id id) { return run_->tasks[id] == given.name; });
  }

  [[nodiscard]] bool is_in_one_stay(buffer_id id, duration from, duration to) const {
    return std::ranges::any_of(run_->residency, [&](const buffer_stay& stay) {
      return stay.buffer == id && stay.from <= from && to <= stay.to;
    });
  }

  /// Whether what `written` left has come to that side by then, directly or by a chain of copies.
  [[nodiscard]] bool reaches(buffer_id id, period written, bool on_gpu, duration by) const {
    if (written.to > by) return false;
    if (written.is_on_gpu == on_gpu && (!on_gpu || is_in_one_stay(id, written.to, by))) return true;
    return std::ranges::any_of(run_->entries, [&](const timeline_entry& copy) {
      const bool is_fetch = copy.kind == command_kind::h2d;
      return run_->buffer_copied_by(copy) == id && is_fetch != written.is_on_gpu &&
             copy.start >= written.to && (is_fetch || is_in_one_stay(id, written.to, copy.end)) &&
             reaches(id, {copy.start, copy.end, is_fetch}, on_gpu, by);
    });
  }

  [[nodiscard]] std::string fault_of(buffer_id id) const {
    period written{.is_on_gpu = given_->buffers[id].starts_on_device};
    duration last_use{};
    bool was_written = false;
    for (const task& each : given_->tasks) {
      const auto uses = [&](auto mode) {
        return std::ranges::any_of(each.accesses, [&](const buffer_access& access) {
          return access.buffer == id && (access.*mode)();
        });
      };
      const bool reads = uses(&buffer_access::reads);
      const bool writes = uses(&buffer_access::writes);
      if (!writes && (!reads || was_rejected(each))) continue;
      const period own = periods_.at(each.name);
      if (own.is_on_gpu && !is_in_one_stay(id, own.from, own.to)) return each.name + " ran without it";
      if (reads && !reaches(id, written, own.is_on_gpu, own.from)) return each.name + " read a stale copy";
      if (writes && own.from < last_use) return each.name + " wrote it while it was in use";
      last_use = std::max(last_use, own.to);
      if (writes) written = own;
      was_written = was_written || writes;
    }
    return was_written && !given_->buffers[id].is_scratch && !reaches(id, written, false, run_->makespan)
               ? "its last write is lost"
               : "";
  }

  const workload* given_;
  const timeline* run_;
  std::map<std::string, period> periods_;
};

}  // namespace dovetail::test
