#include <algorithm>
#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/files.hpp"
#include "dovetail/model/internal/json_output.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "files/task_entry.hpp"

namespace dovetail {
namespace {

using detail::exact;
using json = nlohmann::ordered_json;

std::string id_of(command_ref ref) { return fmt::format("{}.{}", ref.task, ref.index); }

json command_json(const command& what) {
  json out;
  const std::string key(name_of(what.kind));
  if (what.kind == command_kind::wait) {
    out["after"] = json::array();
  } else if (what.kind == command_kind::sync) {
    out[key] = what.whole_device ? "device" : "stream";
  } else {
    out[key] = moves_bytes(what.kind) && what.bytes.count > 0 ? exact(what.bytes) : exact(what.time);
  }
  if (what.kind == command_kind::kernel && what.bytes.count > 0) out["traffic"] = exact(what.bytes);
  if (what.call != duration{}) out["call"] = exact(what.call);
  if (what.pageable) out["pageable"] = true;
  if (what.share != 1) out["share"] = what.share;
  if (what.memory_bound) out["bound"] = "memory";
  if (what.waves > 1) out["waves"] = what.waves;
  if (what.pieces > 0) out["pieces"] = what.pieces;
  if (what.sends.count > 0) out["sends"] = exact(what.sends);
  if (what.sends.count > 0 && what.peer) out["to"] = *what.peer;
  if (what.is_collective) out["collective"] = true;
  return out;
}

json chain_json(const task& work, task_id id, std::span<const command_ref> awaited) {
  json chain = json::array();
  for (std::uint32_t index = 0; index < work.commands.size(); ++index) {
    chain.push_back(command_json(work.commands[index]));
    if (std::ranges::binary_search(awaited, command_ref{id, index})) chain.back()["id"] = id_of({id, index});
  }
  for (const event_wait& wait : work.waits) chain[wait.index]["after"].push_back(id_of(wait.on));
  return chain;
}

json task_json(const workload& all, task_id id, std::span<const command_ref> awaited) {
  const task& work = all.tasks[id];
  json out{{"name", work.name}};
  if (work.use) {
    out["use"] = work.use->shape->name;
    out["size"] = work.use->count;
  } else {
    out["commands"] = chain_json(work, id, awaited);
    if (work.cpu_time) out["cpu"] = exact(*work.cpu_time);
  }
  for (const task_id earlier : work.after) out["after"].push_back(all.tasks[earlier].name);
  for (const buffer_access& access : work.accesses)
    out[std::string(detail::access_keys.at(static_cast<std::size_t>(access.mode)))].push_back(
        all.buffers.at(access.buffer).name);
  if (work.arrival != duration{}) out["arrival"] = exact(work.arrival);
  if (work.deadline) out["deadline"] = exact(*work.deadline);
  if (work.priority != 0) out["priority"] = work.priority;
  if (work.stream) out["stream"] = *work.stream == default_stream ? json("default") : json(*work.stream);
  if (work.memory) out["memory"] = exact(*work.memory);
  if (work.divisible != work.use.has_value()) out["divisible"] = work.divisible;
  if (work.mergeable) out["mergeable"] = true;
  if (!work.class_name.empty()) out["class"] = work.class_name;
  if (work.urgent) out["urgent"] = true;
  if (work.is_graph) out["graph"] = true;
  if (work.thread) out["thread"] = *work.thread;
  if (work.device) out["device"] = *work.device;
  return out;
}

void add_buffers(detail::json_writer& file, const std::vector<buffer>& buffers) {
  file.begin_list("buffers");
  for (const buffer& each : buffers) {
    json out{{"name", each.name}, {"size", exact(each.size)}};
    if (each.starts_on_device) out["at"] = "device";
    if (each.device != 0) out["device"] = each.device;
    if (each.is_scratch) out["scratch"] = true;
    if (each.pageable) out["pageable"] = true;
    file.add_row(detail::dump_json(out));
  }
  file.end();
}

void write_workload(const workload& work, const detail::text_sink& sink) {
  std::vector<command_ref> awaited;
  for (const task& each : work.tasks)
    std::ranges::transform(each.waits, std::back_inserter(awaited), &event_wait::on);
  std::ranges::sort(awaited);
  std::vector<data_edge> data = work.data;
  std::ranges::sort(data, {}, [](const data_edge& edge) { return std::pair(edge.to, edge.from); });
  detail::json_writer file(sink);
  file.add("format", "dovetail-workload/1");
  if (!work.machine_json.empty()) file.add_text("machine", work.machine_json);
  if (!work.buffers.empty()) add_buffers(file, work.buffers);
  file.begin_list("tasks");
  auto edge = data.begin();
  for (task_id id = 0; id < work.tasks.size(); ++id) {
    json entry = task_json(work, id, awaited);
    while (edge != data.end() && edge->to == id) {
      const task_id from = edge->from;
      byte_count bytes;
      for (; edge != data.end() && edge->to == id && edge->from == from; ++edge) bytes += edge->bytes;
      entry["data"][work.tasks[from].name] = exact(bytes);
    }
    file.add_row(detail::dump_json(entry));
  }
  sink(std::move(file).finish());
}

}  // namespace

detail::streamed_text detail::streamed_json(const workload& work) {
  return [&work](const text_sink& sink) { write_workload(work, sink); };
}

std::string to_json(const workload& work) { return detail::joined(detail::streamed_json(work)); }

}  // namespace dovetail
