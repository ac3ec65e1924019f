#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "files/repeated_names.hpp"
#include "files/task_entry.hpp"

namespace dovetail::detail {

/// Writes out the repeats and turns names into references. It takes entries as they are read, since each is
/// several times the size of its task, but writes out no repeat until all limits hold. Throws `input_error`.
class task_expansion {
public:
  /// It makes room for so many entries.
  task_expansion(std::string origin, std::size_t expected);

  void add(task_entry&& entry);

  /// Throws `value_error`.
  void add_buffer(buffer pattern, std::optional<std::int64_t> repeat);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// The list of tasks is there so many times over.
  [[nodiscard]] workload finish(std::uint32_t passes = 1) &&;

private:
  struct task_range : repeat_range {
    duration period{};
  };

  struct link {
    repeat_range waiting;
    task_reference wanted;
    named_repeats awaited;
    std::uint32_t awaited_index = 0;  ///< Of the command, for an event.
  };

  template <typename Step>
  void located(std::size_t entry, Step step);
  void check_names();
  void look_up(link& open);
  void write_out_repeats();
  void add_dependencies(const link& found);
  void add_passes(std::uint32_t passes);

  workload result_;  ///< It has one task for each entry, until the repeats are written out.
  std::vector<task_range> entries_;
  repeated_names names_{"task"};
  std::deque<std::string> buffer_entries_;  ///< Their names.
  repeated_names buffer_names_{"buffer"};
  std::map<std::string, command_ref, std::less<>> ids_;  ///< Gives the entry and the command.
  std::vector<link> links_;
  std::uint64_t task_count_ = 0;
  std::uint64_t name_bytes_ = 0;
  std::uint64_t commands_ = 0;
  std::uint64_t dependencies_ = 0;
};

}  // namespace dovetail::detail
