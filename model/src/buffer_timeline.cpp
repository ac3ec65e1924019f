// Where the buffers of a plan were during a run.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "dovetail/model/internal/buffers.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

/// As `<` on pairs, in half the instructions.
template <typename Second>
constexpr auto is_earlier = [](const std::pair<duration, Second>& a, const std::pair<duration, Second>& b) {
  return a.first.count() != b.first.count() ? a.first.count() < b.first.count() : a.second < b.second;
};

struct time_span {
  duration from = duration::max();
  duration to = duration::min();

  void include(duration start, duration end) { *this = {std::min(from, start), std::max(to, end)}; }
};

/// From the start of each task's first command to the end of its last. Steps of the issuing thread do not
/// wait for the commands before them, so they count only in a task that has no others.
std::vector<time_span> spans_of_tasks(const timeline& run, const workload& planned) {
  std::vector<time_span> spans(planned.tasks.size());
  for (const timeline_entry& entry : run.entries) {
    if (!runs_on_host(entry.kind) ||
        std::ranges::all_of(planned.tasks[entry.ref.task].commands, runs_on_host, &command::kind))
      spans[entry.ref.task].include(entry.start, entry.end);
  }
  return spans;
}

/// What is evicted could still be used up to the moment at which something takes its room.
void extend_evicted(std::span<time_span> spans, const workload& planned, std::span<const time_span> of_task) {
  std::vector<duration> taken_at(spans.size(), duration::max());
  for (const memory_handover& each : planned.handovers) {
    if (!each.from.is_task && planned.stays[each.from.id].is_evicted)
      taken_at[each.from.id] =
          std::min(taken_at[each.from.id], (each.to.is_task ? of_task[each.to.id] : spans[each.to.id]).from);
  }
  for (stay_id id = 0; id < spans.size(); ++id) {
    if (taken_at[id] != duration::max()) spans[id].to = std::max(spans[id].to, taken_at[id]);
  }
}

std::vector<time_span> spans_of_stays(const timeline& run, const workload& planned,
                                      std::span<const time_span> of_task) {
  std::vector<time_span> spans(planned.stays.size());
  for (task_id id = 0; id < planned.tasks.size(); ++id) {
    for (const task& job : jobs_in(planned.tasks[id])) {
      for (const buffer_access& access : job.accesses) {
        for (const stay_id used : {access.stay, access.source}) {
          if (used < spans.size()) spans[used].include(of_task[id].from, of_task[id].to);
        }
      }
    }
  }
  for (stay_id id = 0; id < spans.size(); ++id) {
    if (planned.stays[id].is_initial) spans[id].include({}, {});
    if (planned.stays[id].is_final) spans[id].include(run.makespan, run.makespan);
  }
  extend_evicted(spans, planned, of_task);
  return spans;
}

/// The version that each byte of a buffer has in one place.
class byte_versions {
public:
  static constexpr std::uint32_t none = UINT32_MAX;

  explicit byte_versions(std::uint32_t version = none) : first_(version) {}

  /// `size` is the buffer's.
  void set(const buffer_access& part, byte_count size, std::uint32_t version) {
    if (part.begin >= part.end) return;
    const std::uint32_t behind = at(part.end);
    later_.erase(later_.lower_bound(part.begin), later_.upper_bound(part.end));
    (part.begin.count == 0 ? first_ : later_[part.begin]) = version;
    if (part.end < size) later_[part.end] = behind;
  }

  void copy(const buffer_access& part, byte_count size, const byte_versions& source) {
    set(part, size, source.at(part.begin));
    for (auto run = source.later_.upper_bound(part.begin);
         run != source.later_.end() && run->first < part.end; ++run)
      set({.begin = run->first, .end = part.end}, size, run->second);
  }

  [[nodiscard]] bool lie_within(const buffer_access& part, std::uint32_t oldest, std::uint32_t newest) const {
    const auto is_within = [&](std::uint32_t version) { return version >= oldest && version <= newest; };
    return part.begin >= part.end ||
           (is_within(at(part.begin)) &&
            std::all_of(later_.upper_bound(part.begin), later_.lower_bound(part.end),
                        [&](const auto& run) { return is_within(run.second); }));
  }

private:
  [[nodiscard]] std::uint32_t at(byte_count offset) const {
    const auto next = later_.upper_bound(offset);
    return next == later_.begin() ? first_ : std::prev(next)->second;
  }

  // Each version holds up to the next. Most buffers have just the first.
  std::uint32_t first_;
  std::map<byte_count, std::uint32_t> later_;
};

class version_replay {
public:
  explicit version_replay(const workload& planned) : planned_(&planned), latest_(planned.buffers.size()) {
    for (const buffer& each : planned.buffers)
      on_host_.emplace_back(each.starts_on_host() ? 0 : byte_versions::none);
    for (const planned_stay& each : planned.stays)
      in_stay_.emplace_back(each.is_initial ? 0 : byte_versions::none);
  }

