#include "dovetail/backend/detail/stream_pool.hpp"

namespace dovetail::detail {

stream_ref stream_pool::stream(stream_id number) {
  if (number == default_stream) return driver_->legacy_stream();
  // Streams take the driver's eight hardware queues in the order in which they are made, so the lowest
  // numbers are made first. Then lanes never share a queue, whatever ran before.
  constexpr std::size_t hardware_queues = 8;
  while (streams_.size() < hardware_queues) streams_.push_back(own_stream(*driver_));
  const auto at = static_cast<std::size_t>(number);
  if (at >= streams_.size()) streams_.resize(at + 1);
  if (!streams_[at]) streams_[at] = own_stream(*driver_);
  return streams_[at].get();
}

owned_event stream_pool::take_event(bool is_timed) {
  std::vector<owned_event>& spare = events_[is_timed ? 1 : 0];
  if (spare.empty()) return own_event(*driver_, is_timed);
  owned_event event = std::move(spare.back());
  spare.pop_back();
  return event;
}

}  // namespace dovetail::detail
