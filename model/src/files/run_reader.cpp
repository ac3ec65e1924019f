#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/task_entry.hpp"

namespace dovetail {
namespace detail {
namespace {

constexpr std::int64_t max_count = std::numeric_limits<std::uint32_t>::max();
constexpr std::int64_t max_exact = std::int64_t{1} << 53;

duration read_time(const json_node& node) { return from_us(node.number(0, 2 * to_us(max_time))); }

/// Numbers names in the order of their first mention.
struct name_table {
  std::vector<std::string> names;
  std::unordered_map<std::string, std::size_t> numbers;

  std::size_t number_of(const std::string& name) {
    const auto [entry, is_new] = numbers.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    return entry->second;
  }

  void add_all(const std::optional<json_node>& list) {
    if (!list) return;
    for (const json_node& name : list->elements()) number_of(name.text());
  }
};

/// Needs only the keys that docs/formats.md marks as required, so that other tools can write runs.
class timeline_reader {
public:
  timeline read(const json_node& node, duration makespan) {
    tasks_.add_all(node.find("tasks"));
    engines_.add_all(node.find("engines"));
    buffers_.add_all(node.find("buffers"));
    const std::vector<json_node> commands = node.at("commands").elements();
    timeline result{.makespan = makespan};
    result.entries.reserve(commands.size());
    for (const json_node& each : commands) {
      if (const auto after = each.find("after")) {
        for (const json_node& from : after->elements()) {
          const auto position = from.as(parse_integer, 0, std::ssize(commands) - 1);
          result.dependencies.push_back({static_cast<std::size_t>(position), result.entries.size()});
        }
      }
      const task_id owner = result.entries.emplace_back(read_entry(each)).ref.task;
      if (const auto copied = each.find("buffer")) {
        result.copied.resize(tasks_.names.size(), no_buffer);
        result.copied[owner] = buffer_in(*copied);
      }
    }
    if (engines_.names.size() > std::numeric_limits<engine_id>::max())
      node.fail("there are too many engines");
    if (const auto sources = node.find("sources")) read_sources(*sources, result);
    if (const auto names = node.find("rejected")) {
      for (const json_node& name : names->elements())
        result.rejected.push_back(tasks_.number_of(name.text()));
      std::ranges::sort(result.rejected);
    }
    if (const auto stays = node.find("residency")) {
      for (const json_node& each : stays->elements()) result.residency.push_back(read_stay(each));
    }
    result.buffers = std::move(buffers_.names);
    if (!result.buffers.empty()) result.copied.resize(tasks_.names.size(), no_buffer);
    result.tasks = std::move(tasks_.names);
    result.engines = std::move(engines_.names);
    return result;
  }

private:
  buffer_id buffer_in(const json_node& name) {
    return static_cast<buffer_id>(buffers_.number_of(name.text()));
  }

  buffer_stay read_stay(const json_node& node) {
    buffer_stay stay{.buffer = buffer_in(node.at("buffer")),
                     .from = read_time(node.at("from_us")),
                     .to = read_time(node.at("to_us"))};
    if (stay.to < stay.from) node.at("to_us").fail("the stay ends before it begins");
    node.read("bytes", stay.bytes, parse_size);
    node.read("device", stay.device, parse_device);
    node.read("evicted", stay.is_evicted, parse_flag);
    if (const auto taker = node.find("evicted_for")) stay.evicted_for = buffer_in(*taker);
    return stay;
  }

  void read_sources(const json_node& node, timeline& result) {
    for (const auto& [piece, names] : node.members()) {
      for (const json_node& name : names.elements())
        result.sources[tasks_.number_of(std::string(piece))].push_back(name.text());
    }
  }

