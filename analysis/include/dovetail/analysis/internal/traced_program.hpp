#pragma once

// The program behind a trace, ready to be changed and simulated. docs/traces.md gives the rules.

#include <optional>
#include <string>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"
#include "dovetail/model/device.hpp"
#include "dovetail/model/timeline.hpp"
#include "dovetail/model/workload.hpp"

namespace dovetail::detail {

/// How to guess whatever a trace does not show.
enum class guess_set : std::uint8_t { optimistic, usual, pessimistic };

template <typename Value>
constexpr Value guess(guess_set view, Value optimistic, Value usual, Value pessimistic) {
  return view == guess_set::optimistic ? optimistic : view == guess_set::usual ? usual : pessimistic;
}

// Each of the host's intervals starts where it did in the trace. A change moves only its end.

enum class sync_cause : std::uint8_t { call, full_queue, pageable_copy };

struct program_sync {
  std::string name;
  interval host;  ///< What the host did before it.
  std::vector<position> awaited;
  sync_cause cause = sync_cause::call;
  duration until{};  ///< In the trace.
  /// In place of `awaited`: commands of another GPU of the job, which the same thread drives.
  std::vector<const gpu_operation*> awaited_elsewhere;
};

/// One command for the GPU, and all that the host did since the last.
struct program_step {
  const gpu_operation* traced = nullptr;
  /// The end of the call for a pageable copy before it, in which the host emptied the driver's buffer.
  duration unstaging{};
  std::vector<program_sync> syncs;
  interval host;
  interval call;  ///< Beyond the machine's usual one.
  command what;   ///< With its time alone, and its bytes if they are known.
  /// The part of a kernel's time that it waited for other GPUs or for pages, which stays on a faster GPU.
  duration stalled{};
  stream_id stream = 0;
  std::vector<position> waits;
  bool is_host_limited = false;   ///< A pageable copy, which a faster link does not speed up.
  bool is_within_kernel = false;  ///< A migration, whose time is a part of the kernel that faulted.
  /// Within an independent iteration: which of its parallel chains. `waits` are then for the others.
  std::uint32_t branch = 0;
  /// For a later command of a graph, `host` and `call` are parts of the launch that go on while the graph
  /// runs.
  graph_place in_graph = graph_place::none;
  thread_id thread = 0;  ///< Another than 0 for a thread that waited while the busiest went on.
  /// Of a collective: a number that it shares with those of the other GPUs that took part. Its time is then
  /// only what it took once all had begun.
  std::optional<std::size_t> meeting;

  /// The host's work before a sync that goes joins what follows it. Returns how many went.
  template <typename Predicate>
  std::size_t remove_syncs(Predicate goes) {
    for (const program_sync& sync : syncs) {
      if (goes(sync)) host.end += sync.host.length();
    }
    return std::erase_if(syncs, goes);
  }
};

/// What the pinned rate rests on, where the trace does not show it.
struct rate_guess {
  std::string card;  ///< Empty if the trace names none.
  std::string
      link;  ///< That the card is made for. Empty if it is not known, or the trace's copies are faster.
};

struct traced_program {
  const trace* source = nullptr;
  duration offset{};  ///< As that of its `device_work`.
  machine target;     ///< Fitted to the trace.
  std::vector<program_step> steps;
  /// If not empty: the first step of each independent iteration, and then the step after the last.
  std::vector<position> iterations;
  std::vector<std::string> assumptions;
  std::optional<rate_guess> pinned_rate_guess;
  bool knows_duplex_rates = false;
  bool knows_graph_gap = false;
};

inline constexpr std::string_view traced_machine_name = "traced";

/// The work must outlive the result. If the trace opens behind earlier work, `earlier_speed` says how many
/// times as fast that work would be, which shortens the host's head start.
[[nodiscard]] traced_program program_of(const device_work& work, guess_set view = guess_set::usual,
                                        double earlier_speed = 1);
traced_program program_of(device_work&& work, guess_set view = guess_set::usual,
                          double earlier_speed = 1) = delete;

/// The same for each GPU of a job, with what ties them together: collectives, and the waits of a thread that
/// drives several.
[[nodiscard]] std::vector<traced_program> programs_of(traced_job job, guess_set view = guess_set::usual,
                                                      double earlier_speed = 1);

/// Those of all programs, each kind once.
[[nodiscard]] std::vector<std::string> assumptions_of(std::span<const traced_program> programs);

// Each change adds what it assumes.

/// Without a view, only what the profiler recorded as its own work.
void take_out_profiler(traced_program& program, std::optional<guess_set> view);
/// The host's own work, its calls and its pageable copies take so many times as long.
void scale_host(traced_program& program, double factor);
/// So does all else.
void scale_device(traced_program& program, double factor);
void pin_memory(traced_program& program, guess_set view);
void drop_syncs(traced_program& program);
void speed_up_kernels(traced_program& program, double factor);
void speed_up_link(traced_program& program, double factor);

void launch_as_graphs(traced_program& program, guess_set view);
void prefetch_inputs(traced_program& program);
void batch_copies(traced_program& program);

/// Keeps the host of the trace, and so the times of its pageable copies.
void take_link_and_engines(traced_program& program, const machine& other);

/// Puts each iteration's steps together. Throws `input_error` if it finds no iterations.
void free_iterations(traced_program& program);

struct workload_options {
  bool gives_sizes = false;              ///< Of copies, and not their times.
  std::optional<std::uint32_t> streams;  ///< That independent iterations take in turn.
};

struct imported_program {
  workload work;
  timeline traced;  ///< Of the same commands; true only of a program that was not changed.
  std::vector<const gpu_operation*> operations;  ///< By entry of that; null for the host's.
  machine target;
  /// The host's commands that wait for another GPU's.
  std::vector<std::pair<command_ref, const gpu_operation*>> waits_elsewhere;
};

[[nodiscard]] imported_program to_workload(const traced_program& program, workload_options options = {});

/// With a device and an issuing thread for each program, if there are several.
[[nodiscard]] imported_program to_workload(std::span<const traced_program> programs,
                                           workload_options options = {});

/// Whether it is an imported workload that gives copies as times.
[[nodiscard]] bool has_traced_copy_times(const workload& work);

}  // namespace dovetail::detail
