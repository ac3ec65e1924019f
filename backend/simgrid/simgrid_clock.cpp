#include <algorithm>
#include <queue>
#include <stdexcept>
#include <thread>
#include <utility>

#include "dovetail/model/internal/channel_use.hpp"
#include "entry_point.hpp"
#include "platform.hpp"

namespace dovetail::detail {
namespace {

/// The use of the process's one platform. SimGrid would crash on a second thread, and mix up two clocks.
class platform_lease {
public:
  platform_lease() {
    static const std::thread::id owner = std::this_thread::get_id();
    if (std::this_thread::get_id() != owner) throw std::logic_error("SimGrid runs on one thread only");
    if (is_taken) throw std::logic_error("SimGrid runs one simulation at a time");
    platform_ = &simgrid_platform::instance();
    is_taken = true;
  }
  platform_lease(const platform_lease&) = delete;
  platform_lease& operator=(const platform_lease&) = delete;
  ~platform_lease() { is_taken = false; }

  simgrid_platform* operator->() const { return platform_; }

private:
  static inline bool is_taken = false;

  simgrid_platform* platform_;
};

class simgrid_clock final : public simulation_clock {
public:
  explicit simgrid_clock(const clock_resources& resources) : copy_draw_(resources.copy_draw) {
    if (resources.routes) use_.emplace(resources);
    platform_->set_link_speed(1);
    set_limits();
  }
  simgrid_clock(const simgrid_clock&) = delete;
  simgrid_clock& operator=(const simgrid_clock&) = delete;

  /// What is still in flight must not be left to the next clock.
  ~simgrid_clock() override {
    finish_early([](const simgrid_flow&) { return true; });
  }

  [[nodiscard]] duration now() const override { return now_; }
  void set_timer(duration when, clock_tag name) override { timers_.emplace(when, name); }

  void slow_link(double factor) override {
    use_ ? use_->slow_link(factor) : platform_->set_link_speed(1 / factor);
    set_limits();
  }

  void start_transfer(const transfer& work) override {
    running_.push_back(
        {work.name, work,
         use_ ? platform_->start(work, use_->routes().channels_of(work.way), use_->full_rate_of(work))
              : platform_->start(work)});
    count(work, 1);
    set_limits();
  }

  void start_traffic(const traffic& work) override {
    running_.push_back({work.name, std::nullopt, platform_->start(work)});
  }

  bool advance(duration limit, std::vector<clock_tag>& ended) override {
    duration next = timers_.empty() ? duration::max() : timers_.top().first;
    if (const auto span = platform_->time_to_next_end()) next = std::min(next, now_ + whole_ticks(*span));
    if (next > limit || next == duration::max()) return false;

    if (next > now_) platform_->run_for(next - now_);
    now_ = next;
    ended.clear();
    take_ended_flows(ended);
    for (; !timers_.empty() && timers_.top().first == now_; timers_.pop())
      ended.push_back(timers_.top().second);
    return true;
  }

private:
  struct work_in_flight {
    clock_tag name = 0;
    std::optional<transfer> bytes;
    simgrid_flow flow;
  };
  using timer = std::pair<duration, clock_tag>;

  void count(const transfer& work, int change) {
    transfers_ += change;
    if (use_) use_->change_count(work.way, change);
  }

  /// Tells SimGrid what there is to share.
  void set_limits() {
    if (!use_) return platform_->set_memory_speed(0, 1 - transfers_ * copy_draw_);
    for (const device_id id : device_ids(use_->routes().devices()))
      platform_->set_memory_speed(id, use_->memory_supply(id));
    for (const work_in_flight& each : running_) {
      if (!each.bytes) continue;
      for (const channel_id id : use_->routes().channels_of(each.bytes->way))
        platform_->set_capacity(id, use_->capacity_of(id));
      simgrid_platform::set_most_rate(each.flow, use_->most_rate_of(*each.bytes));
    }
  }

  template <typename Chosen>
  void finish_early(Chosen is_chosen) {
    bool any = false;
    for (const work_in_flight& each : running_) {
      if (each.flow.has_finished() || !is_chosen(each.flow)) continue;
      each.flow.action().set_remains(0);
      any = true;
    }
    if (any) platform_->run_for(duration{});
  }

  /// A flow that finished within the last picosecond gives up its share only here, as on the native clock.
  void take_ended_flows(std::vector<clock_tag>& ended) {
    finish_early([](const simgrid_flow& flow) {
      return whole_ticks(flow.action().get_remains() / flow.action().get_rate()) == duration{};
    });
    std::erase_if(running_, [&](const work_in_flight& each) {
      if (!each.flow.has_finished()) return false;
      ended.push_back(each.name);
      if (each.bytes) count(*each.bytes, -1);
      return true;
    });
    if (!ended.empty()) set_limits();
  }

  platform_lease platform_;
  double copy_draw_;
  std::optional<channel_use> use_;  // Unless the machine is plain.
  int transfers_ = 0;
  duration now_{};
  std::priority_queue<timer, std::vector<timer>, std::greater<>> timers_;
  std::vector<work_in_flight> running_;
};

}  // namespace
}  // namespace dovetail::detail

dovetail::detail::simulation_clock* dovetail_new_simgrid_clock(
    const dovetail::detail::clock_resources& resources) {
  return new dovetail::detail::simgrid_clock(resources);
}
