#include <algorithm>
#include <set>

#include "dovetail/analysis/internal/statistics.hpp"
#include "traces/event_guesses.hpp"
#include "traces/stream_fronts.hpp"
#include "traces/work_steps.hpp"

namespace dovetail::detail {
namespace {

class wait_finder {
public:
  explicit wait_finder(device_work& work)
      : work_(&work), fronts_(work), guesser_(work), awaited_(work.streams.size(), nobody) {
    if (work.side_threads.empty()) return;
    for (position at = 0; at < work.launches.size(); ++at) {
      const host_call* call = launch(at).call;
      if (call != nullptr && work.side_threads.contains(call->thread))
        side_launches_.emplace(call->thread, at);
    }
  }

  /// In the order of their ends.
  void add(const host_call& call) {
    const auto recorded = work_->source->waits.find(call.id);
    const wait_details details = recorded != work_->source->waits.end() ? recorded->second : wait_details{};
    // Nsight Systems has given a stream's waits the wrong device, so a stream of this one settles it.
    if (details.device.value_or(work_->id) != work_->id &&
        !(details.stream && fronts_.has(*details.stream, call.id.process)))
      return;
    if (call.role != call_role::stream_wait) {
      add_sync(call, awaited_by(call, details));
    } else if (details.stream && details.event) {
      const std::vector<position> targets = fronts_.before(details.event->stream, details.event->by);
      fronts_.add_wait(*details.stream, call.id, targets);
      make_wait(fronts_.next_after(*details.stream, call.id), targets);
    } else if (work_->streams.size() > 1) {
      std::ranges::copy(guesser_.waits_of(call, details.stream, awaited_),
                        std::back_inserter(work_->guessed_waits));
    }
  }

  /// Keeps a side thread's next launch behind each copy that held it.
  void add_side_holds() {
    for (const auto& [thread, at] : side_launches_) {
      if (launch(at).holds_host) make_wait(next_of(thread, at + 1), {at});
    }
  }

private:
  [[nodiscard]] const traced_launch& launch(position at) const { return work_->launches[at]; }

  [[nodiscard]] position next_of(std::uint32_t side_thread, position from) const {
    const auto found = side_launches_.lower_bound({side_thread, from});
    return found != side_launches_.end() && found->first == side_thread ? found->second : nobody;
  }

  void make_wait(position waiter, const std::vector<position>& targets) {
    if (waiter == nobody) return;
    for (const position target : targets) {
      if (target < waiter && launch(target).stream != launch(waiter).stream)
        work_->launches[waiter].waits.push_back(target);
    }
  }

  /// Of each stream, the last that was issued before the call and over when it returned.
  [[nodiscard]] std::vector<position> over_within(const host_call& call) const {
    std::vector<position> found;
    for (const std::vector<position>& stream : work_->streams) {
      const auto after = std::ranges::partition_point(stream, [&](position at) {
        return launch(at).issue.start < call.start && launch(at)->end <= call.end + clock_slack;
      });
      if (after != stream.begin()) found.push_back(*(after - 1));
    }
    return found;
  }

  [[nodiscard]] std::vector<position> awaited_by(const host_call& call, const wait_details& details) const {
    if (call.role == call_role::event_sync && details.event)
      return fronts_.before(details.event->stream, details.event->by);
    if (call.role == call_role::stream_sync && details.stream)
      return fronts_.before(*details.stream, call.id);
    std::vector<position> over = over_within(call);
    if (over.empty() || call.role == call_role::device_sync) return over;
    const position last = std::ranges::max(over, {}, [&](position at) { return launch(at)->end; });
    if (call.role != call_role::stream_sync && launch(last)->end <= call.start) {
      const position recorded = call.role == call_role::event_sync ? guesser_.awaited_by(call) : nobody;
      return recorded != nobody ? std::vector{recorded} : std::vector<position>{};
    }
    return call.role == call_role::release ? over : std::vector{last};
  }

