#pragma once

#include <mutex>

#include "dovetail/backend/detail/recorder.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// The work items that have finished well. The scheduler adds to it while any thread reads it.
class work_log {
public:
  explicit work_log(machine target) : machine_(std::move(target)) {}

  /// `shift` puts its times on the clock of its batch's arrival. `known` is the machine as learnt so far.
  void add(const work_item& done, duration shift, const machine& known) {
    std::vector<timeline_entry> entries = done.entries;
    for (timeline_entry& each : entries) {
      for (duration* time : {&each.issued, &each.start, &each.end}) *time += shift;
    }
    task work = done.work;
    work.arrival = done.source->arrival;
    work.after = done.recorded_inputs;
    for (work_item* later : done.dependents) later->recorded_inputs.push_back(done.work.source);
    const std::scoped_lock lock(mutex_);
    recorder_.add(done.work.source, std::move(work), entries);
    machine_.h2d.alone = known.h2d.alone;
    machine_.d2h.alone = known.d2h.alone;
  }

  [[nodiscard]] recording read(const std::string& policy) const {
    const std::scoped_lock lock(mutex_);
    return recorder_.finish(machine_, policy);
  }

private:
  mutable std::mutex mutex_;
  recorder recorder_;
  machine machine_;
};

}  // namespace dovetail::detail
