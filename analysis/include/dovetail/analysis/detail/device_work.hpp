#pragma once

// One GPU's part of a trace, in the order in which the host issued it, with what each part waited for.

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "dovetail/analysis/detail/positions.hpp"
#include "dovetail/analysis/internal/trace.hpp"

namespace dovetail::detail {

/// A readback as that of `.item()`: the program is after a value, and the cost is the wait and not the bytes.
[[nodiscard]] bool fetches_a_value(const gpu_operation& copy);

struct traced_launch {
  const gpu_operation* operation = nullptr;
  const host_call* call = nullptr;  ///< Null if it was not recorded.
  interval issue;                   ///< Its call, or its part of the call of a CUDA graph.
  bool holds_host = false;          ///< A copy whose call returned only as it ended.
  bool holds_all_threads = false;   ///< And no other thread went on meanwhile.
  bool continues_graph = false;     ///< One launch of a CUDA graph started both it and the one before.
  stream_id stream = 0;             ///< Counted from 0, as they are first used.
  position previous = nobody;       ///< In its stream.
  std::vector<position> waits;      ///< By events that the trace records.
  duration inputs_done{};           ///< The end of all of those,
  duration ready{};                 ///< and of its call too.
  /// If it started long after that: the last of another stream to end meanwhile, among those issued earlier.
  position blocker = nobody;

  const gpu_operation* operator->() const { return operation; }
};

/// The host waited for the GPU.
struct traced_sync {
  const host_call* call = nullptr;
  position next = 0;              ///< The first launch after it.
  std::vector<position> awaited;  ///< At most one of each stream, and none that it had waited for before.
  /// It is that launch's own call, which found the queue full or had a module to load.
  bool is_for_room = false;
};

/// How strongly the calls suggest an event wait whose streams the trace does not name.
enum class wait_evidence : std::uint8_t { certain, likely, possible };

struct guessed_wait {
  position waiter = 0;
  position target = 0;
  wait_evidence evidence = wait_evidence::possible;
};

struct device_work {
  const trace* source = nullptr;           ///< With the host's times on this device's clock.
  std::shared_ptr<const trace> reclocked;  ///< That, if the clocks differed.
  gpu_number id = 0;
  interval span;
  duration offset{};  ///< Its time 0, on the clock that it shares with the other GPUs of its job.
  std::vector<traced_launch> launches;
  std::vector<traced_sync> syncs;           ///< By their `next`.
  std::vector<traced_sync> final_syncs;     ///< Those after its last launch.
  std::vector<guessed_wait> guessed_waits;  ///< By their `waiter`.
  std::vector<std::vector<position>> streams;
  std::optional<stream_id> default_stream;
  bool is_default_a_barrier = false;  ///< It was seen to hold up other streams, and never not to.
  std::size_t without_call = 0;
  std::vector<std::uint32_t> processes;
  /// Host threads that waited for the GPU while another went on launching, apart from the busiest.
  std::set<std::uint32_t> side_threads;

  [[nodiscard]] bool has_calls() const { return without_call < launches.size(); }

  /// How long the first command waited for work from before the trace. Mostly 0.
  [[nodiscard]] duration head_start() const;

  /// The first launch whose call starts at this time or later; or the number of launches.
  [[nodiscard]] position first_issued_from(duration time) const {
    const auto is_earlier = [&](const traced_launch& each) { return each.issue.start < time; };
    return static_cast<position>(std::ranges::partition_point(launches, is_earlier) - launches.begin());
  }

  /// The times at which any of its operations that counts was running.
  template <typename Predicate>
  [[nodiscard]] interval_set time_of(Predicate counts) const {
    interval_set times;
    for (const gpu_operation& each : source->operations) {
      if (each.device == id && counts(each)) times.add(each);
    }
    return times;
  }

  [[nodiscard]] std::size_t count_of(operation_role role) const {
    return std::ranges::count(launches, role, [](const traced_launch& each) { return each->role; });
  }

  /// Whether a launch started as soon as its blocker had ended.
  [[nodiscard]] bool follows_blocker(const traced_launch& one) const {
    return one.blocker != nobody && one->start - launches[one.blocker]->end < longest_pause;
  }

  /// Whether it did so with the default stream on one side, and nothing else to explain it.
  [[nodiscard]] bool follows_across_default(const traced_launch& one) const;

  /// Whether a call of this process may concern it.
  [[nodiscard]] bool is_used_by(std::uint32_t process) const {
    return std::ranges::count(processes, process) > 0;
  }
};

/// The trace must have that device, and outlive the result.
[[nodiscard]] device_work work_of(const trace& source, gpu_number id);

/// The GPUs that run one program, from one trace or from those of its ranks. There is at least one.
using traced_job = std::span<const device_work>;

/// The chosen GPU of each trace, or else all of them. Each trace's clock is set to the first one's by the
/// ends of their collectives; without those, the traces are taken to begin together. Throws `input_error` for
/// more GPUs than a machine can have.
[[nodiscard]] std::vector<device_work> job_of(std::span<const trace> sources,
                                              std::optional<gpu_number> chosen = {});

/// From the first start to the last end, on the shared clock.
[[nodiscard]] interval span_of(traced_job job);

/// Adds what any program that is read from this work takes for granted.
void add_assumptions_of(const device_work& work, std::vector<std::string>& said);

}  // namespace dovetail::detail