  void add_sync(const host_call& call, const std::vector<position>& awaited) {
    const position next = work_->first_issued_from(call.end);
    if (work_->side_threads.contains(call.thread)) {
      make_wait(next_of(call.thread, next), awaited);
      return;
    }
    traced_sync sync{&call, next};
    for (const position at : awaited) {
      if (at >= next) continue;
      position& latest = awaited_[launch(at).stream];
      if (latest != nobody && latest >= at) continue;
      latest = at;
      sync.awaited.push_back(at);
    }
    if (sync.awaited.empty()) return;
    (next < work_->launches.size() ? work_->syncs : work_->final_syncs).push_back(std::move(sync));
  }

  device_work* work_;
  stream_fronts fronts_;
  event_guesser guesser_;
  std::set<std::pair<std::uint32_t, position>> side_launches_;  // With their threads.
  std::vector<position> awaited_;                               // By stream.
};

/// A launch waits for room once about a thousand commands are queued.
void add_waits_for_room(device_work& work, const end_order& by_end) {
  constexpr std::size_t nearly_full = 500;
  std::vector<duration> free_calls;
  std::vector<position> suspects;
  for (position at = 0; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    if (each.call == nullptr || each.holds_host) continue;
    if (at >= nearly_full && by_end.ended_by(each.issue.start) + nearly_full <= at) {
      suspects.push_back(at);
    } else {
      free_calls.push_back(each.issue.length());
    }
  }
  const duration usual = free_calls.empty() || suspects.empty() ? duration{} : median(free_calls);
  for (const position at : suspects) {
    const traced_launch& each = work.launches[at];
    const position awaited = each.issue.length() > 2 * usual ? by_end.last_within(each.issue, at) : nobody;
    if (awaited != nobody) work.syncs.push_back({each.call, at, {awaited}, true});
  }
}

/// Loading a module waits until the GPU's kernels have ended.
void add_waits_for_loading(device_work& work, const end_order& by_end) {
  for (position at = 1; at < work.launches.size(); ++at) {
    const traced_launch& each = work.launches[at];
    if (each.call == nullptr || each->kind != command_kind::kernel) continue;
    const interval late{each.issue.end - each.issue.length() / 2, each.issue.end};
    if (work.source->loading.within(late) <= std::max(late.length() / 2, 4 * longest_pause)) continue;
    const position awaited = by_end.last_within(late, at);
    if (awaited != nobody && work.launches[awaited]->kind == command_kind::kernel)
      work.syncs.push_back({each.call, at, {awaited}, true});
  }
}

}  // namespace

end_order::end_order(const std::vector<traced_launch>& launches) {
  ends_.reserve(launches.size());
  for (const traced_launch& each : launches) ends_.emplace_back(each->end, ends_.size());
  std::ranges::stable_sort(ends_);
}

std::size_t end_order::ended_by(duration time) const {
  return std::ranges::upper_bound(ends_, std::pair(time, nobody)) - ends_.begin();
}

position end_order::last_within(interval span, position limit) const {
  constexpr std::size_t most_looked_at = 4'096;
  const std::size_t ended = ended_by(span.end);
  for (std::size_t at = ended;
       at-- > ended - std::min(ended, most_looked_at) && ends_[at].first > span.start;) {
    if (ends_[at].second < limit) return ends_[at].second;
  }
  return nobody;
}

void add_recorded_waits(device_work& work, const end_order& by_end) {
  std::vector<const host_call*> waiting;
  for (const host_call& call : work.source->calls) {
    const bool waits =
        is_sync(call.role) || call.role == call_role::stream_wait || call.role == call_role::release;
    if (waits && work.is_used_by(call.id.process)) waiting.push_back(&call);
  }
  std::ranges::stable_sort(waiting, {}, [](const host_call* call) { return call->end; });
  wait_finder finder(work);
  for (const host_call* call : waiting) finder.add(*call);
  finder.add_side_holds();
  add_waits_for_room(work, by_end);
  add_waits_for_loading(work, by_end);
  std::ranges::stable_sort(work.guessed_waits, {}, &guessed_wait::waiter);
  std::ranges::stable_sort(work.syncs, {}, &traced_sync::next);
}

}  // namespace dovetail::detail
