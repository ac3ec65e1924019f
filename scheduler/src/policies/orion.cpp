// After Orion, of Strati, Ma and Klimovic: urgent work goes at once, on urgent streams, and background work
// only where it fits beside that. Works where background kernels have short waves, so that room soon comes
// free. Fails for throughput, since the background keeps to one stream and is issued only a little ahead.

#include <algorithm>
#include <deque>

#include "policies/built_in.hpp"

namespace dovetail::detail {
namespace {

class orion final : public policy {
public:
  explicit orion(const arguments& given)
      : ahead_(given.time("ahead")), small_share_(given.number("small", 0, 1)) {}

  void dispatch(dispatch_view& view) override {
    devices_.resize(view.target().device_count());
    for (const task_id id : view.arrived())
      (is_urgent(*view.pending(id)) ? urgent_ : devices_[view.device_of(id)].background).push_back(id);
    do {
      issue_urgent(view);
    } while (std::ranges::any_of(device_ids(devices_.size()),
                                 [&](device_id on) { return try_background(view, on); }));
    // The first of each queue may wait for a task that is further back.
    if (const auto next = view.in_flight() == 0 ? view.first_ready() : std::nullopt) issue(view, *next);
  }

private:
  static constexpr stream_id background_stream = 0;

  struct device_state {
    std::deque<task_id> background;
    duration outstanding{};  ///< Of the background, since its stream was last idle.
    bool is_urgent_memory_bound = false;
  };

  static std::size_t in_flight_on(const dispatch_view& view, device_id on) {
    std::size_t count = 0;
    for (std::size_t at = 0; at <= view.target().engines.size(); ++at)
      count += view.in_flight_on_engine(static_cast<engine_id>(at), on);
    return count;
  }

  static bool is_urgent(const task& work) { return work.urgent || work.priority > 0; }

  void issue(dispatch_view& view, const ready_command& next) {
    device_state& state = devices_[next.device];
    if (!is_urgent(*next.owner)) {
      state.outstanding += view.estimate(next);
      return view.issue(next, background_stream);
    }
    if (next.what->kind == command_kind::kernel) state.is_urgent_memory_bound = next.what->memory_bound;
    view.issue(next, runs_on_gpu(next.what->kind) ? urgent_stream(view.lane(next)) : view.lane(next));
  }

  void issue_urgent(dispatch_view& view) {
    constexpr std::size_t most_passed = 64;
    for (std::size_t at = 0; at < std::min(urgent_.size(), most_passed);) {
      const task_id id = urgent_[at];
      while (const auto next = view.ready_in(id)) issue(view, *next);
      if (view.pending(id) == nullptr) {
        urgent_.erase(urgent_.begin() + static_cast<std::ptrdiff_t>(at));
      } else {
        ++at;
      }
    }
  }

  /// Beside urgent work, only a small kernel fits, and only if the two do not need the same of the GPU.
  bool try_background(dispatch_view& view, device_id on) {
    auto& [background, outstanding, is_urgent_memory_bound] = devices_[on];
    while (!background.empty() && view.pending(background.front()) == nullptr) background.pop_front();
    const std::size_t own = view.in_flight_on_stream(background_stream, on);
    if (own == 0) outstanding = {};
    const auto next = background.empty() ? std::nullopt : view.ready_in(background.front());
    if (!next || outstanding > ahead_) return false;
    const command& what = *next->what;
    const bool fits = what.kind == command_kind::kernel && what.share <= small_share_ &&
                      what.memory_bound != is_urgent_memory_bound;
    if (in_flight_on(view, on) > own && !fits) return false;
    issue(view, *next);
    return true;
  }

  duration ahead_;
  double small_share_;
  std::deque<task_id> urgent_;
  std::vector<device_state> devices_;
};

}  // namespace

policy_info orion_policy() {
  return {.name = "orion",
          .summary = "Orion: urgent tasks at once on urgent streams, and the others only where they fit",
          .parameters = {{"ahead", "100us", "the most background work that another command is queued behind"},
                         {"small", "0.25",
                          "the largest share of a background kernel that runs beside urgent work"}},
          .make = [](const arguments& given) { return std::make_unique<orion>(given); }};
}

}  // namespace dovetail::detail
