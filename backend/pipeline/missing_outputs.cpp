#include "missing_outputs.hpp"

#include <algorithm>

namespace dovetail::detail {

void missing_outputs::add(const address_set& unwritten, failed_task failure) {
  remove(unwritten);
  const auto cause = std::make_shared<failed_task>(std::move(failure));
  for (const address_range each : unwritten.sorted())
    ranges_.emplace(each.end, missing_range{each.first, cause});
}

void missing_outputs::remove(const address_set& written) {
  if (empty()) return;
  for (const address_range each : written.sorted()) {
    auto found = ranges_.upper_bound(each.first);
    while (found != ranges_.end() && found->second.first < each.end) {
      if (found->second.first < each.first) ranges_.emplace(each.first, found->second);
      found->second.first = each.end;
      if (found->first > each.end) break;
      found = ranges_.erase(found);
    }
  }
}

void missing_outputs::note_heard(std::uint64_t failures, std::uint64_t position) {
  for (auto& [end, range] : ranges_) {
    if (range.cause->number < failures) range.cause->heard_at = std::min(range.cause->heard_at, position);
  }
}

void missing_outputs::forget_before(std::uint64_t position) {
  std::erase_if(ranges_, [&](const auto& each) { return each.second.cause->heard_at <= position; });
}

auto missing_outputs::find(const address_set& read, std::uint64_t position) const -> const failed_task* {
  if (empty()) return nullptr;
  for (const address_range each : read.sorted()) {
    for (auto found = ranges_.upper_bound(each.first);
         found != ranges_.end() && found->second.first < each.end; ++found) {
      if (position < found->second.cause->heard_at) return found->second.cause.get();
    }
  }
  return nullptr;
}

}  // namespace dovetail::detail
