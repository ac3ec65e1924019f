#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "dovetail/model/detail/json_document.hpp"
#include "dovetail/model/detail/keys.hpp"
#include "dovetail/model/detail/text.hpp"
#include "files/machine_keys.hpp"

namespace dovetail {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_bases = 16;
constexpr double max_slowdown = 8;
constexpr std::int64_t max_threads = 4'096;
constexpr std::int64_t max_queues = 64;
constexpr double max_copy_draw = 0.25;

/// Fixed costs are added up for every command, so they have a tighter limit than other times.
duration parse_cost(std::string_view text) {
  const duration time = parse_time(text);
  if (time > std::chrono::minutes{1})
    throw value_error(fmt::format("{} is longer than a minute", quote(text)));
  return time;
}

std::map<byte_count, byte_count> read_row_overheads(const json_node& node) {
  std::map<byte_count, byte_count> curve;
  for (const auto& point : node.members()) {
    const byte_count overhead = point.second.as(parse_size);
    if (overhead > mebibytes(1)) point.second.fail("it is above 1 MiB");
    const byte_count row = point.second.located([&] { return parse_size(point.first); });
    if (!curve.emplace(row, overhead).second) point.second.fail("this size is given twice; keep one");
  }
  return curve;
}

void read_link(const json_node& node, link_direction& link) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"bandwidth", "duplex_bandwidth", "pageable_bandwidth", "latency", "row_overheads", "small_up_to",
       "small_latency", "staged_up_to", "pageable_call"});
  node.allow_only(keys);
  const bandwidth inherited = link.alone;
  node.read("bandwidth", link.alone, parse_bandwidth);
  if (link.duplex) {  // An inherited loss keeps its proportion.
    const double kept = link.duplex->bytes_per_second / inherited.bytes_per_second;
    link.duplex = {std::max(1.0, std::round(kept * link.alone.bytes_per_second))};
  }
  node.read("duplex_bandwidth", link.duplex, parse_bandwidth);
  node.read("pageable_bandwidth", link.pageable, parse_bandwidth);
  node.read("latency", link.latency, parse_cost);
  node.read("small_up_to", link.small_up_to, parse_size);
  node.read("small_latency", link.small_latency, parse_cost);
  node.read("staged_up_to", link.staged_up_to, parse_size);
  node.read("pageable_call", link.pageable_call, parse_cost);
  if (const auto curve = node.find("row_overheads")) link.row_overheads = read_row_overheads(*curve);
  if (node.find("duplex_bandwidth") && link.alone > bandwidth{} && link.duplex > link.alone) {
    node.at("duplex_bandwidth").fail(fmt::format("it is above the bandwidth alone, {}", pretty(link.alone)));
  }
}

template <typename Fields, typename Owner, typename... Parser>
void read_fields(const json_node& node, const Fields& fields, Owner& owner, Parser... parser) {
  std::vector<std::string_view> keys;
  keys.reserve(fields.size());
  for (const auto& [key, member] : fields) keys.push_back(key);
  node.allow_only(keys);
  for (const auto& [key, member] : fields) node.read(key, owner.*member, parser...);
}

