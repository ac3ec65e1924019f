#pragma once

// What a trace amounts to, and where it loses time. docs/traces.md gives the rules.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/analysis/detail/device_work.hpp"
#include "dovetail/model/timeline.hpp"

namespace dovetail::detail {

struct trace_totals {
  std::array<std::size_t, command_kind_names.size()> counts{};  ///< By kind.
  std::array<byte_count, command_kind_names.size()> bytes{};
  std::size_t streams = 0;
  duration span{};
  duration busy{};  ///< While anything ran,
  duration kernel_busy{};
  duration copy_busy{};         ///< or any copy across the link;
  duration hidden{};            ///< and the part of that beside a kernel of its GPU, migrations apart.
  std::size_t collectives = 0;  ///< Among the kernels,
  std::size_t whole_graphs = 0;
  std::size_t migrations = 0;  ///< and among the copies.
  duration collective_busy{};

  [[nodiscard]] std::size_t count(command_kind kind) const {
    return counts.at(static_cast<std::size_t>(kind));
  }
};

/// For drawing: a task for each name.
[[nodiscard]] timeline outline_of(const trace& source, gpu_number device);

enum class finding_kind : std::uint8_t {
  pageable_copies,
  default_stream,
  one_stream,
  synchronisation,
  tiny_copies,
  tiny_launches,
  small_behind_large,
  allocation,
  slow_calls,
  slow_host,
  unknown_idle,
  missing_work,
  profiler,
  exposed_communication,
  unified_memory,
  slow_link,
};

struct finding_words {
  std::string_view key;
  std::string_view title;
  std::string_view cure;
};

[[nodiscard]] const finding_words& words_for(finding_kind kind);

/// The commands or calls of one name.
struct culprit {
  std::string name;
  std::size_t count = 0;
  duration cost{};
  duration worst{};     ///< The most that one of them cost,
  duration worst_at{};  ///< and when that was.
};

struct finding {
  finding_kind kind{};
  gpu_number device = 0;
  duration cost{};
  std::size_t count = 0;
  std::vector<culprit> culprits;  ///< The costliest few.
};

/// The costliest first.
[[nodiscard]] std::vector<finding> findings_in(const device_work& work);

struct inspection {
  trace_totals whole;  ///< Of all its devices together.
  std::map<gpu_number, trace_totals> devices;
  std::vector<finding> findings;  ///< The costliest first.
  bool has_calls = false;
};

/// Of one device that the trace has, or else of all.
[[nodiscard]] inspection inspect(const trace& source, std::optional<gpu_number> device = std::nullopt);

}  // namespace dovetail::detail
