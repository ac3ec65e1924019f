#include "files/task_expansion.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::uint64_t max_commands = 10'000'000;
constexpr std::uint64_t max_name_bytes = 250'000'000;

command_ref command_named(const std::map<std::string, command_ref, std::less<>>& ids, std::string_view name) {
  if (const auto found = ids.find(trim(name)); found != ids.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(ids.size());
  for (const auto& [each, unused] : ids) names.emplace_back(each);
  throw value_error(unknown("command id", name, names));
}

std::string_view key_of(const task_reference& wanted) {
  using enum task_reference::form;
  return wanted.kind == buffer ? access_keys.at(static_cast<std::size_t>(wanted.mode))
         : wanted.kind == data ? "data"
                               : "after";
}

}  // namespace

task_expansion::task_expansion(std::string origin, std::size_t expected)
    : result_{.origin = std::move(origin)} {
  result_.tasks.reserve(std::min<std::size_t>(expected, max_tasks));
  entries_.reserve(result_.tasks.capacity());
}

template <typename Step>
void task_expansion::located(std::size_t entry, Step step) {
  try {
    step(result_.tasks[entry]);
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}: {}", place_of(result_, result_.tasks[entry]), error.what()));
  }
}

void task_expansion::add(task_entry&& entry) {
  const task_range range{
      {static_cast<std::uint32_t>(entries_.size()), static_cast<std::uint32_t>(task_count_),
       static_cast<std::uint32_t>(entry.repeat.value_or(1)), entry.repeat.has_value()},
      entry.period};
  entries_.push_back(range);
  if (entry.fields.name.empty()) entry.fields.name = "task" + std::to_string(entries_.size());
  result_.tasks.push_back(std::move(entry.fields));
  located(range.entry, [&](const task& added) {
    check_limit(added.name.size(), max_name_length, "characters in a name");
    check_limit(added.class_name.size(), max_name_length, "characters in a class");
    check_limit(task_count_ += range.count, max_tasks, "tasks in the workload");
    check_limit(commands_ += range.count * added.commands.size(), max_commands, "commands in the workload");
    check_limit(name_bytes_ += range.count * (added.name.size() + added.class_name.size()), max_name_bytes,
                "characters in all names");
    for (const auto& [id, index] : entry.ids) {
      if (!id.empty() && !ids_.emplace(id, command_ref{range.entry, index}).second)
        throw value_error(fmt::format("the command id {} is given twice", quote(id)));
    }
  });
  result_.tasks.back().accesses.reserve(
      std::ranges::count(entry.references, task_reference::form::buffer, &task_reference::kind));
  for (task_reference& wanted : entry.references) links_.push_back({range, std::move(wanted)});
}

void task_expansion::add_buffer(buffer pattern, std::optional<std::int64_t> repeat) {
  std::vector<buffer>& buffers = result_.buffers;
  const repeat_range range{static_cast<std::uint32_t>(buffer_entries_.size()),
                           static_cast<std::uint32_t>(buffers.size()),
                           static_cast<std::uint32_t>(repeat.value_or(1)), repeat.has_value()};
  const std::string& name = buffer_entries_.emplace_back(pattern.name);
  check_limit(name.size(), max_name_length, "characters in a name");
  check_limit(buffers.size() + range.count, max_tasks, "buffers in the workload");
  check_limit(name_bytes_ += range.count * name.size(), max_name_bytes, "characters in all names");
  const auto claim = [&](const std::string& wanted) {
    if (buffer_names_.has(wanted))
      throw value_error(fmt::format("the name {} is taken by another buffer; rename one", quote(wanted)));
  };
  claim(name);
  for (std::uint32_t number = 0; number < range.count; ++number) {
    if (range.count > 1) claim(pattern.name = fmt::format("{}#{}", name, number));
    buffers.push_back(pattern);
  }
  static_cast<void>(buffer_names_.add(name, range));
}

workload task_expansion::finish(std::uint32_t passes) && {
  check_names();
  for (link& each : links_) located(each.waiting.entry, [&](const task& /*waiting*/) { look_up(each); });
  try {
    check_limit(task_count_ * passes, max_tasks, "tasks in all passes");
    check_limit(commands_ * passes, max_commands, "commands in all passes");
    check_limit(dependencies_ * passes, max_dependencies, "dependencies and uses of buffers in all passes");
    check_limit(name_bytes_ * passes, max_name_bytes, "characters in the names of all passes");
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}: {}", printable(result_.origin), error.what()));
  }
  if (task_count_ > entries_.size()) write_out_repeats();
  for (const link& each : links_) add_dependencies(each);
  if (passes > 1) add_passes(passes);
  return std::move(result_);
}

