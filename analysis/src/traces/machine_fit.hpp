#pragma once

// What a trace shows of its machine: the link, the small delays, and how kernels shared the GPU.

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "dovetail/analysis/internal/traced_program.hpp"
#include "traces/by_engine.hpp"

namespace dovetail::detail {

struct card_link {
  std::string_view name;
  bandwidth signalling;  ///< Each way, before the packets' own overhead.
};

/// The link that a card of this name is made for, if it is a known one.
[[nodiscard]] std::optional<card_link> link_of_card(std::string_view card);

/// A traced copy's time, by what ran the other way. Copies that ran the same way together share it.
struct copy_time {
  duration alone{};
  duration duplex{};
};

struct fitted_link {
  by_engine<link_direction> directions;
  std::optional<rate_guess> pinned_rate_guess;
  bool knows_duplex_rates = false;
  std::vector<copy_time> times;  ///< By launch.
};

[[nodiscard]] fitted_link fit_link(const device_work& work, guess_set view);

/// What pinned copies usually reach on the link that a card of this name is made for, if that is known.
[[nodiscard]] std::optional<bandwidth> usual_pinned_rate(std::string_view card);

/// How long a pageable copy would take from pinned memory. It is never longer.
[[nodiscard]] duration time_if_pinned(const link_direction& link, byte_count bytes, duration pageable);

/// The small delays. Each is one figure for all commands of a kind, never a command's own.
class traced_pace {
public:
  explicit traced_pace(const device_work& work);

  /// Those of `engine_kinds`, the CPU, and one for copies between GPUs if there are any.
  std::vector<engine> engines;
  host_costs host;
  bool knows_graph_gap = false;

  [[nodiscard]] const engine& engine_of(const traced_launch& launch) const {
    return engines[traced_engine(launch->kind)];
  }

  /// When its call handed it to the GPU.
  [[nodiscard]] duration handed_over(const traced_launch& launch) const;

private:
  /// Copies that hold the host alike: by direction, memory, and whether they are large.
  using copy_class = std::tuple<command_kind, host_memory, bool>;

  static copy_class class_of(const traced_launch& copy) {
    return {copy->kind, copy->memory, copy->bytes >= mebibytes(1)};
  }

  void fit_engines(const device_work& work);
  void fit_held_copies(const device_work& work);
  void fit_host(const device_work& work);

  by_engine<duration> start_before_return_;       // Of a command, before its call returns.
  std::map<copy_class, duration> call_to_start_;  // From the start of its call, on an idle GPU.
};

/// How a traced kernel, memset or d2d used the GPU.
struct gpu_use {
  interval own;  ///< Without a start that only filled the tail of another.
  double share = 1;
  std::uint32_t waves = 1;
  position followed = nobody;  ///< That other one, if it was of another stream.
};

/// By launch. Those that ran side by side get shares that fit together.
[[nodiscard]] std::vector<gpu_use> gpu_uses_in(const device_work& work);

}  // namespace dovetail::detail
