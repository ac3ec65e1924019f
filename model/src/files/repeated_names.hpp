#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dovetail::detail {

/// The tasks or buffers that one entry of a file stands for, or some of them.
struct repeat_range {
  std::uint32_t entry = 0;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  bool is_numbered = false;  ///< They also go by `name#0`, `name#1`, ...
};

/// What a name in a task means.
struct named_repeats {
  repeat_range range;
  /// Set for `name#i` or `name#i-1`: each repeat of the task means the one that is this far from its own
  /// number.
  std::optional<std::int64_t> offset;

  /// Those that the task's repeat with this number means.
  [[nodiscard]] repeat_range for_repeat(std::uint32_t number) const {
    if (!offset) return range;
    const std::int64_t meant = number + *offset;
    return {range.entry, range.first + static_cast<std::uint32_t>(meant),
            meant >= 0 && meant < range.count ? 1U : 0U};
  }
};

/// The names of a file's tasks, or of its buffers. The texts must outlive it.
class repeated_names {
public:
  /// The noun is for messages.
  explicit repeated_names(std::string_view noun) : noun_(noun) {}

  void reserve(std::size_t entries) { ranges_.reserve(entries); }

  /// Takes the entries in order. Gives the earlier entry that has this name, if one has.
  [[nodiscard]] std::optional<std::uint32_t> add(std::string_view name, repeat_range range);

  /// The one that a name such as `frame#3` means, if it is a repeat of an entry.
  [[nodiscard]] std::optional<repeat_range> find_repeat(std::string_view name) const;

  [[nodiscard]] bool has(std::string_view name) const { return ranges_.contains(name) || find_repeat(name); }

  /// `asking` is the task in which the name stands. Throws `value_error`.
  [[nodiscard]] named_repeats find(std::string_view name, const repeat_range& asking) const;

private:
  [[nodiscard]] repeat_range entry_named(std::string_view name) const;

  std::string_view noun_;
  /// Holds the map apart from the tasks' commands, so that freeing it does not fragment the heap.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, repeat_range> ranges_{&arena_};
};

}  // namespace dovetail::detail
