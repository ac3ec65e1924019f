#pragma once

#include <map>
#include <memory_resource>
#include <string>
#include <unordered_map>
#include <vector>

#include "files/task_entry.hpp"

namespace dovetail::detail {

/// Writes out the repeats and turns names into references. It takes entries as they are read, since each is
/// several times the size of its task, but writes out no repeat until all limits hold. Throws `input_error`.
class task_expansion {
public:
  /// It makes room for so many entries.
  task_expansion(std::string origin, std::size_t expected);

  void add(task_entry&& entry);
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] workload finish() &&;

private:
  /// The tasks that one entry stands for, or some of them.
  struct task_range {
    std::uint32_t entry = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    bool is_numbered = false;  ///< They also go by `name#0`, `name#1`, ...
    duration period{};
  };

  struct link {
    task_range waiting;
    task_reference wanted;
    task_range awaited;
    std::uint32_t awaited_index = 0;  ///< Of the command, for an event.
  };

  template <typename Step>
  void located(std::size_t entry, Step step);
  void check_names();
  [[nodiscard]] std::optional<task_range> find_repeat(std::string_view name) const;
  void look_up(link& open);
  void write_out_repeats();
  void add_dependencies(const link& found);

  workload result_;  ///< It has one task for each entry, until the repeats are written out.
  std::vector<task_range> entries_;
  /// Holds `names_` apart from the tasks' commands, so that freeing it does not fragment the heap.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::uint32_t> names_{&arena_};  ///< Gives the entry.
  std::map<std::string, command_ref, std::less<>> ids_;  ///< Gives the entry and the command.
  std::vector<link> links_;
  std::uint64_t task_count_ = 0;
  std::uint64_t name_bytes_ = 0;
  std::uint64_t commands_ = 0;
  std::uint64_t dependencies_ = 0;
};

}  // namespace dovetail::detail
