#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"

namespace dovetail::detail {

/// What must end for a stream to have drained, as of any call: its last command, and the events that it was
/// told to wait for since. Streams go by the profiler's numbers, for one may have no command at all.
class stream_fronts {
public:
  /// The work must outlive it.
  explicit stream_fronts(const device_work& work) : work_(&work) {
    for (const std::vector<position>& stream : work.streams) {
      const traced_launch& first = work.launches[stream.front()];
      launches_[{first->id.process, first->stream}] = &stream;
    }
  }

  /// Whether it has any launch.
  [[nodiscard]] bool has(std::int64_t stream, std::uint32_t process) const {
    return launches_.contains({process, stream});
  }

  /// At most one launch of each stream.
  [[nodiscard]] std::vector<position> before(std::int64_t stream, correlation call) const {
    const position last = around(stream, call).first;
    const stream_key key{call.process, stream};
    if (const auto later = after_waits_.lower_bound({key, call}); later != after_waits_.begin()) {
      const auto& [wait, front] = *std::prev(later);
      if (wait.first == key && (last == nobody || work_->launches[last]->id < wait.second)) return front;
    }
    return last == nobody ? std::vector<position>{} : std::vector{last};
  }

  /// The stream's first launch after the call, or `nobody`.
  [[nodiscard]] position next_after(std::int64_t stream, correlation call) const {
    return around(stream, call).second;
  }

  /// In the order of the calls.
  void add_wait(std::int64_t stream, correlation call, const std::vector<position>& targets) {
    const auto stream_of = [&](position at) { return work_->launches[at].stream; };
    std::vector<position> front = before(stream, call);
    for (const position target : targets) {
      if (const auto same = std::ranges::find(front, stream_of(target), stream_of); same != front.end()) {
        *same = std::max(*same, target);
      } else {
        front.push_back(target);
      }
    }
    after_waits_[{{call.process, stream}, call}] = std::move(front);
  }

private:
  using stream_key = std::pair<std::uint32_t, std::int64_t>;

  [[nodiscard]] std::pair<position, position> around(std::int64_t stream, correlation call) const {
    const auto found = launches_.find({call.process, stream});
    if (found == launches_.end()) return {nobody, nobody};
    const std::vector<position>& all = *found->second;
    const auto after =
        std::ranges::partition_point(all, [&](position at) { return work_->launches[at]->id < call; });
    return {after == all.begin() ? nobody : *(after - 1), after == all.end() ? nobody : *after};
  }

  const device_work* work_;
  std::map<stream_key, const std::vector<position>*> launches_;
  std::map<std::pair<stream_key, correlation>, std::vector<position>> after_waits_;
};

}  // namespace dovetail::detail
