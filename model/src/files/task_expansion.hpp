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
  explicit task_expansion(std::string origin) : result_{.origin = std::move(origin)} {}

  void add(task_entry entry);
  [[nodiscard]] bool empty() const { return result_.tasks.empty(); }
  [[nodiscard]] workload finish() &&;

private:
  struct task_range {
    task_id first = 0;
    std::uint64_t count = 0;
  };

  struct named_tasks {
    task_range tasks;
    std::uint32_t line = 0;
    bool is_numbered = false;  ///< Its tasks also go by `name#0`, `name#1`, ...
  };

  struct repeated_task {
    std::size_t position = 0;  ///< Of its pattern, before any repeat is written out.
    task_range tasks;
    duration period{};
  };

  struct named_command {
    task_range tasks;
    std::uint32_t index = 0;
  };

  /// What an entry waits for. That may come later in the file.
  struct references {
    std::string name;
    std::uint32_t line = 0;
    task_range tasks;
    std::vector<std::string> after;
    std::vector<std::pair<std::string, byte_count>> data;
    std::vector<std::pair<std::uint32_t, std::string>> waits;  ///< A position in the chain, and a command id.
  };

  template <typename Step>
  void located(const std::string& name, std::uint32_t line, Step step);
  void add_pattern(task_entry& entry, task_range range);
  [[nodiscard]] std::optional<named_tasks> find_repeat(std::string_view name) const;
  [[nodiscard]] task_range tasks_named(std::string_view key, std::string_view name) const;
  void count_dependencies(const references& wanted);
  void write_out_repeats();
  void add_dependencies(const references& wanted);

  workload result_;
  /// Holds `tasks_` apart from the tasks' commands, so that freeing it does not fragment the heap.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string, named_tasks> tasks_{&arena_};
  std::map<std::string, named_command> ids_;
  std::vector<references> unresolved_;
  std::vector<repeated_task> repeated_;
  std::uint64_t task_count_ = 0;
  std::uint64_t name_bytes_ = 0;
  std::uint64_t commands_ = 0;
  std::uint64_t dependencies_ = 0;
};

}  // namespace dovetail::detail
