#include "host_footprint.hpp"

#include <algorithm>

namespace dovetail::detail {

std::span<const host_access> access_finder::accesses_of(const queued_task& work) {
  accesses_.clear();
  for (const queued_step& step : work.steps.in(list_->steps)) {
    const auto* copy = std::get_if<copy_step>(&step);
    if (copy == nullptr) continue;
    host_access& added = accesses_.emplace_back();
    added.range = range_of(copy->host, copy->bytes);
    added.is_write = copy->is_output;
  }
  const std::span<const queued_pointer> pointers = work.pointers.in(list_->pointers);
  if (regions_.size() < pointers.size()) regions_.resize(pointers.size());
  for (std::size_t at = 0; at < pointers.size(); ++at) {
    const queued_pointer& given = pointers[at];
    if (given.is_loan) {
      accesses_.push_back({range_of(given.address, given.bytes), given.is_written, true});
      continue;
    }
    memory_region& region = regions_[at];
    if (!region.holds(given.address, 1)) region = driver_->locate(given.address);
    if (region.space == memory_space::device || region.size == 0) continue;
    const address_range allocation{region.first, region.first + region.size};
    accesses_.push_back(
        {given.bytes > 0 ? range_of(given.address, given.bytes) : allocation, given.is_written});
  }
  return accesses_;
}

const std::vector<address_range>& address_set::sorted() const {
  if (growing_.empty()) return ranges_;
  std::ranges::copy_if(growing_, std::back_inserter(ranges_),
                       [](address_range each) { return each.end != 0; });
  growing_.clear();
  std::ranges::sort(ranges_, {}, &address_range::first);
  std::size_t kept = 0;
  for (const address_range next : ranges_) {
    if (kept == 0 || next.first > ranges_[kept - 1].end) {
      ranges_[kept++] = next;
      continue;
    }
    has_repeats_ |= next.first < ranges_[kept - 1].end;
    ranges_[kept - 1].end = std::max(ranges_[kept - 1].end, next.end);
  }
  ranges_.resize(kept);
  return ranges_;
}

bool address_set::has_repeats() const {
  static_cast<void>(sorted());
  return has_repeats_;
}

bool address_set::overlaps(address_range other) const {
  return may_overlap(other) &&
         std::ranges::upper_bound(sorted(), other.first, {}, &address_range::end)->first < other.end;
}

bool address_set::overlaps(const address_set& other) const {
  if (!may_overlap(other.bounds_)) return false;
  auto own = sorted().begin();
  auto theirs = other.sorted().begin();
  while (own != ranges_.end() && theirs != other.ranges_.end()) {
    const bool own_is_before = own->end <= theirs->first;
    const bool theirs_is_before = theirs->end <= own->first;
    if (!own_is_before && !theirs_is_before) return true;
    // Not a branch, which scattered tasks would make unpredictable.
    own += static_cast<int>(own_is_before);
    theirs += static_cast<int>(theirs_is_before);
  }
  return false;
}

void host_footprint::add(std::span<const host_access> accesses) {
  std::size_t reads = 0;
  std::size_t writes = 0;
  for (const host_access& each : accesses) {
    if (each.is_loan) continue;
    each.is_write ? written_.add(each.range, writes++) : read_.add(each.range, reads++);
  }
}

bool host_footprint::conflicts_with(const host_footprint& other) const {
  return written_.overlaps(other.written_) || written_.overlaps(other.read_) ||
         read_.overlaps(other.written_);
}

}  // namespace dovetail::detail
