#pragma once

#include <algorithm>
#include <vector>

#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// Orders commands on different streams that must not run side by side.
class exclusion_fence {
public:
  explicit exclusion_fence(bool is_one_card) : is_one_card_(is_one_card) {}

  struct fenced_command {
    device_id on = 0;
    stream_id stream = 0;
    command_kind kind = command_kind::kernel;
    /// Events cannot tell running from waiting for an engine, so a sample runs beside none of its kind on
    /// that engine.
    bool is_sample = false;
    /// Such a call may use a library's one work area, so it runs beside no other.
    bool is_exclusive_call = false;
    ticket number = 0;
  };

  void add_waits(const fenced_command& next, std::vector<ticket>& waits) const {
    for (const fenced_command& each : in_flight_) {
      if (each.kind == next.kind && (each.stream != next.stream || each.on != next.on) &&
          (((each.is_sample || next.is_sample) && share_engines(each, next)) ||
           (each.is_exclusive_call && next.is_exclusive_call)))
        waits.push_back(each.number);
    }
  }

  void note_issue(const fenced_command& next) {
    // It stands for the earlier ones of its stream that exclude no more than it does.
    std::erase_if(in_flight_, [&](const fenced_command& each) {
      return each.kind == next.kind && each.stream == next.stream && each.on == next.on &&
             (next.is_sample || (!each.is_sample && (next.is_exclusive_call || !each.is_exclusive_call)));
    });
    in_flight_.push_back(next);
  }

  void note_end(ticket number) {
    std::erase_if(in_flight_, [&](const fenced_command& each) { return each.number == number; });
  }

private:
  [[nodiscard]] bool share_engines(const fenced_command& one, const fenced_command& other) const {
    return one.on == other.on || (is_one_card_ && is_copy(one.kind));
  }

  bool is_one_card_;
  std::vector<fenced_command> in_flight_;
};

}  // namespace dovetail::detail
