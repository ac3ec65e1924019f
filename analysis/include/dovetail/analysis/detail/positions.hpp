#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

/// An index into a timeline's entries, or a trace's launches. It is narrow, since each command has several.
using position = std::uint32_t;
inline constexpr position nobody = std::numeric_limits<position>::max();

/// A position for each stream, which starts as `nobody`. The next look-up invalidates a reference.
class position_by_stream {
public:
  /// For the stream of a timeline's entry, on its device.
  position& operator[](const timeline_entry& entry) {
    return entry.device == 0
               ? (*this)[entry.stream]
               : on_other_devices_.try_emplace({entry.device, entry.stream}, nobody).first->second;
  }

  position& operator[](stream_id stream) {
    const std::size_t slot = static_cast<std::uint32_t>(stream) + 1U;  // The default stream comes first.
    if (slot < usual_.size()) return usual_[slot];
    if (slot > max_stream + 1) return unusual_.try_emplace(stream, nobody).first->second;
    usual_.resize(slot + 1, nobody);
    return usual_.back();
  }

private:
  std::vector<position> usual_;
  std::map<stream_id, position> unusual_;  // A timeline from another tool may have any numbers.
  std::map<std::pair<device_id, stream_id>, position> on_other_devices_;
};

}  // namespace dovetail::detail
