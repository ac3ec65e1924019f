#include "trace_readers/trace_builder.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::detail {
namespace {

constexpr std::int64_t longest_ns = std::chrono::nanoseconds{std::chrono::hours{24}}.count();
constexpr std::int64_t latest_ns = std::int64_t{1} << 62;

bool is_possible(clock_span when) {
  return when.length >= 0 && when.length <= longest_ns && when.start > -latest_ns && when.start < latest_ns;
}

/// The driver moves a prefetch in blocks of 2 MiB, for a call or while no kernel runs. Page faults bring
/// smaller pieces, or come from a running kernel.
void find_prefetches(std::vector<gpu_operation>& by_start) {
  constexpr byte_count whole_block{2'000'000};  // Tables round sizes.
  std::map<gpu_number, duration> computing_until;
  for (gpu_operation& each : by_start) {
    duration& until = computing_until[each.device];
    if (each.kind == command_kind::kernel) until = std::max(until, each.end);
    if (each.role == operation_role::migration && each.bytes >= whole_block &&
        (each.id.number != 0 || each.start >= until))
      each.role = operation_role::plain;
  }
}

}  // namespace

trace_builder::trace_builder(std::string origin, trace_dialect dialect)
    : trace_{.origin = std::move(origin), .format = std::string(dialect.name)}, dialect_(dialect) {}

name_id trace_builder::name(std::string_view text) {
  if (const auto known = names_.find(text); known != names_.end()) return known->second;
  return names_[trace_.names.emplace_back(text)] = static_cast<name_id>(names_.size());
}

void trace_builder::add_operation(clock_span when, gpu_operation operation) {
  if (when.length < 0) throw value_error("an operation ends before it starts");
  if (!is_possible(when))
    throw value_error("an operation takes more than a day, or its time is out of range");
  if (operation.bytes > max_size) throw value_error("an operation moves more than 1 PB");
  if (operation.role == operation_role::plain) {
    const auto [known, is_new] = roles_.try_emplace(operation.name);
    if (is_new) known->second = role_of(operation.kind, trace_.names[operation.name]);
    operation.role = known->second;
  }
  // Nsight Systems writes 0 for no stream, which on ROCm is the default one.
  if (operation.role == operation_role::migration && operation.stream == 0) operation.stream = no_stream;
  trace_.operations.push_back(operation);
  operation_times_.push_back(when);
}

void trace_builder::add_copy(clock_span when, gpu_operation copy, std::string_view source,
                             std::string_view target) {
  const copy_direction direction = direction_named(trace_.names[copy.name]);
  if (direction == copy_direction::within_host) return;
  undirected_copies_ += direction == copy_direction::unknown ? 1 : 0;
  copy.kind = direction == copy_direction::up     ? command_kind::h2d
              : direction == copy_direction::down ? command_kind::d2h
                                                  : command_kind::d2d;
  copy.memory = memory_named(trace_.names[copy.name]);
  if (copy.memory == host_memory::unknown)
    copy.memory = memory_named(copy.kind == command_kind::h2d ? source : target);
  if (!is_copy(copy.kind)) copy.memory = host_memory::unknown;
  add_operation(when, copy);
}

void trace_builder::add_call(clock_span when, std::string_view function, correlation id,
                             std::uint32_t thread) {
  trace_.calls.push_back({.name = name(function), .thread = thread, .id = id});
  call_times_.push_back(when);
  add_host_event(when.start, thread);
}

void trace_builder::add_overhead(clock_span when, overhead_cause cause, std::optional<std::uint32_t> thread) {
  if (cause == overhead_cause::loading) loads_.push_back(when);
  if (cause == overhead_cause::profiler)
    (thread ? threads_[*thread].overheads : unowned_overheads_).push_back(when);
}

std::optional<interval> trace_builder::placed(clock_span when) const {
  if (!is_possible(when) || std::abs(when.start - origin_) > longest_ns) return std::nullopt;
  const std::chrono::nanoseconds start{when.start - origin_};
  return interval{start, start + std::chrono::nanoseconds{when.length}};
}

std::vector<interval> trace_builder::placed(const std::vector<clock_span>& all) const {
  std::vector<interval> possible;
  for (const clock_span each : all) {
    if (const auto when = placed(each)) possible.push_back(*when);
  }
  return possible;
}

