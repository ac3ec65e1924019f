#pragma once

#include <vector>

#include "dovetail/model/detail/flow.hpp"
#include "dovetail/model/internal/channel_use.hpp"

namespace dovetail::detail {

/// As `shared_flows`, for any number of devices and links. It shares the channels out only when it is asked
/// for the next end, since flows often start and end at one moment.
class routed_flows {
public:
  explicit routed_flows(clock_resources given);

  [[nodiscard]] duration next_end() {
    if (changed_at_) share(*std::exchange(changed_at_, std::nullopt));
    return next_end_;
  }

  void start(const transfer& work, duration now);
  void start(const traffic& work, duration now);
  void slow_link(double factor, duration now);

  template <typename Ended>
  void end_next(Ended ended) {
    const duration now = next_end();
    std::erase_if(transfers_, [&](const running_transfer& each) {
      if (each.progress.end != now) return false;
      ended(each.progress.name);
      use_.change_count(each.work.way, -1);
      return true;
    });
    std::erase_if(traffic_, [&](const running_traffic& each) {
      if (each.progress.end == now) ended(each.progress.name);
      return each.progress.end == now;
    });
    changed_at_ = now;
  }

private:
  struct running_transfer {
    flow progress;
    transfer work;
  };
  struct running_traffic {
    flow progress;
    device_id device = 0;
  };

  /// Of one channel, while rates are handed out.
  struct channel_share {
    double left = 0;
    int takers = 0;  ///< Transfers on it that have no rate yet.
  };

  void share(duration now);
  void share_channels(duration now);
  [[nodiscard]] double offer_to(const transfer& work) const;

  channel_use use_;
  std::vector<running_transfer> transfers_;
  std::vector<running_traffic> traffic_;
  std::optional<duration> changed_at_;
  duration next_end_ = duration::max();

  // Scratch.
  std::vector<channel_share> shares_;
  std::vector<std::pair<double, std::size_t>> waiting_;  // An offer, and the transfer that it is for.
  std::vector<double> demands_;                          // By device.
};

}  // namespace dovetail::detail
