#include "traces/event_guesses.hpp"

#include <algorithm>

namespace dovetail::detail {
namespace {

// These keep the time linear.
constexpr position launches_searched = 128;
constexpr std::size_t most_waiting_streams = 4;
constexpr std::size_t most_awaited_streams = 16;

bool is_on_thread(const traced_launch& launch, const host_call& call) {
  return launch.call != nullptr && launch.call->thread == call.thread;
}

}  // namespace

event_guesser::event_guesser(const device_work& work) : work_(&work), marked_(work.streams.size()) {
  for (const host_call& call : work.source->calls) {
    if (call.role != call_role::event_record || !work.is_used_by(call.id.process)) continue;
    event_record record{call.start, work.first_issued_from(call.start)};
    for (position at = record.next; at-- > record.next - std::min(record.next, launches_searched);) {
      if (!is_on_thread(launch(at), call)) continue;
      record.last = at;
      marked_[launch(at).stream].push_back(at);
      break;
    }
    records_.push_back(record);
  }
  for (std::vector<position>& stream : marked_) std::ranges::sort(stream);
}

std::vector<event_guesser::event_record>::const_iterator event_guesser::first_record_from(
    duration time) const {
  return std::ranges::lower_bound(records_, time, {}, &event_record::time);
}

void event_guesser::advance_to(position next) {
  for (; seen_ < next; ++seen_) {
    std::erase(recent_, launch(seen_).stream);
    recent_.push_back(launch(seen_).stream);
    if (recent_.size() > most_awaited_streams) recent_.erase(recent_.begin());
  }
}

/// The first launch of each stream that the thread uses next.
std::vector<position> event_guesser::waiters_after(const host_call& wait, position next,
                                                   std::optional<std::int64_t> stream) const {
  std::vector<position> waiters;
  const auto stream_of = [&](position at) { return launch(at).stream; };
  const std::size_t last =
      std::min<std::size_t>(work_->launches.size(), std::size_t{next} + launches_searched);
  for (position at = next; at < last && waiters.size() < most_waiting_streams; ++at) {
    const bool fits = stream ? launch(at)->stream == *stream && launch(at)->id.process == wait.id.process
                             : is_on_thread(launch(at), wait);
    if (fits && std::ranges::count(waiters, stream_of(at), stream_of) == 0) waiters.push_back(at);
  }
  return waiters;
}

/// The stream's last launch before `limit`. If the waiter started before that ended, an older event was
/// meant.
std::optional<event_guesser::candidate> event_guesser::target_in(stream_id stream, position limit,
                                                                 position waiter) const {
  const auto was_over = [&](position at) {
    return at < limit && launch(at)->end <= launch(waiter)->start + clock_slack;
  };
  const std::vector<position>& all = work_->streams[stream];
  const std::vector<position>& marked = marked_[stream];
  const auto after = std::ranges::lower_bound(all, limit);
  if (after == all.begin()) return std::nullopt;
  if (const position last = *(after - 1); was_over(last))
    return candidate{std::ranges::binary_search(marked, last), last};
  const auto running = std::ranges::partition_point(marked, was_over);
  return running != marked.begin() ? std::optional(candidate{true, *(running - 1)}) : std::nullopt;
}

/// Without those that the host or the waiter's stream has waited for already.
std::vector<event_guesser::candidate> event_guesser::targets_of(position waiter, position limit,
                                                                std::span<const position> synced) const {
  std::vector<candidate> targets;
  for (const stream_id stream : recent_) {
    const auto found = stream != launch(waiter).stream ? target_in(stream, limit, waiter) : std::nullopt;
    if (!found || launch(found->target)->id.process != launch(waiter)->id.process) continue;
    const auto awaited = awaited_.find({launch(waiter).stream, stream});
    const bool is_known = (synced[stream] != nobody && synced[stream] >= found->target) ||
                          (awaited != awaited_.end() && awaited->second >= found->target);
    if (!is_known) targets.push_back(*found);
  }
  return targets;
}

std::vector<guessed_wait> event_guesser::waits_of(const host_call& wait, std::optional<std::int64_t> stream,
                                                  std::span<const position> synced) {
  const position next = work_->first_issued_from(wait.start);
  advance_to(next);
  // Older profilers leave out the records too. One that knows them and has none yet means an earlier event.
  const auto later_record = first_record_from(wait.start);
  if (!records_.empty() && later_record == records_.begin()) return {};
  const position limit = records_.empty() ? next : (later_record - 1)->next;

  std::vector<guessed_wait> guesses;
  bool has_chosen = false;
  for (const position waiter : waiters_after(wait, next, stream)) {
    const std::vector<candidate> targets = targets_of(waiter, limit, synced);
    if (targets.empty()) continue;
    const candidate best = std::ranges::max(targets);
    for (const candidate each : targets) {
      guessed_wait& guess = guesses.emplace_back(guessed_wait{waiter, each.target});
      if (has_chosen || each != best) continue;
      const bool is_adjacent = each.is_marked && each.target + 1 == next && (stream || waiter == next);
      guess.evidence = is_adjacent ? wait_evidence::certain : wait_evidence::likely;
      awaited_[{launch(waiter).stream, launch(each.target).stream}] = each.target;
    }
    has_chosen = true;
  }
  return guesses;
}

position event_guesser::awaited_by(const host_call& sync) const {
  auto record = first_record_from(sync.start);
  for (position searched = 0; record != records_.begin() && searched < launches_searched; ++searched) {
    const position last = (--record)->last;
    if (last != nobody && launch(last)->end <= sync.end + clock_slack) return last;
  }
  return nobody;
}

}  // namespace dovetail::detail
