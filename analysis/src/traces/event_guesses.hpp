#pragma once

// By default PyTorch records the calls that record and await events, but not which event or stream each
// means. A program mostly records an event just after the command that it stands for, and waits for it just
// before the command that needs it. Every guess also fits the traced times.

#include <map>
#include <span>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"

namespace dovetail::detail {

class event_guesser {
public:
  /// The work must outlive it.
  explicit event_guesser(const device_work& work);

  /// For calls in their order. `stream` is the one that is made to wait, if the trace says. `synced` has each
  /// stream's last launch that the host has waited for, or `nobody`.
  [[nodiscard]] std::vector<guessed_wait> waits_of(const host_call& wait, std::optional<std::int64_t> stream,
                                                   std::span<const position> synced);

  /// The last launch that an event was recorded after and that was over when the sync returned; or `nobody`.
  [[nodiscard]] position awaited_by(const host_call& sync) const;

private:
  struct event_record {
    duration time{};
    position next = 0;       ///< The first launch after it,
    position last = nobody;  ///< and its thread's last before it.
  };

  struct candidate {
    bool is_marked = false;  ///< A record follows it at once.
    position target = 0;

    friend auto operator<=>(candidate, candidate) = default;
  };

  [[nodiscard]] const traced_launch& launch(position at) const { return work_->launches[at]; }
  [[nodiscard]] std::vector<event_record>::const_iterator first_record_from(duration time) const;
  [[nodiscard]] std::vector<position> waiters_after(const host_call& wait, position next,
                                                    std::optional<std::int64_t> stream) const;
  [[nodiscard]] std::optional<candidate> target_in(stream_id stream, position limit, position waiter) const;
  [[nodiscard]] std::vector<candidate> targets_of(position waiter, position limit,
                                                  std::span<const position> synced) const;
  void advance_to(position next);

  const device_work* work_;
  std::vector<event_record> records_;
  std::vector<std::vector<position>> marked_;  // By stream: the launches that a record follows at once.
  std::vector<stream_id> recent_;              // The last few streams used,
  position seen_ = 0;                          // before this launch.
  std::map<std::pair<stream_id, stream_id>, position> awaited_;  // By the waiting and the awaited stream.
};

}  // namespace dovetail::detail
