#include "dovetail/analysis/internal/traced_program.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "traces/machine_fit.hpp"
#include "traces/page_faults.hpp"

namespace dovetail::detail {
namespace {

/// A command that starts later than this for no cause has waited for something that the trace lacks.
constexpr duration shortest_hole = std::chrono::microseconds{100};

bool is_limited_by_host(const traced_launch& copy) {
  return copy.holds_host && copy->memory == host_memory::pageable && !fetches_a_value(*copy.operation);
}

bool lacks_its_call(const traced_launch& launch) {
  return launch.call == nullptr && launch->role != operation_role::migration;
}

/// Follows the host through the trace, and notes how long it was at its own work between two calls.
class program_reader {
public:
  program_reader(const device_work& work, guess_set view, double earlier_speed)
      : work_(&work),
        view_(view),
        link_(fit_link(work, view)),
        pace_(work),
        uses_(gpu_uses_in(work)),
        stalls_(fault_stalls(work, view)) {
    const traced_device& card = work.source->devices.at(work.id);
    program_ = {
        .source = work.source,
        .offset = work.offset,
        .target = {.name = std::string(traced_machine_name),
                   .description = "Fitted to a trace" + (card.name.empty() ? "" : " from " + card.name),
                   .h2d = link_.directions[command_kind::h2d],
                   .d2h = link_.directions[command_kind::d2h],
                   .device_bandwidth = {1e12},
                   .engines = pace_.engines,
                   .host = pace_.host},
        .pinned_rate_guess = link_.pinned_rate_guess,
        .knows_duplex_rates = link_.knows_duplex_rates,
        .knows_graph_gap = pace_.knows_graph_gap};
    host_at_ = work.span.start - pace_.engine_of(work.launches.front()).start - pace_.host.launch;
    if (earlier_speed > 1) host_at_ -= from_us(to_us(work.head_start()) * (1 - 1 / earlier_speed));
  }

  traced_program read() && {
    auto sync = work_->syncs.begin();
    program_.steps.reserve(work_->launches.size());
    for (position at = 0; at < work_->launches.size(); ++at) {
      const traced_launch& each = work_->launches[at];
      program_step step{.traced = each.operation,
                        .what = command_for(at),
                        .stream = stream_of(each),
                        .waits = each.waits,
                        .is_host_limited = is_limited_by_host(each),
                        .in_graph = graph_place_of(at),
                        .thread = side_thread_of(each)};
      step.stalled = stalled_time(at, step.what.time);
      add_guessed_waits(at, step);
      follow_faulting_kernel(at, step);
      if (held_by_ != nobody && held_until_ == at) add_hold(step);
      for (; sync != work_->syncs.end() && sync->next == at; ++sync)
        wait(step, {name_of(*sync->call), work_until(sync->call->start), sync->awaited,
                    sync->is_for_room ? sync_cause::full_queue : sync_cause::call});
      if (!work_->has_calls() && at > 0 && each.issue.start > work_->launches[at - 1].issue.start)
        guess_idle_time(at, step);
      step.host = work_until(each.issue.start);
      host_at_ += pace_.host.launch;
      step.call = work_until(pace_.handed_over(each));
      if (step.in_graph == graph_place::later) step.call.end += pace_.host.launch;
      note_hold(at);
      if (!work_->has_calls() && view_ == guess_set::optimistic) step.host.end = step.host.start;
      infer_wait(at, step);
      note_hole(each);
      program_.steps.push_back(std::move(step));
    }
    state_assumptions();
    return std::move(program_);
  }

private:
  [[nodiscard]] const std::string& name_of(const host_call& call) const {
    return work_->source->names[call.name];
  }

  [[nodiscard]] stream_id stream_of(const traced_launch& launch) const {
    return work_->is_default_a_barrier && launch.stream == work_->default_stream ? default_stream
                                                                                 : launch.stream;
  }

  [[nodiscard]] graph_place graph_place_of(position at) const {
    if (work_->launches[at].continues_graph) return graph_place::later;
    const bool goes_on = at + 1 < work_->launches.size() && work_->launches[at + 1].continues_graph;
    return goes_on ? graph_place::first : graph_place::none;
  }

