#include "dovetail/scheduler/internal/dispatcher.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/interruption.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/task_graph.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail::detail {

dispatcher::dispatcher(const machine& target, std::string_view policy_name)
    : machine_(&target),
      policy_name_(policy_name),
      engine_of_(target),
      devices_(target.device_count()),
      balance_(target),
      in_flight_on_engine_(engine_of_.size()) {
  allow_interruption();
  if (memory_reservations::is_needed_for(target)) memory_.emplace(target);
}

void dispatcher::submit_arrived(task_feed tasks, duration now) {
  const task_feed rest = tasks.subspan(submitted());
  if (rest.empty() || rest.front()->arrival > now) return;
  submit({rest.begin(), std::ranges::find_if(rest, [&](const task* each) { return each->arrival > now; })});
}

[[gnu::flatten]] void dispatcher::submit(task_feed batch) {
  constexpr std::size_t usual_chain = 3;
  tasks_.reserve_more(batch.size());
  commands_.reserve_more(usual_chain * batch.size());
  if (memory_) memory_->add(batch);
  unlinked_.clear();
  for (const task* work : batch) {
    const task_id id = submitted();
    const bool has_inputs = add(*work);
    if (devices_ > 1) set_device(id, balance_.add(*work));
    if (has_inputs) {
      unlinked_.push_back(id);
    } else {
      refresh(id);
    }
    if (work->is_rejected) {
      reject(id);
    } else {
      arrived_.push_back(id);
    }
  }
  for (const task_id id : unlinked_) link_inputs(id);  // Only now, since a task may wait for a later one.
}

bool dispatcher::add(const task& work) {
  task_state& state = tasks_.push();
  state.work = &work;
  state.first_command = commands_.past_last();
  state.size = static_cast<std::uint32_t>(work.commands.size());
  state.holds_memory = !memory_;

  bool is_all_on_gpu = true;
  bool follows_gpu = false;
  for (const command& what : work.commands) {
    command_state& added = commands_.push();
    added.kind = what.kind;
    added.is_chained = follows_gpu && runs_on_gpu(what.kind);
    follows_gpu = runs_on_gpu(what.kind);
    is_all_on_gpu &= follows_gpu;
  }
  return !work.after.empty() || !work.waits.empty() || !is_all_on_gpu;
}

[[gnu::noinline]] void dispatcher::set_device(task_id id, device_id to) {
  tasks_[id].device = to;
  if (memory_) memory_->move(id, to);
}

void dispatcher::link_inputs(task_id id) {
  for (command_ref ref{id, 0}; ref.index < tasks_[id].size; ++ref.index) {
    for_each_predecessor([&](task_id other) { return find(other); }, ref,
                         [&](command_ref input) { link(input, ref); });
  }
  refresh(id);
}

void dispatcher::announce_again() {
  arrived_.clear();
  for (task_id id = tasks_.first(); id < submitted(); ++id) {
    if (tasks_[id].is_pending()) arrived_.push_back(id);
  }
}

void dispatcher::link(command_ref input, command_ref dependent) {
  command_state& earlier = state_of(input);
  command_state& later = state_of(dependent);
  if (earlier.finished || &earlier == chained_input(dependent)) return;
  const bool held = runs_on_host(earlier.kind) ? tasks_[input.task].work->thread &&
                                                     !thread_for(*tasks_[dependent.task].work, later.kind)
                                               : !runs_on_gpu(earlier.kind) || !runs_on_gpu(later.kind);
  ++later.unfinished_inputs;
  if (held || input.index >= tasks_[input.task].issued) ++later.blocking_inputs;
  waiters_.push(earlier.waiters, {dependent, held});
}

void dispatcher::unblock(command_ref ref) {
  if (--state_of(ref).blocking_inputs == 0) refresh(ref.task);
}

void dispatcher::refresh(task_id id) {
  if (tasks_[id].holds_memory) {
    ready_with_memory_.assign(id, is_unblocked(id));
  } else {
    memory_->set_waiting(id, is_unblocked(id));
  }
}

void dispatcher::reserve_memory(task_id id) {
  for (const task_id each : memory_->reserve(id)) {
    tasks_[each].holds_memory = true;
    refresh(each);
  }
}

bool dispatcher::may_issue(command_ref ref, stream_id stream) {
  return tasks_.holds(ref.task) && ref.index == tasks_[ref.task].issued && is_unblocked(ref.task) &&
         exists(stream) && fits(ref.task);
}

