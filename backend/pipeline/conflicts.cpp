// Which tasks of a window conflict over memory. Mostly none do, so that is checked first, and cheaply.

#include <algorithm>
#include <optional>

#include "host_footprint.hpp"

namespace dovetail::detail {
namespace {

/// How far the accesses seen so far reach, for the task that reaches furthest and for all others.
class furthest_reach {
public:
  void add(const host_access& next) {
    if (next.task != task_) of_others_ = std::max(of_others_, std::min(end_, next.range.end));
    if (next.range.end <= end_) return;
    end_ = next.range.end;
    task_ = next.task;
  }
  [[nodiscard]] bool reaches(const host_access& next) const {
    return (next.task == task_ ? of_others_ : end_) > next.range.first;
  }

private:
  std::uintptr_t end_ = 0;
  std::uint32_t task_ = 0;
  std::uintptr_t of_others_ = 0;
};

bool has_conflict(std::vector<host_access> accesses) {
  const auto first_of = [](const host_access& each) { return each.range.first; };
  if (!std::ranges::is_sorted(accesses, {}, first_of)) std::ranges::stable_sort(accesses, {}, first_of);
  furthest_reach reads;
  furthest_reach writes;
  for (const host_access& each : accesses) {
    if (writes.reaches(each) || (each.is_write && reads.reaches(each))) return true;
    (each.is_write ? writes : reads).add(each);
  }
  return false;
}

/// The bytes between two neighbouring ends of ranges, which all tasks use whole or not at all.
struct segment {
  std::optional<std::uint32_t> writer;
  std::vector<std::uint32_t> readers;  ///< Since then.

  void add(const host_access& next, std::vector<task_edge>& edges) {
    const auto follow = [&](std::uint32_t earlier) {
      if (earlier != next.task && (edges.empty() || edges.back() != task_edge{next.task, earlier}))
        edges.push_back({next.task, earlier});
    };
    if (writer) follow(*writer);
    if (!next.is_write) return readers.push_back(next.task);
    std::ranges::for_each(readers, follow);
    readers.clear();
    writer = next.task;
  }
};

void add_edges(std::span<const host_access> accesses, std::vector<task_edge>& edges) {
  std::vector<std::uintptr_t> ends;
  for (const host_access& each : accesses) ends.insert(ends.end(), {each.range.first, each.range.end});
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  std::vector<segment> segments(ends.size());
  for (const host_access& each : accesses) {
    for (auto at = std::ranges::lower_bound(ends, each.range.first); *at < each.range.end; ++at)
      segments[at - ends.begin()].add(each, edges);
  }
}

}  // namespace

void add_conflicts(std::span<const host_access> accesses, bool of_loans, std::vector<task_edge>& edges) {
  address_range written{UINTPTR_MAX, 0};
  for (const host_access& each : accesses) {
    if (each.is_write && each.is_loan == of_loans)
      written = {std::min(written.first, each.range.first), std::max(written.end, each.range.end)};
  }
  if (written.end == 0) return;
  std::vector<host_access> suspects;
  suspects.reserve(accesses.size());
  std::ranges::copy_if(accesses, std::back_inserter(suspects), [&](const host_access& each) {
    return each.is_loan == of_loans && each.range.first < written.end && written.first < each.range.end;
  });
  if (has_conflict(suspects)) add_edges(suspects, edges);
}

}  // namespace dovetail::detail
