// Which buffers a device will hold if the least recently used ones are evicted. A policy that must know
// this while it plans, before anything is staged, keeps this forecast of its own.

#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <span>
#include <unordered_map>

#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

class resident_buffers {
public:
  /// Counts the tasks in the order of the plan, from 1. A buffer that starts on the device was used at 0.
  using use_number = std::size_t;

  resident_buffers(device_id device, std::optional<byte_count> memory, std::span<const buffer> buffers)
      : memory_(memory) {
    for (buffer_id id = 0; id < buffers.size(); ++id)
      if (buffers[id].starts_on_device && buffers[id].device == device) add({id, buffers[id].size, 0});
  }

  [[nodiscard]] bool contains(buffer_id id) const { return places_.contains(id); }

  /// The latest use of any weights that would be evicted for the task; none if no weights would be.
  [[nodiscard]] std::optional<use_number> last_use_of_victims(const task& work,
                                                              std::span<const buffer> buffers) const {
    byte_count needed = held_ + memory_of(work);
    for (const buffer_access& each : work.accesses)
      if (!contains(each.buffer)) needed += buffers[each.buffer].size;
    std::optional<use_number> latest;
    for (auto victim = by_use_.begin(); victim != by_use_.end() && exceeds(needed); ++victim) {
      if (std::ranges::count(work.accesses, victim->id, &buffer_access::buffer) > 0) continue;
      needed -= victim->size;
      latest = std::max(latest, victim->used_as_weights);
    }
    return latest;
  }

  void note_use(const task& work, use_number number, std::span<const buffer> buffers) {
    for (const buffer_access& each : work.accesses) {
      const buffer& used = buffers[each.buffer];
      if (contains(each.buffer)) remove(each.buffer);
      add({each.buffer, used.size, each.reads() && !used.is_scratch ? std::optional(number) : std::nullopt});
    }
    while (!by_use_.empty() && exceeds(held_ + memory_of(work))) remove(by_use_.front().id);
  }

private:
  struct resident {
    buffer_id id = no_buffer;
    byte_count size;
    /// None for scratch data and for a result, which later tasks are not likely to want.
    std::optional<use_number> used_as_weights;
  };

  [[nodiscard]] bool exceeds(byte_count needed) const { return memory_ && needed > *memory_; }

  void add(const resident& added) {
    places_[added.id] = by_use_.insert(by_use_.end(), added);
    held_ += added.size;
  }

  void remove(buffer_id id) {
    const auto place = places_.extract(id).mapped();
    held_ -= place->size;
    by_use_.erase(place);
  }

  std::optional<byte_count> memory_;
  std::list<resident> by_use_;  // The least recently used first.
  std::unordered_map<buffer_id, std::list<resident>::iterator> places_;
  byte_count held_;
};

}  // namespace dovetail::detail