[[gnu::noinline]] void dispatcher::refuse_issue(command_ref ref, stream_id stream) {
  if (ref.task >= submitted())
    refuse_policy(policy_name_, fmt::format("issued a command of task {}, which has not arrived", ref.task));
  if (!tasks_.holds(ref.task))
    refuse_policy(policy_name_, fmt::format("issued a command of task {} twice; it is over", ref.task));
  const task_state& state = tasks_[ref.task];
  if (ref.index >= state.size) {
    refuse_policy(policy_name_, fmt::format("issued command {} of {}, which has {}", ref.index + 1,
                                            quote(state.work->name), state.size));
  }
  const std::string issued = "issued " + describe(*state.work, ref.index);
  if (state.is_rejected) refuse_policy(policy_name_, issued + " after rejecting its task");
  if (ref.index < state.issued) refuse_policy(policy_name_, issued + " twice");
  if (ref.index > state.issued || !is_unblocked(ref.task))
    refuse_policy(policy_name_, issued + " before a command that it depends on");
  if (!exists(stream))
    refuse_policy(policy_name_, fmt::format("{} on stream {}, which does not exist", issued, stream));
  const device_id full = memory_->lacks_room(ref.task).value_or(state.device);
  refuse_policy(policy_name_,
                fmt::format("{} without room: it needs {} of device memory, and {} is held", issued,
                            pretty(memory_->claim_of(ref.task, full)), pretty(memory_->held(full))));
}

/// The latest unfinished input on each other stream stands for all on that stream.
void dispatcher::gather_waits(command_ref ref, stream_id stream) {
  waits_.clear();
  awaited_calls_.clear();
  if (state_of(ref).unfinished_inputs == 0) {
    const command_state* earlier = chained_input(ref);
    if (earlier != nullptr && earlier->stream != stream) waits_.push_back(earlier->number);
    return;
  }
  inputs_.clear();
  const auto key_of = [](stream_id number, device_id id) { return number * std::int64_t{max_devices} + id; };
  const std::int64_t own_key = key_of(stream, tasks_[ref.task].device);
  for_each_predecessor([&](task_id other) { return find(other); }, ref,
                       [&](command_ref input) {
                         const command_state& earlier = state_of(input);
                         if (!earlier.finished && runs_on_host(earlier.kind))
                           awaited_calls_.push_back(earlier.number);
                         const std::int64_t key = key_of(earlier.stream, earlier.device);
                         if (!earlier.finished && key != own_key && runs_on_gpu(earlier.kind))
                           inputs_.emplace_back(key, earlier.number);
                       });
  if (inputs_.size() > 1) std::ranges::sort(inputs_);
  for (std::size_t at = 0; at < inputs_.size(); ++at) {
    if (at + 1 == inputs_.size() || inputs_[at + 1].first != inputs_[at].first)
      waits_.push_back(inputs_[at].second);
  }
}

/// Whether anything needs an event at this very command. What follows it in its own stream does not.
bool dispatcher::needs_watching(command_ref ref) {
  if (expects_tasks_ || (memory_ && memory_->is_scarce())) return true;
  const task& own = *tasks_[ref.task].work;
  bool is_awaited = false;
  waiters_.for_each(state_of(ref).waiters, [&](waiter next) {
    const task& other = *tasks_[next.ref.task].work;
    is_awaited |= next.held || !own.stream || other.stream != own.stream ||
                  tasks_[next.ref.task].device != tasks_[ref.task].device;
  });
  return is_awaited;
}

[[gnu::flatten]] void dispatcher::issue(command_ref ref, stream_id stream, device& target, bool is_watched) {
  if (!may_issue(ref, stream)) refuse_issue(ref, stream);
  if (!tasks_[ref.task].holds_memory) reserve_memory(ref.task);
  const task& owner = *tasks_[ref.task].work;
  const command& what = owner.commands[ref.index];
  if (what.kind == command_kind::cpu)
    stream = std::max(stream, 0) % static_cast<stream_id>(cpu_threads(*machine_));
  gather_waits(ref, stream);
  request next{.ref = ref,
               .what = what,
               .stream = stream,
               .after = waits_,
               .thread = thread_for(owner, what.kind),
               .after_calls = awaited_calls_,
               .on_device = tasks_[ref.task].device};
  if (owner.is_graph) return issue_graph(next, target, is_watched);
  next.is_watched = is_watched || needs_watching(ref);
  pass_to_device(next, target);
}

[[gnu::noinline]] void dispatcher::issue_graph(request next, device& target, bool is_watched) {
  const std::vector<command>& chain = tasks_[next.ref.task].work->commands;
  for (next.in_graph = graph_place::first; next.ref.index < chain.size(); ++next.ref.index) {
    next.what = chain[next.ref.index];
    next.is_watched = next.ref.index + 1 == chain.size() && (is_watched || needs_watching(next.ref));
    pass_to_device(next, target);
    next.in_graph = graph_place::later;
    next.after = next.after_calls = {};
  }
}

