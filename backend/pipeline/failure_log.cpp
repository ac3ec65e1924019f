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

void settle(const queued_task& done, const std::string* failure) {
  if (!done.extras) return;
  for (const auto& each : std::exchange(done.extras->loans, {})) each->remove();
  if (!done.has_future()) return;
  if (failure != nullptr) {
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

heard_position failure_log::add(const queued_task& failed, std::uint64_t ended) {
  count_in({failed.producer, error_of(failed, *failed.failure)});
  // A future is about to tell of it, and whether it is asked cannot be known.
  if (failed.has_future()) return std::make_shared<std::atomic<std::uint64_t>>(ended);
  unheard_->lacks_future = true;
  return {unheard_, &unheard_->heard_at};
}

void failure_log::abandon(const queued_task& lost) noexcept {
  if (lost.kind == entry_kind::task) {
    if (!first_lost_ || lost.position < first_lost_->first) first_lost_ = {lost.position, lost.id};
    unheard_->lacks_future |= !lost.has_future();
  }
  try {
    const std::string cause = "did not finish: " + *stop_cause_;
    settle(lost, &cause);
  } catch (const std::bad_alloc&) {
    if (lost.has_future())
      std::exchange(lost.extras->completion, std::nullopt)->set_exception(unnamed_error_);
    settle(lost, nullptr);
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
