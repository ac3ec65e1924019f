#include <algorithm>

#include <fmt/format.h>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/task_expansion.hpp"
#include "files/workload_formats.hpp"

namespace dovetail::detail {
namespace {

/// From one name, or a list of them.
void add_references(task_entry& entry, const json_node& names, task_reference::form kind,
                    access_mode mode = {}) {
  const auto index = static_cast<std::uint32_t>(entry.fields.commands.size());
  constexpr std::size_t usual_count = 4;
  entry.references.reserve(usual_count);
  for (const json_node& name : names.is_list() ? names.elements() : std::vector{names})
    entry.references.push_back({.kind = kind, .name = name.text(), .index = index, .mode = mode});
}

void set_option(command& what, std::string_view key, const json_node& value) {
  const auto only_on = [&](bool fits, std::string_view owner) {
    if (!fits) value.fail(fmt::format("only {} has this", owner));
    return value;
  };
  const bool is_kernel = what.kind == command_kind::kernel;
  const bool fills_gpu = is_kernel || (moves_bytes(what.kind) && !is_copy(what.kind));
  if (key == "pageable") what.pageable = only_on(is_copy(what.kind), "an h2d or d2h copy").as(parse_flag);
  if (key == "share") what.share = only_on(fills_gpu, "a kernel, memset or d2d").as(parse_share);
  if (key == "call") what.call = only_on(runs_on_gpu(what.kind), "a command for the GPU").as(parse_time);
  if (key == "bound") what.memory_bound = only_on(is_kernel, "a kernel").as(parse_memory_bound);
  if (key == "traffic") what.bytes = only_on(is_kernel, "a kernel").as(parse_size);
  if (key == "waves") what.waves = only_on(is_kernel, "a kernel").as(parse_part_count);
  if (key == "sends") what.sends = only_on(is_kernel, "a kernel").as(parse_size);
  if (key == "to") what.peer = only_on(is_kernel, "a kernel").as(parse_device);
  if (key == "collective") what.is_collective = only_on(is_kernel, "a kernel").as(parse_flag);
  if (key == "pieces") what.pieces = only_on(is_copy(what.kind), "an h2d or d2h copy").as(parse_part_count);
}

void add_command(task_entry& entry, const json_node& node) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"h2d",   "kernel",  "d2h",  "memset", "d2d",   "cpu",   "host",   "sync",  "pageable", "share",
       "bound", "traffic", "call", "id",     "after", "waves", "pieces", "sends", "to",       "collective"});
  std::optional<command> what;
  node.for_each_member(keys, [&](std::string_view key, const json_node& value) {
    const auto* named = std::ranges::find(command_kind_names, key);
    if (named == command_kind_names.end()) return;
    if (what)
      node.fail(
          fmt::format("a command does one thing, but this has both {} and {}", name_of(what->kind), key));
    const auto kind = static_cast<command_kind>(named - command_kind_names.begin());
    what = value.as([&](std::string_view text) { return parse_command(kind, text); });
  });
  if (!what && node.find("after")) what = {.kind = command_kind::wait};
  if (!what)
    node.fail(fmt::format("a command needs one of {}, or after", fmt::join(std::span(keys).first(8), ", ")));
  what->pageable = entry.pageable && is_copy(what->kind);
  node.for_each_member(keys, [&](std::string_view key, const json_node& value) {
    if (key == "id") entry.ids.emplace_back(trim(value.text()), entry.fields.commands.size());
    if (key == "after") add_references(entry, value, task_reference::form::event);
    set_option(*what, key, value);
  });
  if (what->peer && !node.find("sends")) node.at("to").fail(R"(it needs "sends", the bytes that go there)");
  entry.fields.commands.push_back(*what);
}