  [[nodiscard]] thread_id side_thread_of(const traced_launch& launch) const {
    const auto found =
        launch.call == nullptr ? work_->side_threads.end() : work_->side_threads.find(launch.call->thread);
    if (found == work_->side_threads.end()) return 0;
    return static_cast<thread_id>(1 + std::distance(work_->side_threads.begin(), found) % max_thread);
  }

  interval work_until(duration time) {
    const interval spent{host_at_, std::max(host_at_, time)};
    host_at_ = spent.end;
    return spent;
  }

  void wait(program_step& step, program_sync sync) {
    for (const position at : sync.awaited) work_until(work_->launches[at]->end + pace_.host.reaction);
    sync.until = host_at_;
    step.syncs.push_back(std::move(sync));
  }

  void note_hold(position at) {
    const traced_launch& copy = work_->launches[at];
    if (!copy.holds_host || work_->side_threads.contains(copy.call->thread)) return;
    held_by_ = at;
    held_until_ =
        copy.holds_all_threads ? at + 1 : std::max(at + 1, work_->first_issued_from(copy.call->end));
  }

  /// A pageable copy holds the host by the model's own rule, or by a sync once other threads' launches are
  /// out of the way. A synchronous call and the fetching of a value hold it by a sync that pinning leaves in
  /// place.
  void add_hold(program_step& next) {
    const traced_launch& copy = work_->launches[held_by_];
    const bool is_for_memory = is_limited_by_host(copy) && copy.call->role != call_role::blocking_copy;
    if (is_for_memory && copy.holds_all_threads) {
      work_until(copy->end + pace_.host.reaction);
      next.unstaging = work_until(copy.call->end).length();
    } else {
      wait(next, {name_of(*copy.call),
                  work_until(host_at_),
                  {held_by_},
                  is_for_memory ? sync_cause::pageable_copy : sync_cause::call});
    }
  }

  void guess_idle_time(position at, program_step& step) {
    program_sync sync{"idle GPU", work_until(host_at_)};
    for (position earlier = busy_from_; earlier < at; ++earlier) {
      const std::vector<position>& stream = work_->streams[work_->launches[earlier].stream];
      if (*(std::ranges::lower_bound(stream, at) - 1) == earlier) sync.awaited.push_back(earlier);
    }
    busy_from_ = at;
    wait(step, std::move(sync));
    guessed_idle_ += std::max(work_->launches[at].issue.start - host_at_, duration{});
  }

  [[nodiscard]] command command_for(position at) const {
    const traced_launch& each = work_->launches[at];
    command what{
        .kind = each->kind,
        .pageable = (each.holds_all_threads || side_thread_of(each) > 0) && is_limited_by_host(each)};
    if (what.kind == command_kind::d2d && has_peer_copies_ && each->role != operation_role::peer_copy)
      what.kind = command_kind::kernel;
    if (moves_bytes(what.kind)) what.bytes = each->bytes;
    if (is_copy(what.kind)) {
      const link_direction& link = link_.directions[what.kind];
      const command plain{.pageable = what.pageable, .bytes = mebibytes(1)};
      const double kept = link.rate_duplex(plain).bytes_per_second / link.rate_alone(plain).bytes_per_second;
      what.time = link_.times[at].alone + from_us(kept * to_us(link_.times[at].duplex));
    } else {
      what.time = uses_[at].own.length();
      what.share = uses_[at].share;
      what.waves = uses_[at].waves;
    }
    what.time = std::max<duration>(std::chrono::round<std::chrono::nanoseconds>(what.time),
                                   std::chrono::nanoseconds{1});
    return what;
  }

  [[nodiscard]] duration stalled_time(position at, duration whole) const {
    const traced_launch& each = work_->launches[at];
    if (each->role == operation_role::collective) return whole;
    return each->kind == command_kind::kernel ? std::min(whole, stalls_.within(uses_[at].own)) : duration{};
  }

  void add_guessed_waits(position at, program_step& step) {
    const wait_evidence weakest =
        guess(view_, wait_evidence::certain, wait_evidence::likely, wait_evidence::possible);
    const std::vector<guessed_wait>& all = work_->guessed_waits;
    for (; guessed_ < all.size() && all[guessed_].waiter == at; ++guessed_) {
      if (all[guessed_].evidence <= weakest) step.waits.push_back(all[guessed_].target);
    }
  }

