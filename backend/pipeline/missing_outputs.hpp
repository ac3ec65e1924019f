#pragma once

#include <cstdint>
#include <string>

#include <boost/icl/interval_map.hpp>

#include "failure_log.hpp"
#include "work_item.hpp"

namespace dovetail::detail {

/// Host memory that failed tasks were to write. A task that reads it must not run, since it would succeed on
/// stale data. That holds until another task copies its output there, or until the program can have heard of
/// the failure and filled the memory itself. Tasks are known here by their positions in the order in which
/// they ended.
class missing_outputs {
public:
  void note_failure(const work_item& failed, const heard_position& heard_at) {
    for (const address_range each : failed.footprint.written().sorted())
      ranges_.add({range(each.first, each.end), cause{failed.members.front()->label(), heard_at}});
  }

  /// Only its copies count. A kernel with a pointer may have written any part of that memory, or none, or may
  /// have built on what was missing.
  void note_success(const work_item& done) {
    if (ranges_.empty()) return;
    for (const queued_task* member : done.members) {
      for (const queued_step& step : member->steps.in(done.source->list.steps)) {
        const auto* copy = std::get_if<copy_step>(&step);
        if (copy == nullptr || !copy->is_output) continue;
        const address_range written = range_of(copy->host, copy->bytes);
        ranges_.erase(range(written.first, written.end));
      }
    }
  }

  /// Forgets what only the tasks before `position` could miss.
  void forget_before(std::uint64_t position) {
    boost::icl::erase_if([&](const auto& each) { return *each.second.heard_at <= position; }, ranges_);
  }

  /// The label of the task whose output the one at `position` lacks, or null.
  [[nodiscard]] const std::string* find(const address_set& read, std::uint64_t position) const {
    if (ranges_.empty()) return nullptr;
    for (const address_range each : read.sorted()) {
      for (auto [found, end] = ranges_.equal_range(range(each.first, each.end)); found != end; ++found) {
        if (position < *found->second.heard_at) return &found->second.label;
      }
    }
    return nullptr;
  }

private:
  using range = boost::icl::right_open_interval<std::uintptr_t>;

  struct cause {
    std::string label;
    heard_position heard_at;

    bool operator==(const cause&) const = default;
    bool operator<(const cause& other) const { return !heard_at || *heard_at < *other.heard_at; }
  };

  // Where two failures overlap, the one that is heard of later counts.
  boost::icl::interval_map<std::uintptr_t, cause, boost::icl::partial_absorber, std::less,
                           boost::icl::inplace_max, boost::icl::inter_section, range>
      ranges_;
};

}  // namespace dovetail::detail
