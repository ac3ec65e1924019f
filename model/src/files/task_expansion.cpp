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

template <typename Map>
auto value_named(const Map& known, std::string_view key, std::string_view what, std::string_view name) {
  if (const auto found = known.find(trim(name)); found != known.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [each, unused] : known) names.emplace_back(each);
  std::ranges::sort(names);
  throw value_error(fmt::format("{}: {}", key, unknown(what, name, names)));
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
  const task_range range{static_cast<std::uint32_t>(entries_.size()), static_cast<std::uint32_t>(task_count_),
                         static_cast<std::uint32_t>(entry.repeat.value_or(1)), entry.repeat.has_value(),
                         entry.period};
  entries_.push_back(range);
  if (entry.fields.name.empty()) entry.fields.name = "task" + std::to_string(entries_.size());
  result_.tasks.push_back(std::move(entry.fields));
  located(range.entry, [&](const task& added) {
    check_limit(added.name.size(), max_name_length, "characters in a name");
    check_limit(task_count_ += range.count, max_tasks, "tasks in the workload");
    check_limit(commands_ += range.count * added.commands.size(), max_commands, "commands in the workload");
    check_limit(name_bytes_ += range.count * added.name.size(), max_name_bytes, "characters in all names");
    for (const auto& [id, index] : entry.ids) {
      if (!id.empty() && !ids_.emplace(id, command_ref{range.entry, index}).second)
        throw value_error(fmt::format("the command id {} is given twice", quote(id)));
    }
  });
  for (task_reference& wanted : entry.references) links_.push_back({range, std::move(wanted)});
}

workload task_expansion::finish() && {
  check_names();
  for (link& each : links_) located(each.waiting.entry, [&](const task& /*waiting*/) { look_up(each); });
  if (task_count_ > entries_.size()) write_out_repeats();
  for (const link& each : links_) add_dependencies(each);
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
    const auto [holder, is_new] = names_.emplace(result_.tasks[each.entry].name, each.entry);
    if (!is_new) refuse_taken(each.entry, holder->second);
  }
  if (std::ranges::none_of(entries_, &task_range::is_numbered)) return;
  for (const task_range& each : entries_) {
    if (const auto holder = find_repeat(result_.tasks[each.entry].name))
      refuse_taken(each.entry, holder->entry);
  }
}

std::optional<task_expansion::task_range> task_expansion::find_repeat(std::string_view name) const {
  const std::size_t mark = name.rfind('#');
  const auto named = mark == std::string_view::npos ? names_.end() : names_.find(name.substr(0, mark));
  if (named == names_.end()) return std::nullopt;
  const task_range& all = entries_[named->second];
  const std::string_view digits = name.substr(mark + 1);
  std::uint32_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  if (!all.is_numbered || digits != std::to_string(number) || number >= all.count) return std::nullopt;
  return task_range{all.entry, all.first + number, 1};
}

void task_expansion::look_up(link& open) {
  using enum task_reference::form;
  const task_reference& wanted = open.wanted;
  if (wanted.kind == event) {
    const command_ref named = value_named(ids_, "after", "command id", wanted.name);
    open.awaited = entries_[named.task];
    open.awaited_index = named.index;
    if (named.task == open.waiting.entry) open.awaited.count = 1;  // Each repeat then means its own command.
  } else if (const auto repeat = find_repeat(trim(wanted.name))) {
    open.awaited = *repeat;
  } else {
    open.awaited = entries_[value_named(names_, wanted.kind == data ? "data" : "after", "task", wanted.name)];
  }
  dependencies_ += std::uint64_t{open.waiting.count} * open.awaited.count;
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
  for (task_id to = waiting.first; to < waiting.first + waiting.count; ++to) {
    for (task_id from = awaited.first; from < awaited.first + awaited.count; ++from) {
      if (wanted.kind == after) result_.tasks[to].after.push_back(from);
      if (wanted.kind == data) result_.data.push_back({from, to, wanted.bytes});
      if (wanted.kind == event)
        result_.tasks[to].waits.push_back(
            {wanted.index, {awaited.entry == waiting.entry ? to : from, awaited_index}});
    }
  }
}

}  // namespace dovetail::detail