task_entry read_task(const json_node& node, const kernel_catalog& kernels) {
  static constexpr auto keys = [] {
    std::array<std::string_view, task_keys.size() + access_keys.size() + 1> all;
    *std::ranges::copy(access_keys, std::ranges::copy(task_keys, all.begin()).out).out = "data";
    return all;
  }();
  task_entry entry;
  entry.fields.line = node.line();
  std::vector<json_node> commands;
  node.for_each_member(keys, [&](std::string_view key, const json_node& value) {
    if (key == "after") {
      add_references(entry, value, task_reference::form::after);
    } else if (key == "data") {
      for (const auto& [name, size] : value.members())
        entry.references.push_back({task_reference::form::data, std::string(name), size.as(parse_size)});
    } else if (const auto* mode = std::ranges::find(access_keys, key); mode != access_keys.end()) {
      add_references(entry, value, task_reference::form::buffer,
                     static_cast<access_mode>(mode - access_keys.begin()));
    } else if (key == "commands") {
      commands = value.elements();
    } else {
      value.as([&](std::string_view text) { set_field(entry, key, text, kernels); });
    }
  });
  entry.fields.commands.reserve(commands.size());
  for (const json_node& each : commands) add_command(entry, each);
  node.located([&] { complete(entry); });
  return entry;
}

void read_buffer(const json_node& node, task_expansion& expanded) {
  static constexpr auto keys =
      std::to_array<std::string_view>({"name", "size", "repeat", "at", "scratch", "pageable", "device"});
  static constexpr std::array<std::string_view, 2> places{"host", "device"};
  node.allow_only(keys);
  buffer pattern{std::string(trim(node.at("name").text())), node.at("size").as(parse_size)};
  if (pattern.name.empty()) node.at("name").fail("a buffer needs a name");
  if (pattern.size.count == 0) node.at("size").fail("a buffer's size must be above 0");
  node.read("at", pattern.starts_on_device,
            [](std::string_view text) { return choose("place", text, places) == 1; });
  if (const auto device = node.find("device")) {
    if (node.find("at") && !pattern.starts_on_device)
      device->fail(R"(the buffer is "at" the host, so it starts on no device)");
    pattern.starts_on_device = true;
    pattern.device = device->as(parse_device);
  }
  node.read("scratch", pattern.is_scratch, parse_flag);
  node.read("pageable", pattern.pageable, parse_flag);
  const auto repeat = node.find("repeat");
  const auto count = repeat ? std::optional(repeat->as(parse_integer, 1, max_tasks)) : std::nullopt;
  node.located([&] { expanded.add_buffer(std::move(pattern), count); });
}

}  // namespace

workload read_task_list(const source_text& source, const kernel_catalog& kernels) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"format", "name", "description", "machine", "buffers", "passes", "tasks", "written_by"});
  const json_document document(source);
  const json_node root = document.root("workload");
  if (!root.is_list()) {
    if (root.find("workflow") && !root.find("tasks"))
      root.fail(why_not_read("a WfCommons workflow (WfFormat)"));
    if (root.find("nodes") && (root.find("links") || root.find("edges")))
      root.fail(why_not_read("a node-link graph, as NetworkX writes"));
    root.allow_only(keys);
  }
  const json_node tasks = root.is_list() ? root : root.at("tasks");
  const std::vector<json_node> entries = tasks.elements();
  tasks.located([&] { check_limit(entries.size(), max_tasks, "tasks in the workload"); });
  if (entries.empty()) tasks.fail("there are no tasks");
  task_expansion expanded(source.origin, entries.size());
  std::uint32_t passes = 1;
  if (!root.is_list()) root.read("passes", passes, parse_integer, 1, max_tasks);
  if (const auto buffers = root.is_list() ? std::nullopt : root.find("buffers")) {
    for (const json_node& node : buffers->elements()) read_buffer(node, expanded);
  }
  for (const json_node& node : entries) expanded.add(read_task(node, kernels));
  workload work = std::move(expanded).finish(passes);
  if (const auto recorded_on = root.is_list() ? std::nullopt : root.find("machine")) {
    if (!recorded_on->is_object()) recorded_on->fail(R"(expected a machine, such as {"base": "ideal"})");
    work.machine_json = recorded_on->dump();
  }
  return work;
}

}  // namespace dovetail::detail
