#include <algorithm>

#include <fmt/format.h>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/other_formats.hpp"
#include "files/task_expansion.hpp"
#include "files/workload_formats.hpp"

namespace dovetail::detail {
namespace {

std::vector<std::string> read_names(const json_node& node) {
  if (!node.is_list()) return {node.text()};
  std::vector<std::string> names;
  for (const json_node& element : node.elements()) names.push_back(element.text());
  return names;
}

command read_action(const json_node& node) {
  std::optional<command> action;
  for (std::size_t kind = 0; kind < command_kind_names.size(); ++kind) {
    const auto value = node.find(command_kind_names[kind]);
    if (!value) continue;
    if (action) {
      node.fail(fmt::format("a command does one thing, but this has both {} and {}", name_of(action->kind),
                            command_kind_names[kind]));
    }
    action = value->located([&] { return parse_command(static_cast<command_kind>(kind), value->text()); });
  }
  if (!action) node.fail(fmt::format("a command needs one of {}", fmt::join(command_kind_names, ", ")));
  return *action;
}

command_entry read_command(const json_node& node) {
  static constexpr auto keys =
      std::to_array<std::string_view>({"h2d", "kernel", "d2h", "memset", "d2d", "cpu", "host", "sync",
                                       "pageable", "share", "bound", "traffic", "call", "id", "after"});
  node.allow_only(keys);
  command_entry entry{.what = read_action(node)};
  const auto only_on = [&](std::string_view key, bool fits, std::string_view owner) {
    if (node.find(key) && !fits) node.at(key).fail(fmt::format("only {} has this", owner));
  };
  only_on("pageable", is_copy(entry.what.kind), "an h2d or d2h copy");
  only_on("share", runs_on_gpu(entry.what.kind) && !is_copy(entry.what.kind), "a kernel, memset or d2d");
  only_on("call", runs_on_gpu(entry.what.kind), "a command for the GPU");
  node.read("call", entry.what.call, parse_time);
  only_on("bound", entry.what.kind == command_kind::kernel, "a kernel");
  only_on("traffic", entry.what.kind == command_kind::kernel, "a kernel");
  node.read("traffic", entry.what.bytes, parse_size);
  node.read("pageable", entry.pageable, parse_flag);
  node.read("share", entry.what.share, parse_share);
  node.read("bound", entry.what.memory_bound, parse_memory_bound);
  node.read("id", entry.id, [](std::string_view text) { return std::string(trim(text)); });
  if (const auto after = node.find("after")) entry.after = read_names(*after);
  return entry;
}

task_entry read_task(const json_node& node, const kernel_catalog& kernels) {
  static constexpr auto keys = [] {
    std::array<std::string_view, task_keys.size() + 1> all;
    *std::ranges::copy(task_keys, all.begin()).out = "data";
    return all;
  }();
  node.allow_only(keys);
  task_entry entry;
  for (const auto& member : node.members()) {
    const std::string_view key = key_among(member.first, keys).value();
    const json_node& value = member.second;
    if (key == "after") {
      entry.after = read_names(value);
    } else if (key == "data") {
      for (const auto& [name, size] : value.members()) entry.data.emplace_back(name, size.as(parse_size));
    } else if (key == "commands") {
      for (const json_node& element : value.elements()) entry.commands.push_back(read_command(element));
    } else {
      value.located([&] { set_field(entry, key, value.text(), kernels); });
    }
  }
  node.located([&] { complete(entry); });
  return entry;
}

}  // namespace

workload read_task_list(const source_text& source, const kernel_catalog& kernels) {
  static constexpr auto keys =
      std::to_array<std::string_view>({"format", "name", "description", "machine", "tasks", "written_by"});
  json_document document(source);
  const json_node root = document.root("workload");
  if (!root.is_list()) {
    refuse_other_format(root);
    root.allow_only(keys);
  }
  const json_node tasks = root.is_list() ? root : root.at("tasks");
  const std::vector<json_node> entries = tasks.elements();
  if (std::ssize(entries) > max_tasks)
    tasks.fail(fmt::format("more than {} tasks in the workload, which is the limit", max_tasks));
  const std::vector<std::uint32_t> lines = tasks.element_lines();
  task_expansion expanded(source.origin);
  std::size_t count = 0;
  for (const json_node& node : entries) {
    task_entry entry = read_task(node, kernels);
    entry.fields.line = lines.at(count++);
    document.discard(node);
    expanded.add(std::move(entry));
  }
  if (expanded.empty()) tasks.fail("there are no tasks");
  workload work = std::move(expanded).finish();
  if (const auto recorded_on = root.is_list() ? std::nullopt : root.find("machine")) {
    if (!recorded_on->is_object()) recorded_on->fail(R"(expected a machine, such as {"base": "ideal"})");
    work.machine_json = recorded_on->dump();
  }
  return work;
}

}  // namespace dovetail::detail