engine read_engine(const json_node& node) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"name", "runs", "slots", "most_at_once", "queues", "takes_turns", "runs_waves", "gap", "wait_gap",
       "switch_gap", "handoff", "stream_handoff", "peer_handoff", "busy_gap", "busy_handoff", "start"});
  static constexpr std::span<const std::string_view> kinds = std::span(command_kind_names).first(6);
  node.allow_only(keys);
  engine result{.name = node.at("name").text()};
  const json_node runs = node.at("runs");
  for (const json_node& kind : runs.is_list() ? runs.elements() : std::vector{runs}) {
    const auto parse_kind = [](std::string_view text) { return choose_key("kind of command", text, kinds); };
    result.runs.push_back(static_cast<command_kind>(kind.as(parse_kind)));
  }
  node.read("slots", result.slots, parse_integer, 1, max_threads);
  node.read("most_at_once", result.most_at_once, parse_integer, 1, 1'000'000);
  node.read("queues", result.queues, parse_integer, 0, max_queues);
  node.read("takes_turns", result.takes_turns, parse_flag);
  node.read("runs_waves", result.runs_waves, parse_flag);
  node.read("gap", result.gap, parse_cost);
  node.read("wait_gap", result.wait_gap, parse_cost);
  node.read("switch_gap", result.switch_gap, parse_cost);
  node.read("handoff", result.handoff, parse_cost);
  node.read("stream_handoff", result.stream_handoff, parse_cost);
  node.read("peer_handoff", result.peer_handoff, parse_cost);
  node.read("busy_gap", result.busy_gap, parse_cost);
  node.read("busy_handoff", result.busy_handoff, parse_cost);
  node.read("start", result.start, parse_cost);

  const bool is_cpu = std::ranges::count(result.runs, command_kind::cpu) != 0;
  if (result.runs.empty()) node.at("runs").fail("an engine must run something");
  if (is_cpu && result.runs.size() > 1) node.at("runs").fail("the engine that runs cpu can run nothing else");
  if (!is_cpu && result.slots > 1) node.at("slots").fail("only the cpu engine has more than one slot");
  if (result.takes_turns && result.queues == 0)
    node.at("takes_turns").fail(R"(it needs a number of "queues")");
  if (result.runs_waves &&
      std::ranges::any_of(result.runs, [](auto kind) { return is_copy(kind) || !runs_on_gpu(kind); }))
    node.at("runs_waves").fail("only an engine that runs neither copies nor cpu commands has blocks");
  return result;
}

std::vector<engine> read_engines(const json_node& node) {
  std::vector<engine> engines;
  for (const json_node& element : node.elements()) {
    if (engines.size() == command_kind_names.size())
      node.fail("there are more engines than kinds of command");
    engine next = read_engine(element);
    if (next.name == "host" || std::ranges::count(engines, next.name, &engine::name) != 0) {
      element.at("name").fail(fmt::format("the name {} is taken", quote(next.name)));
    }
    engines.push_back(std::move(next));
  }
  for (std::size_t number = 0; number < command_kind_names.size(); ++number) {
    const auto kind = static_cast<command_kind>(number);
    std::ptrdiff_t count = 0;
    for (const engine& each : engines) count += std::ranges::count(each.runs, kind);
    if (count != 1 && !runs_on_host(kind)) {
      node.fail(fmt::format("exactly one engine must run {}, but {} do", name_of(kind), count));
    }
  }
  return engines;
}

kernel_cost read_kernel(const json_node& node, kernel_cost cost) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"gpu_fixed", "gpu_per_second", "cpu_fixed", "cpu_per_second", "all_cpu_per_second", "cpu_slowdown",
       "all_cpu_slowdown", "copy_slowdown", "ragged_slowdown"});
  node.allow_only(keys);
  node.read("gpu_fixed", cost.gpu_fixed, parse_cost);
  node.read("cpu_fixed", cost.cpu_fixed, parse_cost);
  node.read("cpu_slowdown", cost.cpu_slowdown, parse_number, 1.0, max_slowdown);
  node.read("all_cpu_slowdown", cost.all_cpu_slowdown, parse_number, 1.0, max_slowdown);
  node.read("copy_slowdown", cost.copy_slowdown, parse_number, 1.0, max_slowdown);
  node.read("ragged_slowdown", cost.ragged_slowdown, parse_number, 1.0, max_slowdown);
  const auto read_rate = [&](std::string_view key, double& rate) {
    if (rate == 0 || node.find(key)) rate = node.at(key).number(1, 1e18);
  };
  read_rate("gpu_per_second", cost.gpu_per_second);
  read_rate("cpu_per_second", cost.cpu_per_second);
  read_rate("all_cpu_per_second", cost.all_cpu_per_second);
  return cost;
}

void check_complete(const json_node& root, const machine& result) {
  const auto require = [&](bool given, std::string_view what) {
    if (!given)
      root.fail(fmt::format(R"({} is missing; give it, or start from a "base" such as "ideal")", what));
  };
  require(result.h2d.alone > bandwidth{}, "h2d.bandwidth");
  require(result.d2h.alone > bandwidth{}, "d2h.bandwidth");
  require(result.device_bandwidth > bandwidth{}, "device_bandwidth");
  require(!result.engines.empty(), "engines");
  if (result.multiprocessors == 0 && std::ranges::any_of(result.engines, &engine::runs_waves))
    root.fail(R"(an engine with "runs_waves" needs the number of "multiprocessors")");
}

