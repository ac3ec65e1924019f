#pragma once

#include <optional>
#include <vector>

#include "dovetail/model/device.hpp"

namespace dovetail::detail {

/// A call that was handed to a thread.
struct thread_call {
  thread_id thread = 0;
  ticket number = 0;
};

/// Which calls of other threads must have returned before a thread makes its next. An event must be recorded
/// before anything can wait for it, and each stream keeps the order in which the policy issued its commands.
class call_order {
public:
  /// The request must name a thread, and the numbers must rise.
  [[nodiscard]] std::vector<thread_call> add(ticket number, const request& next);

private:
  struct device_calls {
    std::vector<std::optional<thread_call>> last_on_stream;  ///< By `slot_of`.
    std::vector<std::optional<thread_call>> last_for_gpu;    ///< By thread.
  };

  std::vector<std::optional<thread_id>> thread_of_;  // By ticket.
  std::vector<device_calls> devices_;
};

}  // namespace dovetail::detail