  timeline_entry read_entry(const json_node& node) {
    static constexpr auto keys = std::to_array<std::string_view>(
        {"task", "index", "kind", "stream", "engine", "bytes", "issued_us", "start_us", "end_us", "after",
         "buffer", "urgent_stream", "issuing_thread", "device", "from_device"});
    node.refuse_slips(keys);
    const bool is_peer_copy = lower(trim(node.at("kind").text())) == "peer";
    const auto parse_kind = [&](std::string_view text) {
      return choose_key("kind", is_peer_copy ? "h2d" : text, command_kind_names);
    };
    timeline_entry entry{.ref = {.task = tasks_.number_of(node.at("task").text())},
                         .kind = static_cast<command_kind>(node.at("kind").as(parse_kind)),
                         .engine = static_cast<engine_id>(engines_.number_of(node.at("engine").text())),
                         .start = read_time(node.at("start_us")),
                         .end = read_time(node.at("end_us"))};
    if (entry.end < entry.start) node.at("end_us").fail("the command ends before it starts");
    entry.ref.index = commands_seen_[entry.ref.task]++;
    node.read("index", entry.ref.index, parse_integer, 0, max_count);
    if (!refs_.insert(entry.ref).second) node.fail("this task and index are given twice");
    node.read("stream", entry.stream, [](std::string_view text) {
      return lower(trim(text)) == "default" ? default_stream
                                            : parse_integer(text, 0, std::numeric_limits<stream_id>::max());
    });
    if (const auto urgent = node.find("urgent_stream"); urgent && urgent->as(parse_flag)) {
      if (entry.stream < 0 || entry.stream > max_stream)
        urgent->fail("no stream of this number can be urgent");
      entry.stream = urgent_stream(entry.stream);
    }
    if (const auto thread = node.find("issuing_thread"))
      entry.thread = static_cast<thread_id>(thread->as(parse_integer, 0, max_thread));
    node.read("device", entry.device, parse_device);
    if (is_peer_copy) entry.peer = node.at("from_device").as(parse_device);
    node.read("bytes", entry.bytes, parse_size);
    const auto issued = node.find("issued_us");
    entry.issued = issued ? read_time(*issued) : entry.start;
    return entry;
  }

  name_table tasks_;
  name_table engines_;
  name_table buffers_;
  std::unordered_map<task_id, std::uint32_t> commands_seen_;
  std::set<command_ref> refs_;
};

gpu_record read_gpu(const json_node& root, const json_node& prediction) {
  gpu_record gpu{.predicted = timeline_reader().read(prediction, read_time(prediction.at("makespan_us"))),
                 .predicted_unrefreshed = read_time(prediction.at("unrefreshed_makespan_us"))};
  root.read("device", gpu.device, as_text);
  root.read("driver", gpu.driver, as_text);
  root.read("verified", gpu.verified, parse_flag);
  root.read("discarded_repeats", gpu.discarded, parse_integer, 0, max_count);
  root.read("drift_percent", gpu.drift_percent, parse_number, 0.0, 1e9);
  for (const json_node& each : root.at("repeats_us").elements()) gpu.repeats.push_back(read_time(each));
  if (gpu.repeats.empty()) root.at("repeats_us").fail("there are no repeats");
  return gpu;
}

}  // namespace
}  // namespace detail

run_record parse_run(const source_text& source) {
  const detail::json_document document(source);
  const detail::json_node root = document.root("run");
  static constexpr auto keys = std::to_array<std::string_view>({"format",        "source",
                                                                "version",       "policy",
                                                                "replay",        "seed",
                                                                "makespan_us",   "engines",
                                                                "tasks",         "sources",
                                                                "commands",      "device",
                                                                "driver",        "verified",
                                                                "repeats_us",    "discarded_repeats",
                                                                "drift_percent", "traced_makespan_us",
                                                                "prediction",    "machine",
                                                                "emulated",      "workload",
                                                                "buffers",       "residency",
                                                                "rejected"});
  root.refuse_slips(keys);
  if (!root.find("commands"))
    root.fail("this is not a saved run; `simulate -o FILE` and `run -o FILE` write one");

  run_record run{.source = detail::lower(detail::trim(root.at("source").text())),
                 .makespan = detail::read_time(root.at("makespan_us"))};
  root.read("version", run.version, detail::as_text);
  root.read("policy", run.policy, detail::as_text);
  root.read("replay", run.replay, detail::parse_flag);
  root.read("seed", run.seed, detail::parse_integer, 0, detail::max_exact);
  if (const auto node = root.find("workload")) run.workload_json = node->dump();
  if (const auto node = root.find("machine")) run.machine_json = node->dump();
  if (const auto node = root.find("emulated")) run.emulated_json = node->dump();
  const auto traced = root.find("traced_makespan_us");
  run.commands = detail::timeline_reader().read(root, traced ? detail::read_time(*traced) : run.makespan);
  if (const auto prediction = root.find("prediction")) run.gpu = detail::read_gpu(root, *prediction);
  return run;
}

}  // namespace dovetail
