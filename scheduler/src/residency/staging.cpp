#include "dovetail/scheduler/staging.hpp"

#include <cmath>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"
#include "residency/residency.hpp"

namespace dovetail {

const machine& staging::target() const { return *state_->context_.target; }
std::span<const buffer> staging::buffers() const { return state_->buffers_; }
const std::set<task_id>& staging::ready() const { return state_->order_.ready(); }
const std::list<buffer_id>& staging::evictable() const { return state_->device().idle.buffers(); }

void staging::refuse(const std::string& deed) const {
  detail::refuse_policy(state_->context_.policy_name, deed);
}

task_id staging::checked_task(task_id id) const {
  if (id >= state_->order_.batch_end()) refuse(fmt::format("named task {}, which has not arrived", id));
  return id;
}

buffer_id staging::checked_buffer(buffer_id id) const {
  if (id >= buffers().size()) refuse(fmt::format("named buffer {}, which does not exist", id));
  return id;
}

device_id staging::checked_device(device_id id) const {
  if (id >= state_->devices_.size()) refuse(fmt::format("named device {}, which does not exist", id));
  return id;
}

const task& staging::operator[](task_id id) const { return state_->sequence_.pieces()[checked_task(id)]; }

std::span<const buffer_id> staging::needs(task_id id) const {
  const std::size_t from = state_->needed_from_[checked_task(id)];
  return std::span(state_->needed_).subspan(from, state_->needed_from_[id + 1] - from);
}

byte_count staging::lacking(task_id id) const {
  byte_count bytes;
  if (needs(id).empty()) return bytes;
  for (const task& job : detail::jobs_in((*this)[id])) {
    for (const buffer_access& access : job.accesses) {
      const byte_count present_from = state_->replica_of(access.buffer).begin;
      if (access.reads() && access.begin < present_from) bytes += present_from - access.begin;
    }
  }
  return bytes;
}

duration staging::remaining_path(task_id id) const {
  return state_->order_.remaining_path(checked_task(id), target());
}

bool staging::is_resident(buffer_id id) const { return is_resident_on(id, device()); }

bool staging::is_resident_on(buffer_id id, device_id device) const {
  return state_->replica_of(checked_buffer(id), checked_device(device)).stay != no_stay;
}

device_id staging::device() const { return state_->device_; }
void staging::turn_to(device_id device) { state_->turn_ = state_->device_ = checked_device(device); }

bool staging::may_run_on(task_id id, device_id device) const {
  return state_->may_run_on(checked_task(id), checked_device(device));
}

duration staging::fetch_time(task_id id, device_id device) const {
  return state_->fetch_time(checked_task(id), checked_device(device));
}

duration staging::free_at(device_id device) const {
  return from_us(state_->devices_[checked_device(device)].gpu_free_us);
}

bool staging::is_unfinished(buffer_id id) const {
  return is_resident(id) && state_->states_[id].version > 0 && state_->states_[id].writes_left > 0;
}

std::optional<task_id> staging::next_use(buffer_id id) const {
  return state_->next_use(checked_buffer(id), device());
}

std::span<const task_id> staging::commit(task_id id) {
  if (!ready().contains(id))
    refuse(fmt::format("committed {}, which is not ready", detail::quote((*this)[id].name)));
  state_->order_matters_ = true;
  return state_->commit(id);
}

void staging::prefetch(buffer_id id) {
  state_->order_matters_ = true;
  state_->prefetch(checked_buffer(id));
}

void staging::look_ahead(lookahead how) {
  if (!std::isfinite(how.lead + how.patience) || how.lead < 0 || how.patience < 0)
    refuse("gave a lead or a patience that is negative or not finite");
  state_->lookahead_ = how;
}

}  // namespace dovetail
