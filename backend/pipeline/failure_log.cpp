#include "failure_log.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

task_error error_of(const queued_task& failed, std::string_view cause) {
  return {failed.id, fmt::format("{} {}", quote(failed.label()), cause)};
}

}  // namespace

void settle(const queued_task& done, const std::optional<std::string>& failure) {
  if (!done.has_future()) return;
  if (failure) {
    done.extras->completion->set_exception(std::make_exception_ptr(error_of(done, *failure)));
  } else {
    done.extras->completion->set_value();
  }
  done.extras->completion.reset();
}

void failure_log::count_in(const entry& more) {
  const auto same = std::ranges::find_if(entries_, [&](const entry& each) {
    return each.producer == more.producer && each.is_heard == more.is_heard;
  });
  if (same == entries_.end()) {
    entries_.push_back(more);
  } else {
    same->count += more.count;
  }
}

heard_position failure_log::add(const task_group& failed, const std::string& cause, std::uint64_t ended) {
  for (const queued_task* each : failed) count_in({each->producer, error_of(*each, cause)});
  // A future is about to tell of it, and whether it is asked cannot be known.
  if (std::ranges::all_of(failed, &queued_task::has_future))
    return std::make_shared<std::atomic<std::uint64_t>>(ended);
  unheard_->lacks_future = true;
  return {unheard_, &unheard_->heard_at};
}

void failure_log::abandon(const queued_task& lost, std::uint64_t position) noexcept {
  if (!first_lost_ || position < first_lost_->first) first_lost_ = {position, lost.id};
  unheard_->lacks_future |= !lost.has_future();
  try {
    settle(lost, "did not finish: " + *stop_cause_);
  } catch (const std::bad_alloc&) {
    if (lost.has_future()) lost.extras->completion->set_exception(unnamed_error_);
  }
}

void failure_log::report_to(std::uint64_t producer, std::uint64_t ended) {
  if (has_unreported()) std::exchange(unheard_, std::make_shared<period>())->heard_at = ended;
  if (stop_cause_) {
    const std::uint64_t id = first_lost_ ? first_lost_->second : 0;
    const std::string lost = first_lost_ ? fmt::format(", from the one with id {} on,", id) : "";
    throw task_error(id, fmt::format("the pipeline has stopped, and its tasks{} may not have run: {}", lost,
                                     *stop_cause_));
  }
  std::vector<entry> all = std::exchange(entries_, {});
  std::ranges::stable_partition(all, [&](const entry& each) { return each.producer == producer; });
  const task_error* first = nullptr;
  std::uint64_t count = 0;
  for (entry& each : all) {
    if (!std::exchange(each.is_heard, true) || each.producer == producer) {
      if (first == nullptr) first = &each.first;
      count += each.count;
    }
    if (each.producer != producer) count_in(each);
  }
  if (first != nullptr)
    throw task_error(first->id, first->what() + (count > 1 ? fmt::format(" ({} tasks failed)", count) : ""));
}

}  // namespace dovetail::detail
