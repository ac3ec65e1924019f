#include <nlohmann/json.hpp>

#include "dovetail/model/detail/json_layout.hpp"
#include "dovetail/model/detail/quantity.hpp"
#include "dovetail/model/detail/text.hpp"
#include "dovetail/model/files.hpp"
#include "files/machine_keys.hpp"

namespace dovetail {
namespace {

using detail::exact;
using detail::json_quote;
using json = nlohmann::ordered_json;

json link_json(const link_direction& link) {
  json out{{"bandwidth", exact(link.alone)}};
  if (link.duplex) out["duplex_bandwidth"] = exact(*link.duplex);
  if (link.pageable) out["pageable_bandwidth"] = exact(*link.pageable);
  out["latency"] = exact(link.latency);
  if (link.small_up_to > byte_count{}) {
    out["small_up_to"] = exact(link.small_up_to);
    out["small_latency"] = exact(link.small_latency);
  }
  if (link.staged_up_to > byte_count{}) out["staged_up_to"] = exact(link.staged_up_to);
  if (link.pageable_call > duration{}) out["pageable_call"] = exact(link.pageable_call);
  for (const auto& [width, overhead] : link.row_overheads)
    out["row_overheads"][exact(width)] = exact(overhead);
  return out;
}

json engine_json(const engine& unit) {
  json out{{"name", unit.name}};
  for (const command_kind kind : unit.runs) out["runs"].push_back(name_of(kind));
  if (unit.slots != 1) out["slots"] = unit.slots;
  if (unit.most_at_once) out["most_at_once"] = *unit.most_at_once;
  if (unit.queues != 0) out["queues"] = unit.queues;
  if (unit.takes_turns) out["takes_turns"] = true;
  if (unit.runs_waves) out["runs_waves"] = true;
  out["gap"] = exact(unit.gap);
  if (unit.wait_gap) out["wait_gap"] = exact(*unit.wait_gap);
  if (unit.switch_gap) out["switch_gap"] = exact(*unit.switch_gap);
  out["handoff"] = exact(unit.handoff);
  if (unit.stream_handoff) out["stream_handoff"] = exact(*unit.stream_handoff);
  if (unit.peer_handoff > duration{}) out["peer_handoff"] = exact(unit.peer_handoff);
  if (unit.busy_gap > duration{}) out["busy_gap"] = exact(unit.busy_gap);
  if (unit.busy_handoff > duration{}) out["busy_handoff"] = exact(unit.busy_handoff);
  out["start"] = exact(unit.start);
  return out;
}

json kernel_json(const kernel_cost& cost) {
  json out{{"gpu_fixed", exact(cost.gpu_fixed)},
           {"gpu_per_second", cost.gpu_per_second},
           {"cpu_fixed", exact(cost.cpu_fixed)},
           {"cpu_per_second", cost.cpu_per_second},
           {"all_cpu_per_second", cost.all_cpu_per_second},
           {"cpu_slowdown", cost.cpu_slowdown},
           {"all_cpu_slowdown", cost.all_cpu_slowdown},
           {"copy_slowdown", cost.copy_slowdown}};
  if (cost.ragged_slowdown != 1) out["ragged_slowdown"] = cost.ragged_slowdown;
  return out;
}

}  // namespace

std::string to_json(const machine& target) {
  detail::json_block engines("[]");
  for (const engine& unit : target.engines) engines.add(engine_json(unit).dump());
  detail::json_block kernels("{}");
  for (const auto& [name, cost] : target.kernels)
    kernels.add(json_quote(name) + ": " + kernel_json(cost).dump());
  json host;
  for (const auto& [key, member] : detail::host_keys) host[std::string(key)] = exact(target.host.*member);
  json noise;
  for (const auto& [key, member] : detail::noise_keys) noise[std::string(key)] = target.noise.*member;

  detail::json_block file("{}");
  file.add("format", R"("dovetail-machine/1")");
  file.add("name", json_quote(target.name));
  file.add("description", json_quote(target.description));
  file.add("h2d", link_json(target.h2d).dump());
  file.add("d2h", link_json(target.d2h).dump());
  file.add("device_bandwidth", json_quote(exact(target.device_bandwidth)));
  if (target.memory_bandwidth) file.add("memory_bandwidth", json_quote(exact(*target.memory_bandwidth)));
  file.add("saturating_share", json(target.saturating_share).dump());
  if (target.memory_contention) file.add("memory_contention", json(*target.memory_contention).dump());
  file.add("shortest_kernel", json_quote(exact(target.shortest_kernel)));
  file.add("multiprocessors", std::to_string(target.multiprocessors));
  file.add("memory", json_quote(target.memory ? exact(*target.memory) : "unlimited"));
  file.add("host", host.dump());
  file.add("noise", noise.dump());
  file.add("engines", engines.text());
  file.add("kernels", kernels.text());
  return file.document();
}

}  // namespace dovetail
