#include "failure_spread.hpp"

#include <fmt/core.h>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

handle_state::failed_writer as_writer(const queued_task& failed) {
  return {failed.label(), failed.id, failed.position, failed.producer};
}

}  // namespace

bool failure_spread::threatens(const work_item& item) const {
  return !ranges_.empty() || !missing_handles_.empty() ||
         std::ranges::any_of(item.tasks, [&](const queued_task* each) {
           return each->failure || (each->inputs.count > 0 && !failed_.empty());
         });
}

const std::string* failure_spread::writer_of_missing(const task_list& list, const queued_task& next,
                                                     side which) const {
  for (const queued_buffer& each : next.buffers.in(list.buffers)) {
    if (which == side::device && each.handle != nullptr && each.mode != access_mode::write &&
        each.handle->is_missing_for(next.producer))
      return &each.handle->missing->label;
  }
  if (ranges_.empty()) return nullptr;
  access_finder finder(list, *driver_);
  for (const host_access& each : finder.accesses_of(next)) {
    if (each.is_loan != (which == side::device) || (each.is_write && !each.is_loan)) continue;
    for (auto [found, end] = ranges_.equal_range(range(each.range.first, each.range.end)); found != end;
         ++found) {
      if (next.position < found->second.source->heard()) return &found->second.source->writer.label;
    }
  }
  return nullptr;
}

void failure_spread::check_inputs(const task_list& list, queued_task& next, side which) const {
  if (failed_.empty() && missing_handles_.empty()) return;
  for (const std::uint64_t earlier : next.inputs.in(list.inputs)) {
    if (const auto found = failed_.find(earlier); found != failed_.end())
      next.fail(
          fmt::format("did not run, since it waits for {}, which failed", quote(found->second.writer.label)));
  }
  if (const std::string* culprit = next.failure ? nullptr : writer_of_missing(list, next, which))
    next.fail(fmt::format("did not run, since it reads the output of {}, which failed", quote(*culprit)));
}

void failure_spread::note_outputs(const task_list& list, const queued_task& issued, side which) {
  if (!issued.failure && ranges_.empty() && missing_handles_.empty()) return;
  for (const queued_buffer& each : issued.buffers.in(list.buffers)) {
    if (which == side::host || each.handle == nullptr || each.mode == access_mode::read) continue;
    issued.failure ? mark_missing(*each.handle, issued) : clear_missing(*each.handle, issued.position);
  }
  if (issued.failure) {
    const cause own{&failed_.try_emplace(issued.position, failed_task{as_writer(issued)}).first->second};
    access_finder finder(list, *driver_);
    for (const host_access& each : finder.accesses_of(issued)) {
      if (each.is_write && each.is_loan == (which == side::device))
        ranges_.add({range(each.range.first, each.range.end), own});
    }
    return;
  }
  // Only its copies count. A kernel with a pointer may have written any part of that memory, or none, or may
  // have built on what was missing.
  for (const queued_step& step : issued.steps.in(list.steps)) {
    const auto* copy = std::get_if<copy_step>(&step);
    if (which == side::device || copy == nullptr || !copy->is_output) continue;
    const address_range written = range_of(copy->host, copy->bytes);
    ranges_.erase(range(written.first, written.end));
  }
}

void failure_spread::note_reported(const queued_task& failed, heard_position heard_at) {
  failed_.insert_or_assign(failed.position, failed_task{as_writer(failed), std::move(heard_at)});
}

void failure_spread::mark_missing(handle_state& data, const queued_task& writer) {
  data.missing = as_writer(writer);
  missing_handles_.insert(data.shared_from_this());
}

void failure_spread::clear_missing(handle_state& data, std::uint64_t position) {
  if (!data.missing || data.missing->position > position) return;
  data.missing.reset();
  missing_handles_.erase(data.shared_from_this());
}

void failure_spread::inherit_missing(handle_state& data, std::uint64_t position) {
  for (std::size_t row = 0; row < data.host.rows && !ranges_.empty(); ++row) {
    const address_range own = range_of(data.host.first + row * data.host.pitch, data.host.row_bytes);
    for (auto [found, end] = ranges_.equal_range(range(own.first, own.end)); found != end; ++found) {
      if (position >= found->second.source->heard()) continue;
      data.missing = found->second.source->writer;
      missing_handles_.insert(data.shared_from_this());
      return;
    }
  }
}

void failure_spread::clear_handed_back(const queued_task& request) {
  for (const std::shared_ptr<handle_state>& each : std::set(missing_handles_)) {
    handle_state::failed_writer& writer = each->missing.value();
    if (!each->is_tracked || each->stays || writer.position > request.position) continue;
    writer.is_handed_back = true;
    if (writer.producer == request.producer) clear_missing(*each, request.position);
  }
}

void failure_spread::forget_before(std::uint64_t position) {
  boost::icl::erase_if([&](const auto& each) { return each.second.source->heard() <= position; }, ranges_);
}

}  // namespace dovetail::detail
