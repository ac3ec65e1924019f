#pragma once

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
  explicit stream_fronts(const device_work& work);

  /// Whether it has any launch.
  [[nodiscard]] bool has(std::int64_t stream, std::uint32_t process) const {
    return launches_.contains({process, stream});
  }

  /// At most one launch of each stream.
  [[nodiscard]] std::vector<position> before(std::int64_t stream, correlation call) const;

  /// The stream's first launch after the call, or `nobody`.
  [[nodiscard]] position next_after(std::int64_t stream, correlation call) const {
    return around(stream, call).second;
  }

  /// In the order of the calls.
  void add_wait(std::int64_t stream, correlation call, const std::vector<position>& targets);

private:
  using stream_key = std::pair<std::uint32_t, std::int64_t>;

  [[nodiscard]] std::pair<position, position> around(std::int64_t stream, correlation call) const;

  const device_work* work_;
  std::map<stream_key, const std::vector<position>*> launches_;
  std::map<std::pair<stream_key, correlation>, std::vector<position>> after_waits_;
};

}  // namespace dovetail::detail
