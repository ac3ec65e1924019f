#pragma once

#include <algorithm>
#include <vector>

#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// Events cannot tell running from waiting for an engine. So a command that is to be learnt from waits for
/// those of its kind on other streams, and later ones wait for it.
class sample_fence {
public:
  void add_waits(const request& next, bool is_sample, std::vector<ticket>& waits) const {
    for (const issued& each : in_flight_) {
      if (each.kind == next.what.kind && each.stream != next.stream && (is_sample || each.is_sample))
        waits.push_back(each.number);
    }
  }

  void note_issue(const request& next, bool is_sample, ticket number) {
    // The last one of a stream stands for those before it.
    std::erase_if(in_flight_, [&](const issued& each) {
      return each.kind == next.what.kind && each.stream == next.stream && (is_sample || !each.is_sample);
    });
    in_flight_.push_back({number, next.stream, next.what.kind, is_sample});
  }

  void note_end(ticket number) {
    std::erase_if(in_flight_, [&](const issued& each) { return each.number == number; });
  }

private:
  struct issued {
    ticket number = 0;
    stream_id stream = 0;
    command_kind kind = command_kind::kernel;
    bool is_sample = false;
  };

  std::vector<issued> in_flight_;
};

}  // namespace dovetail::detail
