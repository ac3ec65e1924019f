#pragma once

// A task as a file states it, in JSON or CSV alike, before its repeats and names are worked out.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/model/files.hpp"

namespace dovetail::detail {

inline constexpr std::int64_t max_tasks = 2'000'000;
inline constexpr std::uint64_t max_dependencies = 20'000'000;
inline constexpr std::size_t max_name_length = 1'000;

/// What a task waits for or uses, by a name that may be given later in the file.
struct task_reference {
  enum class form : std::uint8_t { after, data, event, buffer };

  form kind = form::after;
  std::string name;                      ///< Of tasks or buffers, or for an event the id of a command.
  byte_count bytes;                      ///< Of data.
  std::uint32_t index = 0;               ///< Of the command that waits for an event.
  access_mode mode = access_mode::read;  ///< Of a buffer.
};

struct task_entry {
  task fields;  ///< All but the dependencies.
  std::optional<std::int64_t> repeat;
  duration period{};
  std::vector<task_reference> references;
  std::vector<std::pair<std::string, std::uint32_t>> ids;  ///< With their commands' positions.

  // Gathered by `set_field` for `complete`.
  std::array<std::optional<command>, 3> stages;
  std::optional<double> share;
  std::optional<bool> memory_bound;
  std::optional<byte_count> traffic;
  std::optional<std::uint32_t> waves;
  std::optional<byte_count> sends;
  std::optional<bool> divisible;
  bool pageable = false;
  std::shared_ptr<const kernel_shape> shape;
  std::optional<std::uint64_t> size;
};

/// All but "after" and "commands" hold a single value and go to `set_field`. JSON also has "data" and the
/// keys of buffers.
inline constexpr auto task_keys = std::to_array<std::string_view>(
    {"name",      "h2d",     "kernel",    "d2h",    "commands", "use",      "size",    "repeat",
     "after",     "arrival", "period",    "stream", "share",    "bound",    "traffic", "pageable",
     "divisible", "cpu",     "mergeable", "memory", "priority", "deadline", "class",   "urgent",
     "waves",     "graph",   "thread",    "device", "sends"});

/// Words that a table may also have as the title of a remark.
inline constexpr std::span<const std::string_view> ambiguous_task_keys = std::span(task_keys).last(7);

/// By `access_mode`.
inline constexpr std::array<std::string_view, 3> access_keys{"reads", "writes", "updates"};

// These throw `value_error`.
[[noreturn]] void refuse_count(std::uint64_t most, std::string_view what);
inline void check_limit(std::uint64_t count, std::uint64_t most, std::string_view what) {
  if (count > most) refuse_count(most, what);
}
void set_field(task_entry& entry, std::string_view key, std::string_view text, const kernel_catalog& kernels);
void complete(task_entry& entry);
[[nodiscard]] command parse_command(command_kind kind, std::string_view text);
[[nodiscard]] double parse_share(std::string_view text);
/// Of a kernel's waves, or a copy's pieces.
[[nodiscard]] std::uint32_t parse_part_count(std::string_view text);
[[nodiscard]] device_id parse_device(std::string_view text);
[[nodiscard]] bool parse_memory_bound(std::string_view text);

}  // namespace dovetail::detail
