#include "dovetail/model/internal/call_order.hpp"

#include <algorithm>

namespace dovetail::detail {

std::vector<thread_call> call_order::add(ticket number, const request& next) {
  const thread_call own{next.thread.value(), number};
  thread_of_.resize(number);
  thread_of_.emplace_back(own.thread);
  devices_.resize(std::max<std::size_t>(devices_.size(), next.on_device + 1));
  device_calls& calls = devices_[next.on_device];
  calls.last_on_stream.resize(std::max(calls.last_on_stream.size(), slot_of(next.stream) + 1));
  calls.last_for_gpu.resize(std::max<std::size_t>(calls.last_for_gpu.size(), own.thread + 1));

  std::vector<thread_call> earlier;
  const auto follow = [&](const std::optional<thread_call>& other) {
    if (other && other->thread != own.thread) earlier.push_back(*other);
  };
  const bool is_on_gpu = runs_on_gpu(next.what.kind);
  if (is_on_gpu || (next.what.kind == command_kind::sync && !next.what.whole_device))
    follow(calls.last_on_stream[slot_of(next.stream)]);
  const auto follow_ticket = [&](ticket awaited) {
    if (const std::optional<thread_id> thread = thread_of_[awaited]) follow(thread_call{*thread, awaited});
  };
  std::ranges::for_each(next.after_calls, follow_ticket);
  if (!is_on_gpu) return earlier;
  std::ranges::for_each(next.after, follow_ticket);
  if (next.stream == default_stream) {
    std::ranges::for_each(calls.last_for_gpu, follow);
  } else {
    follow(calls.last_on_stream[slot_of(default_stream)]);
  }
  calls.last_on_stream[slot_of(next.stream)] = calls.last_for_gpu[own.thread] = own;
  return earlier;
}

}  // namespace dovetail::detail
