#include <fmt/format.h>

#include "cli/views/report.hpp"
#include "dovetail/experiments/internal/table.hpp"
#include "dovetail/model/internal/quantity.hpp"

namespace dovetail::cli {
namespace {

std::string chain_in_words(const task& work) {
  if (work.use) return fmt::format("{} of size {}", work.use->shape->name, work.use->size);
  std::vector<std::string> steps;
  for (const command& what : work.commands) {
    std::string& step = steps.emplace_back(name_of(what.kind));
    switch (what.kind) {
      case command_kind::h2d:
      case command_kind::d2h:
      case command_kind::memset:
      case command_kind::d2d:
        step += ' ' + detail::pretty(what.bytes);
        break;
      case command_kind::kernel:
      case command_kind::cpu:
      case command_kind::host:
        step += ' ' + detail::pretty(what.time);
        break;
      case command_kind::sync:
      case command_kind::wait:
        break;
    }
    if (what.pageable) step += " pageable";
    if (what.memory_bound) step += " memory-bound";
    if (what.share != 1) step += fmt::format(" on {} of the GPU", what.share);
    if (what.waves > 1) step += fmt::format(" in {} waves", what.waves);
    if (what.sends.count > 0) step += " that sends " + detail::pretty(what.sends);
    if (what.pieces > 0) step += fmt::format(" in {} pieces", what.pieces);
  }
  return fmt::format("{}", fmt::join(steps, ", "));
}

std::string traits_in_words(const workload& all, task_id id) {
  const task& work = all.tasks[id];
  std::vector<std::string> traits;
  traits.reserve(work.after.size());
  for (const task_id earlier : work.after) traits.push_back("after " + all.tasks[earlier].name);
  for (const data_edge& edge : all.data) {
    if (edge.to == id)
      traits.push_back(fmt::format("{} from {}", detail::pretty(edge.bytes), all.tasks[edge.from].name));
  }
  for (const buffer_access& access : work.accesses) {
    const buffer& used = all.buffers[access.buffer];
    const std::string_view verb = !access.writes() ? "reads" : access.reads() ? "updates" : "writes";
    traits.push_back(fmt::format("{} {} ({})", verb, used.name, detail::pretty(used.size)));
  }
  for (const event_wait& wait : work.waits) {
    traits.push_back(fmt::format("command {} waits for command {} of {}", wait.index + 1, wait.on.index + 1,
                                 all.tasks[wait.on.task].name));
  }
  if (work.arrival > duration{}) traits.push_back("arrives at " + detail::pretty(work.arrival));
  if (work.deadline) traits.push_back("deadline " + detail::pretty(*work.deadline));
  if (work.priority != 0) traits.push_back(fmt::format("priority {}", work.priority));
  if (work.stream)
    traits.push_back(*work.stream == default_stream ? "default stream"
                                                    : fmt::format("stream {}", *work.stream));
  if (work.urgent) traits.emplace_back("urgent");
  if (work.is_graph) traits.emplace_back("one graph");
  if (work.device) traits.push_back(fmt::format("on device {}", *work.device));
  if (work.thread) traits.push_back(fmt::format("thread {}", *work.thread));
  if (!work.class_name.empty()) traits.push_back("class " + work.class_name);
  if (work.divisible) traits.emplace_back("divisible");
  if (work.mergeable) traits.emplace_back("mergeable");
  if (work.cpu_time) traits.push_back("cpu " + detail::pretty(*work.cpu_time));
  return fmt::format("{}", fmt::join(traits, ", "));
}

}  // namespace

document workload_table(const workload& work) {
  table lines({"task", "commands", ""}, 3);
  for (task_id id = 0; id < work.tasks.size(); ++id)
    lines.add({work.tasks[id].name, chain_in_words(work.tasks[id]), traits_in_words(work, id)});
  return document(lines);
}

}  // namespace dovetail::cli