source_text find_machine(const std::string& name, const fs::path& folder, const machine_catalog& known) {
  if (const auto found = known.find(name); found != known.end()) return {name, found->second};
  const fs::path path = folder / name;
  std::error_code ignored;
  if (known.empty() || fs::exists(path, ignored) || name.find_first_of("./") != std::string::npos)
    return read_file(path.string());
  std::vector<std::string_view> names;
  for (const auto& [each, unused] : known) names.emplace_back(each);
  if (const auto meant = key_among(name, names)) return find_machine(std::string(*meant), folder, known);
  throw value_error(unknown("machine", name, names) + ", or a machine file");
}

/// `chain` holds the origins of the machines that start from this one, and gets those that this one starts
/// from.
machine read_machine(const source_text& source, const machine_catalog& known,
                     std::vector<std::string>& chain) {
  chain.push_back(source.origin);
  static constexpr auto keys = std::to_array<std::string_view>(
      {"format", "name", "description", "base", "h2d", "d2h", "device_bandwidth", "memory_bandwidth",
       "saturating_share", "memory_contention", "shortest_kernel", "multiprocessors", "noise", "memory",
       "engines", "host", "kernels", "written_by"});
  const json_document document(source);
  const json_node root = document.root("machine");
  root.allow_only(keys);

  machine result;
  if (const auto base = root.find("base")) {
    if (chain.size() > max_bases) base->fail("the bases form a cycle, or a chain of more than 16");
    source_text text;
    try {
      text = find_machine(base->text(), fs::path(source.origin).parent_path(), known);
    } catch (const input_error& error) {
      base->fail(error.what());
    }
    result = read_machine(text, known, chain);
  }
  result.name.clear();
  result.description.clear();
  root.read("name", result.name, as_text);
  if (trim(result.name).empty()) result.name = fs::path(source.origin).stem().string();
  root.read("description", result.description, as_text);
  root.read("device_bandwidth", result.device_bandwidth, parse_bandwidth);
  root.read("memory_bandwidth", result.memory_bandwidth, parse_bandwidth);
  root.read("saturating_share", result.saturating_share, parse_number, 1e-6, 1.0);
  root.read("memory_contention", result.memory_contention, [](std::string_view text) {
    if (lower(trim(text)) == "none" || text == "false") return std::optional<double>();
    return std::optional(parse_number(text, 0.0, max_copy_draw));
  });
  root.read("shortest_kernel", result.shortest_kernel, parse_cost);
  root.read("multiprocessors", result.multiprocessors, parse_integer, 0, 100'000);
  root.read("memory", result.memory, [](std::string_view text) {
    return lower(trim(text)) == "unlimited" ? std::nullopt : std::optional(parse_size(text));
  });
  if (const auto node = root.find("h2d")) read_link(*node, result.h2d);
  if (const auto node = root.find("d2h")) read_link(*node, result.d2h);
  if (const auto node = root.find("host")) read_fields(*node, host_keys, result.host, parse_cost);
  if (const auto node = root.find("noise"))
    read_fields(*node, noise_keys, result.noise, parse_number, 0.0, 0.5);
  if (const auto node = root.find("engines")) result.engines = read_engines(*node);
  if (const auto node = root.find("kernels")) {
    for (const auto& [name, value] : node->members()) {
      kernel_cost& cost = result.kernels[lower(trim(name))];
      cost = read_kernel(value, cost);
    }
  }
  check_complete(root, result);
  return result;
}

}  // namespace
}  // namespace detail

machine parse_machine(const source_text& source, const machine_catalog& known) {
  std::vector<std::string> chain;
  return detail::read_machine(source, known, chain);
}

machine load_machine(const std::string& name_or_path, const machine_catalog& known,
                     std::vector<std::string>* files_read) {
  std::vector<std::string> chain;
  machine result = detail::read_machine(detail::find_machine(name_or_path, {}, known), known, chain);
  std::erase_if(chain, [&](const std::string& origin) { return known.contains(origin); });
  if (files_read != nullptr) files_read->insert(files_read->end(), chain.begin(), chain.end());
  return result;
}

}  // namespace dovetail