void task_expansion::check_names() {
  const auto refuse_taken = [&](std::size_t entry, std::size_t holder) {
    located(entry, [&](const task& named) {
      throw value_error(fmt::format("the name {} is taken by the task on line {}; rename one",
                                    quote(named.name), result_.tasks[holder].line));
    });
  };
  names_.reserve(entries_.size());
  for (const task_range& each : entries_) {
    if (const auto holder = names_.add(result_.tasks[each.entry].name, each))
      refuse_taken(each.entry, *holder);
  }
  if (std::ranges::none_of(entries_, &task_range::is_numbered)) return;
  for (const task_range& each : entries_) {
    if (const auto holder = names_.find_repeat(result_.tasks[each.entry].name))
      refuse_taken(each.entry, holder->entry);
  }
}

void task_expansion::look_up(link& open) {
  using enum task_reference::form;
  const task_reference& wanted = open.wanted;
  try {
    if (wanted.kind == event) {
      const command_ref named = command_named(ids_, wanted.name);
      open.awaited = {entries_[named.task]};
      open.awaited_index = named.index;
      if (named.task == open.waiting.entry)
        open.awaited.offset = 0;  // Each repeat then means its own command.
    } else {
      open.awaited = (wanted.kind == buffer ? buffer_names_ : names_).find(wanted.name, open.waiting);
    }
  } catch (const value_error& error) {
    throw value_error(fmt::format("{}: {}", key_of(wanted), error.what()));
  }
  dependencies_ += std::uint64_t{open.waiting.count} * (open.awaited.offset ? 1 : open.awaited.range.count);
  check_limit(dependencies_, max_dependencies, "dependencies in the workload");
}

/// Expands the list in place. Working from its back, each task goes to a place that is already free.
void task_expansion::write_out_repeats() {
  std::vector<task>& tasks = result_.tasks;
  tasks.reserve(task_count_);
  tasks.resize(task_count_);
  for (const task_range& range : std::views::reverse(entries_)) {
    task pattern = std::move(tasks[range.entry]);
    for (std::uint32_t repeat = 0; range.count > 1 && repeat < range.count; ++repeat) {
      task& added = tasks[range.first + repeat] = pattern;
      added.name = fmt::format("{}#{}", pattern.name, repeat);
      added.arrival += range.period * repeat;
    }
    if (range.count == 1) tasks[range.first] = std::move(pattern);
  }
}

void task_expansion::add_dependencies(const link& found) {
  using enum task_reference::form;
  const auto& [waiting, wanted, awaited, awaited_index] = found;
  for (std::uint32_t repeat = 0; repeat < waiting.count; ++repeat) {
    const task_id to = waiting.first + repeat;
    const repeat_range meant = awaited.for_repeat(repeat);
    for (std::uint32_t from = meant.first; from < meant.first + meant.count; ++from) {
      if (wanted.kind == after) result_.tasks[to].after.push_back(from);
      if (wanted.kind == data) result_.data.push_back({from, to, wanted.bytes});
      if (wanted.kind == event) result_.tasks[to].waits.push_back({wanted.index, {from, awaited_index}});
      if (wanted.kind == buffer) result_.tasks[to].accesses.push_back({from, wanted.mode});
    }
  }
}

/// A task waits only for those of its own pass. The buffers tie the passes together.
void task_expansion::add_passes(std::uint32_t passes) {
  std::vector<task>& tasks = result_.tasks;
  const std::size_t edges = result_.data.size();
  tasks.reserve(task_count_ * passes);
  for (task_id shift = task_count_; shift < task_count_ * passes; shift += task_count_) {
    for (task_id id = 0; id < task_count_; ++id) {
      task& again = tasks.emplace_back(tasks[id]);
      for (task_id& earlier : again.after) earlier += shift;
      for (event_wait& wait : again.waits) wait.on.task += shift;
    }
    for (std::size_t at = 0; at < edges; ++at) {
      const data_edge edge = result_.data[at];
      result_.data.push_back({edge.from + shift, edge.to + shift, edge.bytes});
    }
  }
  for (task_id id = 0; id < tasks.size(); ++id) tasks[id].name += fmt::format("@{}", id / task_count_);
}

}  // namespace dovetail::detail
