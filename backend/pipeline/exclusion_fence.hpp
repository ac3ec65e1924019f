#pragma once

#include <algorithm>
#include <vector>

#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// Orders commands on different streams that must not run side by side.
class exclusion_fence {
public:
  struct fenced_command {
    stream_id stream = 0;
    command_kind kind = command_kind::kernel;
    /// Events cannot tell running from waiting for an engine, so a sample runs beside none of its kind.
    bool is_sample = false;
    /// Such a call may use a library's one work area, so it runs beside no other.
    bool is_exclusive_call = false;
    ticket number = 0;
  };

  void add_waits(const fenced_command& next, std::vector<ticket>& waits) const {
    for (const fenced_command& each : in_flight_) {
      if (each.kind == next.kind && each.stream != next.stream &&
          (each.is_sample || next.is_sample || (each.is_exclusive_call && next.is_exclusive_call)))
        waits.push_back(each.number);
    }
  }

  void note_issue(const fenced_command& next) {
    // It stands for the earlier ones of its stream that exclude no more than it does.
    std::erase_if(in_flight_, [&](const fenced_command& each) {
      return each.kind == next.kind && each.stream == next.stream &&
             (next.is_sample || (!each.is_sample && (next.is_exclusive_call || !each.is_exclusive_call)));
    });
    in_flight_.push_back(next);
  }

  void note_end(ticket number) {
    std::erase_if(in_flight_, [&](const fenced_command& each) { return each.number == number; });
  }

private:
  std::vector<fenced_command> in_flight_;
};

}  // namespace dovetail::detail