void dispatcher::pass_to_device(const request& next, device& target) {
  const command_ref ref = next.ref;
  const command& what = next.what;
  const stream_id stream = next.stream;
  task_state& owner = tasks_[ref.task];
  command_state& state = state_of(ref);
  state.kind = what.kind;
  state.stream = stream;
  state.device = next.on_device;
  const engine_id unit = engine_of_.on(next.on_device, what.kind);
  const duration issued_at = entries_.empty() ? duration{} : target.now();
  state.number = target.issue(next);
  if (state.number < entries_.size()) {
    timeline_entry& entry = entries_[state.number];
    entry.ref = ref;
    entry.kind = what.kind;
    entry.engine = unit;
    entry.stream = stream;
    entry.bytes = what.bytes;
    entry.issued = issued_at;
    entry.thread = next.thread;
    entry.device = next.on_device;
    if (what.peer && is_copy(what.kind)) entry.peer = what.peer;
  }

  ++owner.issued;
  ++issued_;
  ++in_flight_;
  ++in_flight_on_engine_[unit];
  if (runs_on_gpu(what.kind)) {
    owner.last_stream = stream;
    const std::size_t slot = slot_on(next.on_device, stream);
    if (slot >= in_flight_on_stream_.size()) in_flight_on_stream_.resize(slot + 1);
    ++in_flight_on_stream_[slot];
  }
  waiters_.for_each(state.waiters, [&](waiter later) {
    if (!later.held) unblock(later.ref);
  });
  if (!is_unblocked(ref.task)) ready_with_memory_.assign(ref.task, false);
}

void dispatcher::finish(const completion& done) {
  task_state& owner = tasks_[done.ref.task];
  if (done.failure) {
    throw run_error(fmt::format("{} failed: {}", describe(*owner.work, done.ref.index), *done.failure));
  }
  command_state& state = state_of(done.ref);
  state.finished = true;
  --in_flight_;
  --in_flight_on_engine_[engine_of_.on(state.device, state.kind)];
  if (runs_on_gpu(state.kind)) --in_flight_on_stream_[slot_on(state.device, state.stream)];
  if (++owner.finished == owner.size && memory_) memory_->release(done.ref.task);
  waiters_.drain(state.waiters, [&](waiter next) {
    if (!tasks_.holds(next.ref.task))
      return;  // A GPU may report a command before the one that it waited for.
    --state_of(next.ref).unfinished_inputs;
    if (next.held) unblock(next.ref);
  });
  if (done.number < entries_.size()) {
    entries_[done.number].start = done.start;
    entries_[done.number].end = done.end;
    if (done.issued) entries_[done.number].issued = *done.issued;
  }
}

[[gnu::noinline]] void dispatcher::report_stall() {
  if (const task_id id = first_ready(0); id != id_set::none) {
    refuse_policy(policy_name_, fmt::format("stalled: nothing is running, and it left {} waiting",
                                            describe(*tasks_[id].work, tasks_[id].issued)));
  }
  const task_id too_large = memory_ ? memory_->first_waiting() : id_set::none;
  if (too_large == id_set::none)
    refuse_policy(policy_name_, "stalled: the tasks that are left wait for each other");
  const device_id full = memory_->lacks_room(too_large).value_or(0);
  const byte_count needed = memory_->held(full) + memory_->claim_of(too_large, full);
  throw memory_error(
      too_large,
      fmt::format("it needs {} of device memory{}, but {} has {}", pretty(needed),
                  needed > memory_->memory_of(too_large) ? " with the tasks that it waits for" : "",
                  owner_of_memory(*machine_, full),
                  pretty(machine_->memory_on(full).value_or(byte_count{}))));
}

[[gnu::flatten]] std::span<const completion> dispatcher::step(policy& rules, device& target,
                                                              std::optional<duration> deadline) {
  if (!is_idle()) {
    dispatch_view view(*this, target);
    rules.dispatch(view);
    arrived_.clear();
    if (!rejected_in_waiting_.empty()) pass_rejected_tasks(target);
    if (in_flight_ == 0 && !deadline) report_stall();
  }
  completions_.clear();
  target.wait(deadline, completions_);
  for (const completion& done : completions_) finish(done);

  const task_id oldest = tasks_.first();
  while (!tasks_.empty() && tasks_.front().finished == tasks_.front().size) {
    commands_.drop_front(tasks_.front().size);
    tasks_.drop_front();
  }
  if (tasks_.first() > oldest) {
    ready_with_memory_.forget_below(tasks_.first());
    if (memory_) memory_->forget_below(tasks_.first());
  }
  return completions_;
}

}  // namespace dovetail::detail