  /// A page fault needs the kernel before it to have begun, or if it is the host's, to have ended.
  void follow_faulting_kernel(position at, program_step& step) {
    const traced_launch& each = work_->launches[at];
    if (each->kind == command_kind::kernel) last_kernel_ = at;
    if (each->role != operation_role::migration || last_kernel_ == nobody) return;
    const traced_launch& kernel = work_->launches[last_kernel_];
    step.is_within_kernel = kernel->start <= each->start && each->start < kernel->end;
    const position awaited = kernel->end <= each->start ? last_kernel_ : kernel.previous;
    if (awaited != nobody && work_->launches[awaited]->end <= each->start) step.waits.push_back(awaited);
  }

  /// Keeps an order that nothing recorded explains, and that the model would not come to by itself.
  void infer_wait(position at, program_step& step) {
    const traced_launch& each = work_->launches[at];
    const position other = uses_[at].followed != nobody ? uses_[at].followed : each.blocker;
    if (other >= at || std::ranges::count(step.waits, other) > 0) return;
    const traced_launch& blocker = work_->launches[other];
    const bool competes =
        (each->role == operation_role::peer_copy) == (blocker->role == operation_role::peer_copy) &&
        traced_engine(each->kind) == traced_engine(blocker->kind) && uses_[at].share + uses_[other].share > 1;
    const bool is_barred = step.stream == default_stream || stream_of(blocker) == default_stream;
    if (is_barred || (competes && blocker.ready <= each.ready)) return;
    step.waits.push_back(other);
    ++inferred_;
  }

  /// To fill such a hole would be to copy a start from the trace.
  void note_hole(const traced_launch& launch) {
    const duration free_at = launch.blocker != nobody ? work_->launches[launch.blocker]->end : launch.ready;
    if (launch.call == nullptr || launch.holds_host || launch->start - free_at <= shortest_hole) return;
    ++holes_;
    in_holes_ += launch->start - free_at;
  }

  void state_assumptions() {
    std::vector<std::string>& said = program_.assumptions;
    if (holes_ > 0) {
      said.push_back(
          fmt::format("{} commands were issued and ready, yet waited {} in all for nothing in the trace. It "
                      "may lack commands, or another program had the GPU. The model starts them at once",
                      holes_, pretty(in_holes_)));
    }
    if (!work_->has_calls()) {
      said.push_back(
          fmt::format("The trace has no host calls. So it cannot be known when each command was issued, what "
                      "the host waited for, or why the GPU idled. Each burst of commands is taken to be "
                      "issued at once, and the {} between bursts to be a sync and then the host's own work",
                      pretty(guessed_idle_)));
    } else if (const auto count = std::ranges::count_if(work_->launches, lacks_its_call); count > 0) {
      said.push_back(fmt::format(
          "{} commands have no recorded call, and are taken to be issued when the GPU last became busy",
          count));
    }
    if (inferred_ > 0) {
      said.push_back(
          fmt::format("{} commands started late with no recorded cause, and are taken to wait for what ended "
                      "last on another stream",
                      inferred_));
    }
    add_assumptions_of(*work_, said);
  }

  const device_work* work_;
  guess_set view_;
  bool has_peer_copies_ = work_->count_of(operation_role::peer_copy) > 0;
  fitted_link link_;
  traced_pace pace_;
  std::vector<gpu_use> uses_;
  interval_set stalls_;
  traced_program program_;
  std::size_t guessed_ = 0;  // Of the guessed waits.
  duration host_at_{};
  position held_by_ = nobody;  // The last copy that held the host,
  position held_until_ = 0;    // and the first launch after that.
  position busy_from_ = 0;
  position last_kernel_ = nobody;
  duration guessed_idle_{};
  std::size_t inferred_ = 0;
  std::size_t holes_ = 0;
  duration in_holes_{};
};

}  // namespace

traced_program program_of(const device_work& work, guess_set view, double earlier_speed) {
  constexpr std::size_t most_tasks = 2'000'000;
  if (work.launches.size() + work.syncs.size() > most_tasks || work.streams.size() > max_stream) {
    throw input_error(fmt::format(
        "{}: {} commands on {} streams are more than a workload can hold; record a shorter stretch",
        printable(work.source->origin), work.launches.size() + work.syncs.size(), work.streams.size()));
  }
  return program_reader(work, view, earlier_speed).read();
}

}  // namespace dovetail::detail