void trace_builder::place_operations() {
  // CUPTI gives the time 0 to a record that it had no room to time.
  const bool counts_from_far = std::ranges::max(operation_times_, {}, &clock_span::start).start > longest_ns;
  const auto is_untimed = [&](clock_span when) {
    return when.start == 0 && (counts_from_far || (when.length == 0 && !dialect_.rounds_times));
  };
  origin_ = latest_ns;
  for (const clock_span when : operation_times_)
    origin_ = is_untimed(when) ? origin_ : std::min(origin_, when.start);

  std::vector<gpu_operation>& all = trace_.operations;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (is_untimed(operation_times_[at])) continue;
    const auto when = placed(operation_times_[at]);
    if (!when) throw value_error("its operations span more than a day, which is the limit");
    static_cast<interval&>(all[kept++] = all[at]) = *when;
  }
  if (kept < all.size())
    note(fmt::format("{} operations have no times, and are left out", all.size() - kept));
  all.resize(kept);
  std::ranges::stable_sort(all, {}, [](const gpu_operation& each) { return std::pair(each.start, each.id); });
}

void trace_builder::place_calls() {
  std::vector<std::optional<call_role>> roles(trace_.names.size());
  std::vector<bool> loads(trace_.names.size());
  std::vector<host_call>& calls = trace_.calls;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const auto when = placed(call_times_[at]);
    if (!when) continue;
    host_call& call = calls[kept++] = calls[at];
    static_cast<interval&>(call) = *when;
    if (!roles[call.name]) {
      roles[call.name] = role_of(trace_.names[call.name]);
      loads[call.name] = loads_module(trace_.names[call.name]);
    }
    if (loads[call.name]) loads_.push_back(call_times_[at]);
    call.role = *roles[call.name];
  }
  if (kept < calls.size())
    note(fmt::format("{} host calls have impossible times, and are left out", calls.size() - kept));
  calls.resize(kept);
  std::ranges::stable_sort(calls, {}, [](const host_call& each) { return std::pair(each.start, -each.end); });
  trace_.loading = interval_set(placed(loads_));
}

void trace_builder::place_threads() {
  for (const host_call& call : trace_.calls) trace_.threads.try_emplace(call.thread);
  const std::vector<interval> unowned = placed(unowned_overheads_);
  for (auto& [id, thread] : trace_.threads) {
    const thread_records& records = threads_[id];
    for (const std::int64_t start : records.events) {
      if (const auto when = placed(clock_span{start})) thread.events.push_back(when->start);
    }
    std::ranges::stable_sort(thread.events);
    std::vector<interval> overheads = placed(records.overheads);
    for (const interval each : unowned) {
      // A thread that went on working was not the one held up. A call and its operator may start within it.
      if (thread.events_within({each.start + clock_slack, each.end - clock_slack}).size() <= 2)
        overheads.push_back(each);
    }
    thread.overhead = interval_set(std::move(overheads));
  }
}

/// Where the runtime's call and the driver's within it are both recorded, the outer one counts.
void trace_builder::link_calls() {
  std::vector<std::pair<correlation, std::uint32_t>> by_id;
  by_id.reserve(trace_.calls.size());
  for (const host_call& call : trace_.calls) by_id.emplace_back(call.id, by_id.size());
  std::ranges::stable_sort(by_id);
  for (gpu_operation& each : trace_.operations) {
    const auto found = std::ranges::lower_bound(by_id, std::pair(each.id, 0U));
    if (each.role == operation_role::migration) continue;  // No call asks for one.
    if (each.id.number != 0 && found != by_id.end() && found->first == each.id) each.call = found->second;
    if (const auto size = sizes_.find(each.id);
        size != sizes_.end() && moves_bytes(each.kind) && each.bytes.count == 0)
      each.bytes = std::min(size->second, max_size);
  }
}

trace trace_builder::finish() && {
  if (!trace_.operations.empty()) place_operations();
  if (trace_.operations.empty()) {
    throw value_error(
        fmt::format("it holds no GPU work: no kernel, copy or memset. {}", dialect_.how_to_record));
  }
  if (undirected_copies_ > 0) {
    note(fmt::format("{} copies do not say which way they go, and are counted as within the device",
                     undirected_copies_));
  }
  place_calls();
  place_threads();
  number_devices(trace_, inventory_);
  if (!dialect_.names_prefetches) find_prefetches(trace_.operations);
  link_calls();
  link_unnumbered_copies(trace_);
  compare_clocks(trace_);
  join_polls(trace_);
  return std::move(trace_);
}

}  // namespace dovetail::detail