  /// Takes the start or the end of a task. Another tile of the same task may have updated what it reads.
  [[nodiscard]] std::optional<std::string> step(task_id id, bool is_end) {
    const task& piece = planned_->tasks[id];
    if (piece.is_transfer) {
      step_copy(id, is_end);
      return std::nullopt;
    }
    for (const task& job : jobs_in(piece)) {
      for (const buffer_access& access : job.accesses) {
        byte_versions& seen = access.stay == no_stay ? on_host_[access.buffer] : in_stay_[access.stay];
        const std::uint32_t after = access.version + (access.writes() ? 1 : 0);
        if (access.reads() && !seen.lie_within(access, access.version, after))
          return fmt::format("task {} read a stale copy of buffer {}", quote(piece.name),
                             name_of(access.buffer));
        if (is_end && access.writes()) seen.set(access, planned_->buffers[access.buffer].size, after);
        latest_[access.buffer] = std::max(latest_[access.buffer], after);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> first_lost_write() const {
    for (buffer_id id = 0; id < latest_.size(); ++id) {
      const buffer& each = planned_->buffers[id];
      if (latest_[id] > 0 && each.ends_on_host() &&
          !on_host_[id].lie_within({.end = each.size}, latest_[id], latest_[id]))
        return fmt::format("the last write of buffer {} did not reach the host", name_of(id));
    }
    return std::nullopt;
  }

private:
  [[nodiscard]] std::string name_of(buffer_id id) const { return quote(planned_->buffers[id].name); }

  /// A copy delivers what its source held when it began.
  void step_copy(task_id id, bool is_end) {
    const buffer_access& part = planned_->tasks[id].accesses.front();
    const bool is_fetch = planned_->tasks[id].commands.front().kind == command_kind::h2d;
    if (is_end) {
      (is_fetch ? in_stay_[part.stay] : on_host_[part.buffer])
          .copy(part, planned_->buffers[part.buffer].size, under_way_.extract(id).mapped());
    } else {
      const stay_id source = is_fetch ? part.source : part.stay;
      under_way_.emplace(id, source == no_stay ? on_host_[part.buffer] : in_stay_[source]);
    }
  }

  const workload* planned_;
  std::vector<std::uint32_t> latest_;
  std::vector<byte_versions> on_host_;
  std::vector<byte_versions> in_stay_;
  std::map<task_id, byte_versions> under_way_;
};

}  // namespace

void add_residency(timeline& run, const workload& planned) {
  if (planned.buffers.empty()) return;
  run.buffers.resize(planned.buffers.size());
  std::ranges::transform(planned.buffers, run.buffers.begin(), &buffer::name);
  run.copied.resize(planned.tasks.size());
  std::ranges::transform(planned.tasks, run.copied.begin(), [](const task& each) {
    return each.is_transfer ? each.accesses.front().buffer : no_buffer;
  });
  const std::vector<time_span> spans = spans_of_stays(run, planned, spans_of_tasks(run, planned));
  run.residency.resize(spans.size());
  std::ranges::transform(planned.stays, spans, run.residency.begin(),
                         [&](const planned_stay& stay, time_span span) {
                           return buffer_stay{stay.buffer,     planned.buffers[stay.buffer].size,
                                              span.from,       span.to,
                                              stay.is_evicted, stay.evicted_for,
                                              stay.device};
                         });
}

std::vector<byte_count> peak_memory_with_buffers(const timeline& run, const workload& planned,
                                                 duration tolerance) {
  std::vector<std::vector<std::pair<duration, std::int64_t>>> changes(1);
  const auto hold = [&](std::optional<device_id> where, time_span span, byte_count bytes) {
    if (bytes.count == 0 || span.to <= span.from || span.to - tolerance <= span.from) return;
    const std::size_t device = where.value_or(0);
    if (device >= changes.size()) changes.resize(device + 1);
    changes[device].emplace_back(span.from, bytes.count);
    changes[device].emplace_back(span.to - tolerance, -static_cast<std::int64_t>(bytes.count));
  };
  const std::vector<time_span> of_task = spans_of_tasks(run, planned);
  const std::vector<time_span> of_stay = spans_of_stays(run, planned, of_task);
  for (task_id id = 0; id < of_task.size(); ++id)
    hold(planned.tasks[id].device, of_task[id], memory_of(planned.tasks[id]));
  for (stay_id id = 0; id < of_stay.size(); ++id)
    hold(planned.stays[id].device, of_stay[id], planned.buffers[planned.stays[id].buffer].size);
  std::vector<byte_count> peaks;
  for (auto& own : changes) {
    std::ranges::stable_sort(own, is_earlier<std::int64_t>);
    std::int64_t held = 0;
    std::int64_t peak = 0;
    for (const auto& change : own) peak = std::max(peak, held += change.second);
    peaks.push_back({static_cast<std::uint64_t>(peak)});
  }
  return peaks;
}

std::optional<std::string> first_stale_access(const timeline& run, const workload& planned) {
  // Events at one time go by the order of issue, in which a task comes after those that it waits for.
  std::vector<std::size_t> last_entry(planned.tasks.size());
  std::vector<std::size_t> first_entry(planned.tasks.size(), run.entries.size());
  for (std::size_t at = 0; const timeline_entry& entry : run.entries) {
    first_entry[entry.ref.task] = std::min(first_entry[entry.ref.task], at);
    last_entry[entry.ref.task] = at++;
  }
  std::vector<std::pair<duration, std::size_t>>
      events;  // With twice the entry's position, and 1 more for an end.
  events.reserve(2 * planned.tasks.size());
  for (task_id id = 0; const time_span span : spans_of_tasks(run, planned)) {
    events.emplace_back(span.from, 2 * first_entry[id]);
    events.emplace_back(std::max(span.from, span.to), 2 * last_entry[id] + 1);
    ++id;
  }
  std::ranges::stable_sort(events, is_earlier<std::size_t>);
  version_replay replay(planned);
  for (const auto& [time, position] : events) {
    if (auto found = replay.step(run.entries[position / 2].ref.task, position % 2 == 1)) return found;
  }
  return replay.first_lost_write();
}

}  // namespace dovetail::detail
