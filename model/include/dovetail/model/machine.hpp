#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dovetail/model/command.hpp"

namespace dovetail {

/// One direction of the link between host and device.
struct link_direction {
  bandwidth alone;                    ///< Of a pinned copy, while nothing else uses the link.
  std::optional<bandwidth> duplex;    ///< While a copy runs the other way; unset if that changes nothing.
  std::optional<bandwidth> pageable;  ///< From or to memory that is not pinned; unset likewise.
  duration latency{};                 ///< The part of a copy's time that does not grow with its size.
  /// By a row's width: each row of a strided copy takes as long as this many more bytes would. Linear in
  /// between.
  std::map<byte_count, byte_count> row_overheads;
  byte_count small_up_to;    ///< Copies of up to this size take no copy engine: they travel with the kernels.
  duration small_latency{};  ///< In place of `latency`, where it is less.
  byte_count staged_up_to;   ///< Pageable copies of up to this size are buffered, and let the host go on.
  duration pageable_call{};  ///< What a pageable copy adds to the host's call.

  // What each piece of a batched copy adds.
  duration piece_call{};        ///< To the host's call,
  duration small_piece_call{};  ///< or this, if it has up to `small_up_to` bytes.
  byte_count piece_overhead;    ///< It takes as long as this many more bytes would.

  /// Whether the call that issues it returns only when it has ended.
  [[nodiscard]] bool holds_host(const command& copy) const {
    return copy.pageable && copy.bytes > staged_up_to;
  }
  /// Whether it travels with the kernels, and takes no copy engine.
  [[nodiscard]] bool is_small(const command& copy) const {
    return copy.bytes <= small_up_to && copy.rows == 0 && copy.pieces == 0 && !copy.peer && !holds_host(copy);
  }
  /// The part of its time that does not grow with its size.
  [[nodiscard]] duration latency_of(const command& copy) const {
    return is_small(copy) ? std::min(small_latency, latency) : latency;
  }
  /// Its rate while nothing else uses the link.
  [[nodiscard]] bandwidth rate_alone(const command& copy) const {
    return holds_host(copy) ? pageable.value_or(alone) : alone;
  }
  /// Its rate while a copy runs the other way.
  [[nodiscard]] bandwidth rate_duplex(const command& copy) const {
    return std::min(rate_alone(copy), duplex.value_or(alone));
  }

  /// The bytes that a plain copy moves in the time of this one.
  [[nodiscard]] byte_count load_of(const command& copy) const;

  /// The host's time for the pieces of a batched copy.
  [[nodiscard]] duration batching_time(const command& copy) const {
    return copy.pieces *
           (copy.bytes.count <= copy.pieces * small_up_to.count ? small_piece_call : piece_call);
  }

  /// The host's time for a pageable copy, before the GPU hears of it.
  [[nodiscard]] duration staging_time(const command& copy) const;
};

/// A position in a machine's `engines`.
using engine_id = std::uint16_t;

/// A unit that runs commands: a copy engine, the multiprocessors, or the CPU's worker threads.
struct engine {
  std::string name;
  std::vector<command_kind> runs;
  std::uint32_t slots = 1;                    ///< The CPU's worker threads, and 1 for all others.
  std::optional<std::uint32_t> most_at_once;  ///< Commands that may run together, however small.

  /// Hardware queues, in each of which commands start in issue order. With 0, each stream has its own.
  std::uint32_t queues = 0;
  /// It stays with a queue while that has a command ready, and then goes round to the next. Otherwise it
  /// takes whichever command was ready first.
  bool takes_turns = false;
  /// Where it is known: streams 0, 1 and so on hold a queue each as a run begins, and the engine goes round
  /// them in this order.
  std::vector<std::uint32_t> queue_order;
  /// A kernel that does not fit starts as many blocks as do, and the rest as room comes free.
  bool runs_waves = false;

  // From one command's end to the start of one that was waiting for the engine.
  duration gap{};
  std::optional<duration> wait_gap;    ///< If that had another stream or engine to wait for.
  std::optional<duration> switch_gap;  ///< If that is in another queue.

  // From the end of a dependency to a command's start.
  duration handoff{};                      ///< From another engine, by an event.
  std::optional<duration> stream_handoff;  ///< From another engine, within a stream.
  duration peer_handoff{};                 ///< From this engine, by an event.

