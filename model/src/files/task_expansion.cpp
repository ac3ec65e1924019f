#include "files/task_expansion.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::detail {
namespace {

constexpr std::uint64_t max_commands = 10'000'000;
constexpr std::uint64_t max_name_bytes = 250'000'000;

template <typename Map>
const auto& look_up(const Map& known, std::string_view key, std::string_view what, std::string_view name) {
  if (const auto found = known.find(std::string(trim(name))); found != known.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [each, unused] : known) names.emplace_back(each);
  std::ranges::sort(names);
  throw value_error(fmt::format("{}: {}", key, unknown(what, name, names)));
}

void limit(std::uint64_t count, std::uint64_t most, std::string_view what) {
  if (count > most) throw value_error(fmt::format("more than {} {}, which is the limit", most, what));
}

[[noreturn]] void refuse_taken(const std::string& name, std::uint32_t line) {
  throw value_error(
      fmt::format("the name {} is taken by the task on line {}; rename one", quote(name), line));
}

}  // namespace

template <typename Step>
void task_expansion::located(const std::string& name, std::uint32_t line, Step step) {
  try {
    step();
  } catch (const value_error& error) {
    throw input_error(fmt::format("{}: {}", place_of(result_, {.name = name, .line = line}), error.what()));
  }
}

void task_expansion::add(task_entry entry) {
  if (entry.fields.name.empty()) entry.fields.name = fmt::format("task{}", result_.tasks.size() + 1);
  const task_range range{task_count_, static_cast<std::uint64_t>(entry.repeat.value_or(1))};
  references wanted{entry.fields.name, entry.fields.line, range, std::move(entry.after),
                    std::move(entry.data)};
  for (std::uint32_t index = 0; index < entry.commands.size(); ++index) {
    for (const std::string& id : entry.commands[index].after) wanted.waits.emplace_back(index, id);
  }
  located(wanted.name, wanted.line, [&] {
    limit(wanted.name.size(), max_name_length, "characters in a name");
    limit(task_count_ += range.count, max_tasks, "tasks in the workload");
    limit(commands_ += range.count * entry.commands.size(), max_commands, "commands in the workload");
    limit(name_bytes_ += range.count * wanted.name.size(), max_name_bytes, "characters in all names");
    add_pattern(entry, range);
  });
  if (!wanted.after.empty() || !wanted.data.empty() || !wanted.waits.empty())
    unresolved_.push_back(std::move(wanted));
}

workload task_expansion::finish() && {
  for (const task& each : result_.tasks) {
    if (const auto holder = find_repeat(each.name))
      located(each.name, each.line, [&] { refuse_taken(each.name, holder->line); });
  }
  for (const references& each : unresolved_) located(each.name, each.line, [&] { count_dependencies(each); });
  write_out_repeats();
  for (const references& each : unresolved_) add_dependencies(each);
  return std::move(result_);
}

void task_expansion::add_pattern(task_entry& entry, task_range range) {
  const auto [holder, is_new] =
      tasks_.emplace(entry.fields.name, named_tasks{range, entry.fields.line, entry.repeat.has_value()});
  if (!is_new) refuse_taken(entry.fields.name, holder->second.line);
  if (range.count > 1) repeated_.push_back({result_.tasks.size(), range, entry.period});
  task& pattern = result_.tasks.emplace_back(std::move(entry.fields));
  pattern.commands.reserve(entry.commands.size());
  for (const command_entry& each : entry.commands) {
    const named_command named{range, static_cast<std::uint32_t>(pattern.commands.size())};
    if (!each.id.empty() && !ids_.emplace(each.id, named).second) {
      throw value_error(fmt::format("the command id {} is given twice", quote(each.id)));
    }
    pattern.commands.push_back(each.what);
  }
}

std::optional<task_expansion::named_tasks> task_expansion::find_repeat(std::string_view name) const {
  const std::size_t mark = name.rfind('#');
  if (mark == std::string_view::npos) return std::nullopt;
  const auto all = tasks_.find(std::string(name.substr(0, mark)));
  if (all == tasks_.end() || !all->second.is_numbered) return std::nullopt;
  const std::string_view digits = name.substr(mark + 1);
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (digits != std::to_string(number) || number >= all->second.tasks.count) return std::nullopt;
  return named_tasks{{all->second.tasks.first + number, 1}, all->second.line};
}

task_expansion::task_range task_expansion::tasks_named(std::string_view key, std::string_view name) const {
  const auto repeat = find_repeat(trim(name));
  return repeat ? repeat->tasks : look_up(tasks_, key, "task", name).tasks;
}

void task_expansion::count_dependencies(const references& wanted) {
  const auto count = [&](std::uint64_t for_each) {
    limit(dependencies_ += for_each * wanted.tasks.count, max_dependencies, "dependencies in the workload");
  };
  for (const std::string& name : wanted.after) count(tasks_named("after", name).count);
  for (const auto& [name, bytes] : wanted.data) count(tasks_named("data", name).count);
  for (const auto& [index, id] : wanted.waits) {
    const task_range earlier = look_up(ids_, "after", "command id", id).tasks;
    count(earlier.first == wanted.tasks.first ? 1 : earlier.count);
  }
}

/// Expands the list in place. Working from its back, each task moves once, to a place that is already free.
void task_expansion::write_out_repeats() {
  std::vector<task>& tasks = result_.tasks;
  std::size_t unmoved = tasks.size();
  tasks.resize(task_count_);
  for (; !repeated_.empty(); repeated_.pop_back()) {
    const auto [position, range, period] = repeated_.back();
    const std::size_t shift = range.first + range.count - 1 - position;
    while (--unmoved > position) tasks[unmoved + shift] = std::move(tasks[unmoved]);
    const task pattern = std::move(tasks[position]);
    for (std::uint64_t repeat = 0; repeat < range.count; ++repeat) {
      task& added = tasks[range.first + repeat] = pattern;
      added.name = fmt::format("{}#{}", pattern.name, repeat);
      added.arrival += period * static_cast<std::int64_t>(repeat);
    }
  }
}

void task_expansion::add_dependencies(const references& wanted) {
  const task_range range = wanted.tasks;
  const auto for_each_pair = [&](task_range earlier, auto link) {
    for (task_id to = range.first; to < range.first + range.count; ++to) {
      for (task_id from = earlier.first; from < earlier.first + earlier.count; ++from) link(from, to);
    }
  };
  for (const std::string& name : wanted.after) {
    for_each_pair(tasks_named("after", name),
                  [&](task_id from, task_id to) { result_.tasks[to].after.push_back(from); });
  }
  for (const auto& source : wanted.data) {
    for_each_pair(tasks_named("data", source.first),
                  [&](task_id from, task_id to) { result_.data.push_back({from, to, source.second}); });
  }
  for (const auto& wait : wanted.waits) {
    const named_command& on = look_up(ids_, "after", "command id", wait.second);
    const bool is_own = on.tasks.first == range.first;  // Then each repeat means its own command.
    for_each_pair(is_own ? task_range{0, 1} : on.tasks, [&](task_id from, task_id to) {
      result_.tasks[to].waits.push_back({wait.first, {is_own ? to : from, on.index}});
    });
  }
}

}  // namespace dovetail::detail
