#include "dovetail/model/internal/call_order.hpp"

#include <algorithm>

namespace dovetail::detail {

std::vector<thread_call> call_order::add(ticket number, const request& next) {
  const thread_call own{next.thread.value(), number};
  thread_of_.resize(number);
  thread_of_.emplace_back(own.thread);
  last_on_stream_.resize(std::max(last_on_stream_.size(), slot_of(next.stream) + 1));
  last_for_gpu_.resize(std::max<std::size_t>(last_for_gpu_.size(), own.thread + 1));

  std::vector<thread_call> earlier;
  const auto follow = [&](const std::optional<thread_call>& other) {
    if (other && other->thread != own.thread) earlier.push_back(*other);
  };
  const bool is_on_gpu = runs_on_gpu(next.what.kind);
  if (is_on_gpu || (next.what.kind == command_kind::sync && !next.what.whole_device))
    follow(last_on_stream_[slot_of(next.stream)]);
  const auto follow_ticket = [&](ticket awaited) {
    if (const std::optional<thread_id> thread = thread_of_[awaited]) follow(thread_call{*thread, awaited});
  };
  std::ranges::for_each(next.after_calls, follow_ticket);
  if (!is_on_gpu) return earlier;
  std::ranges::for_each(next.after, follow_ticket);
  if (next.stream == default_stream) {
    std::ranges::for_each(last_for_gpu_, follow);
  } else {
    follow(last_on_stream_[slot_of(default_stream)]);
  }
  last_on_stream_[slot_of(next.stream)] = last_for_gpu_[own.thread] = own;
  return earlier;
}

}  // namespace dovetail::detail