  // Added to these while another engine copies, since the GPU fetches its commands over the same link.
  duration busy_gap{};
  duration busy_handoff{};

  duration start{};       ///< From the end of the call that issues a command to its earliest start.
  duration busy_start{};  ///< Added to that while another engine copies.

  std::optional<duration> bare_gap;  ///< In place of `gap`, within a stream and with no event in between.
  duration graph_gap{};              ///< The same within a CUDA graph.
  std::optional<duration> graph_handoff;  ///< In place of `stream_handoff` there.
  duration graph_entry{};                 ///< Added from the end of what a graph waits for to its start.
};

/// Time that the issuing thread spends.
struct host_costs {
  duration launch{};
  duration copy{};
  duration wait{};            ///< For each event on another stream that a command waits for.
  duration reaction{};        ///< From a command's end until the host can know of it.
  duration poll{};            ///< For each end that it takes note of.
  duration engine_change{};   ///< More for a command that follows one of another engine in its stream.
  duration default_stream{};  ///< More for a command on the default stream.
  duration first_call{};      ///< More for the first call of a run.
  duration sync{};            ///< For a sync, once all that it waits for has ended.
  /// What a watched copy's call took when these were fitted, or 0. A shared host's speed drifts from that.
  duration probe_call{};
  duration record{};              ///< More for a command whose end gets an event.
  std::optional<duration> graph;  ///< For the launch of a whole CUDA graph; unset for the time of a `copy`.
  /// A call takes this much longer, as a fraction, for each other thread that is within one.
  double thread_contention = 0;
  /// More for each sync of a task's thread, and for that thread's first call for each engine after a pause.
  duration thread_resume{};
  duration cpu_call{};  ///< For handing a command to one of the CPU's worker threads.

  /// For a host on which each call takes `factor` times as long.
  [[nodiscard]] host_costs scaled(double factor) const;
};

/// How times vary from one run to the next: standard deviations, as fractions.
struct noise_levels {
  double link = 0;
  double host = 0;
  double kernel = 0;
  double cpu = 0;
};

/// A real kernel's time against its steps: its elements, or its multiply-adds.
struct kernel_cost {
  duration gpu_fixed{};
  double gpu_per_second = 0;
  duration cpu_fixed{};
  double cpu_per_second = 0;      ///< On one thread.
  double all_cpu_per_second = 0;  ///< On all threads together, which share the host's memory.
  double cpu_slowdown = 1;        ///< Of one thread, beside copies.
  double all_cpu_slowdown = 1;    ///< Of all threads, beside copies.
  double copy_slowdown = 1;       ///< Of copies, beside all threads.

  // A transposed output is ragged if its rows do not start on cache lines.
  double ragged_slowdown = 1;  ///< Of one thread, on such an output.
  double ragged_rows = 0;      ///< A CPU tile's edges then cost as much as so many more rows.
};

/// How one device differs from what its machine says of all.
struct device_variant {
  double speed = 1;  ///< Its kernels, memsets and `d2d` copies run so many times as fast.
  std::optional<byte_count> memory;
  std::optional<bandwidth> h2d;  ///< Of its own link. Its duplex rates keep their proportion.
  std::optional<bandwidth> d2h;

  friend bool operator==(const device_variant&, const device_variant&) = default;
};

/// A switch, a root complex or the host's memory: all copies between the host and its devices share it. A
/// rate that is unset is no limit.
struct shared_link {
  std::string name;
  std::vector<std::uint32_t> devices;  ///< Empty for all.
  std::optional<bandwidth> h2d;
  std::optional<bandwidth> d2h;
  std::optional<bandwidth> both;  ///< For the sum of the two directions.
  /// Copies between one of its devices and another device cross it too, as they do a PCIe switch's uplink.
  bool carries_peer_copies = false;

  [[nodiscard]] bool serves(device_id id) const {
    return devices.empty() || std::ranges::find(devices, id) != devices.end();
  }
};

/// Each device's way to and from the others.
struct peer_link {
  bandwidth rate;  ///< In each direction.
  duration latency{};
};

/// GPUs, their links and their host, as the simulator sees them. docs/model.md gives the rule behind each
/// parameter.
struct machine {
  std::string name;
  std::string description;
  link_direction h2d;
  link_direction d2h;
  bandwidth device_bandwidth;                 ///< Of `memset` and `d2d`.
  std::optional<bandwidth> memory_bandwidth;  ///< That kernels share; unset for twice `device_bandwidth`.
  double saturating_share = 1;                ///< The part of the GPU that is enough to use all of that.
  /// If set, all that runs on the GPU shares the memory's bandwidth, and each copy takes this part of it.
  std::optional<double> memory_contention;
  duration shortest_kernel{};         ///< No kernel takes less.
  std::uint32_t multiprocessors = 0;  ///< 0 for a GPU that can be shared in any proportion.
  std::optional<byte_count> memory;   ///< Unset for no limit.
  std::vector<engine> engines;        ///< Each kind of command but the last three runs on exactly one.
  host_costs host;
  noise_levels noise;
  std::map<std::string, kernel_cost, std::less<>> kernels;  ///< The costs of real kernels, by name.

  /// Each has the engines, the memory and the own link above. Empty for one that does not differ from them.
  std::vector<device_variant> devices;
  std::vector<shared_link> links;
  std::optional<peer_link> peer;  ///< If unset, data goes from one device to another through the host.
  /// The devices are parts of one card. They have multiprocessors and memory of their own, and share the
  /// card's copy engines, its link and its memory's bandwidth. Peer copies take no engine there.
  bool is_one_card = false;

  /// The first of the devices that are on one card with this one.
  [[nodiscard]] device_id card_of(device_id id) const { return is_one_card ? 0 : id; }
  [[nodiscard]] std::size_t device_count() const { return std::max<std::size_t>(devices.size(), 1); }
  /// Whether it has one device, and nothing but the parameters above describes that.
  [[nodiscard]] bool is_plain() const { return devices.empty() && links.empty(); }
  /// Unset for no limit.
  [[nodiscard]] std::optional<byte_count> memory_on(device_id id) const {
    return devices.empty() || !devices[id].memory ? memory : devices[id].memory;
  }
};

/// The machine with its first `count` devices. Further ones are like the last, and join only the links that
/// serve all. Throws `input_error` unless that is from 1 to `max_devices`.
[[nodiscard]] machine with_devices(machine target, std::size_t count);

/// A machine of one device, with that card cut into so many equal parts. Throws `input_error` as
/// `with_devices` does.
[[nodiscard]] machine in_parts(machine card, std::size_t count);

/// The memory of the device that has most. Unset for no limit.
[[nodiscard]] std::optional<byte_count> largest_memory(const machine& target);

[[nodiscard]] machine without_memory_limit(machine target);

/// That of all devices together. Unset if one has no limit.
[[nodiscard]] std::optional<byte_count> total_memory(const machine& target);

/// The engine that runs this kind. `host` and `sync` commands get `engines.size()`, which stands for the
/// issuing thread. A `wait` goes with the kernels. Throws `input_error` if no engine runs it.
[[nodiscard]] engine_id engine_for(const machine& target, command_kind kind);

/// How many worker threads run `cpu` commands.
[[nodiscard]] std::uint32_t cpu_threads(const machine& target);

/// The direction that an `h2d` or a `d2h` takes.
[[nodiscard]] const link_direction& link_for(const machine& target, command_kind copy);

/// Whether a copy takes no copy engine: a small one, or one between the parts of a card.
[[nodiscard]] inline bool travels_with_kernels(const machine& target, const command& copy) {
  return copy.peer ? target.is_one_card : link_for(target, copy.kind).is_small(copy);
}

/// A kernel's share of the GPU, raised to one multiprocessor if it is less.
[[nodiscard]] double effective_share(const machine& target, double share);

/// The memory traffic that a kernel which fills this part of the GPU can keep up.
[[nodiscard]] bandwidth traffic_rate(const machine& target, double share);

/// The part of the memory's bandwidth that a resolved command of the compute engine draws when it is alone.
[[nodiscard]] double memory_demand(const machine& target, const command& what);

/// How long a resolved command takes with the machine to itself.
[[nodiscard]] duration time_alone(const machine& target, const command& what);

/// The same on one of its devices, with that one's speed and the slowest link on its way.
[[nodiscard]] duration time_alone(const machine& target, const command& what, device_id on);

}  // namespace dovetail
