#include <algorithm>
#include <cmath>
#include <filesystem>
#include <ranges>

#include <fmt/format.h>

#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/routes.hpp"
#include "dovetail/model/internal/text.hpp"
#include "files/machine_parameters.hpp"

namespace dovetail {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_bases = 16;

/// Fixed costs are added up for every command, so they have a tighter limit than other times.
duration parse_cost(std::string_view text) {
  const duration time = parse_time(text);
  if (time > std::chrono::minutes{1})
    throw value_error(fmt::format("{} is longer than a minute", quote(text)));
  return time;
}

void check_engine(const json_node& node, const engine& unit) {
  const bool is_cpu = std::ranges::count(unit.runs, command_kind::cpu) != 0;
  if (unit.runs.empty()) node.at("runs").fail("an engine must run something");
  if (is_cpu && unit.runs.size() > 1) node.at("runs").fail("the engine that runs cpu can run nothing else");
  if (!is_cpu && unit.slots > 1) node.at("slots").fail("only the cpu engine has more than one slot");
  if (unit.takes_turns && unit.queues == 0) node.at("takes_turns").fail(R"(it needs a number of "queues")");
  if (!unit.queue_order.empty() &&
      !(unit.takes_turns && std::ranges::is_permutation(unit.queue_order, std::views::iota(0U, unit.queues))))
    node.at("queue_order")
        .fail(R"(it needs "takes_turns", and must name each stream below the number of "queues" once)");
  if (unit.runs_waves &&
      std::ranges::any_of(unit.runs, [](auto kind) { return is_copy(kind) || !runs_on_gpu(kind); }))
    node.at("runs_waves").fail("only an engine that runs neither copies nor cpu commands has blocks");
}

void check_one_engine_per_kind(const json_node& node, std::span<const engine> engines) {
  for (std::size_t number = 0; number < command_kind_names.size(); ++number) {
    const auto kind = static_cast<command_kind>(number);
    std::ptrdiff_t count = 0;
    for (const engine& each : engines) count += std::ranges::count(each.runs, kind);
    if (count != 1 && !runs_on_host(kind) && kind != command_kind::wait) {
      node.fail(fmt::format("exactly one engine must run {}, but {} do", name_of(kind), count));
    }
  }
}

void check_devices_of(const json_node& node, const shared_link& link, std::size_t devices) {
  for (const std::uint32_t id : link.devices) {
    if (id >= devices) {
      node.fail(fmt::format("link {} names device {}, but the machine has {}", quote(link.name), id,
                            devices == 1 ? R"(only device 0; "devices" gives it more)"
                                         : fmt::format("the devices 0 to {}", devices - 1)));
    }
    if (std::ranges::count(link.devices, id) > 1)
      node.fail(fmt::format("link {} names device {} twice", quote(link.name), id));
  }
}

/// Reads the keys that `node` has over what `part` holds. It may also have `keys`, which are not read.
template <typename Part>
void read_parameters(const json_node& node, Part& part, std::vector<std::string_view> keys = {});

/// Reads one parameter, by its type.
struct parameter_reader {
  json_node node;
  parameter_rules rules;

  void read(double& number) const { number = node.number(rules.least, rules.most); }
  void read(bool& truth) const { truth = node.as(parse_flag); }
  void read(std::string& text) const { text = node.text(); }
  void read(duration& time) const { time = node.as(parse_cost); }
  void read(byte_count& size) const { size = node.as(parse_size); }
  void read(bandwidth& rate) const { rate = node.as(parse_bandwidth); }
  void read(host_costs& host) const { read_parameters(node, host); }
  void read(noise_levels& noise) const { read_parameters(node, noise); }

  void read(std::uint32_t& count) const {
    count = static_cast<std::uint32_t>(
        node.as(parse_integer, std::llround(rules.least), std::llround(rules.most)));
  }

  /// A limit is unset by "unlimited", and a fraction by "none".
  template <typename Value>
  void read(std::optional<Value>& value) const {
    const std::string word = lower(trim(node.text()));
    value.reset();
    if (std::is_same_v<Value, byte_count> && word == "unlimited") return;
    if (std::is_same_v<Value, double> && (word == "none" || word == "false")) return;
    read(value.emplace());
  }

  void read(std::vector<std::uint32_t>& counts) const {
    for (const json_node& each : node.elements()) parameter_reader{each, rules}.read(counts.emplace_back());
  }

  void read(std::vector<command_kind>& runs) const {
    static constexpr std::span<const std::string_view> kinds = std::span(command_kind_names).first(6);
    const auto parse_kind = [](std::string_view text) { return choose_key("kind of command", text, kinds); };
    for (const json_node& kind : node.is_list() ? node.elements() : std::vector{node})
      runs.push_back(static_cast<command_kind>(kind.as(parse_kind)));
  }

  void read(std::map<byte_count, byte_count>& row_overheads) const {
    row_overheads.clear();
    for (const auto& point : node.members()) {
      const byte_count overhead = point.second.as(parse_size);
      if (overhead > mebibytes(1)) point.second.fail("it is above 1 MiB");
      const byte_count row = point.second.located([&] { return parse_size(point.first); });
      if (!row_overheads.emplace(row, overhead).second)
        point.second.fail("this size is given twice; keep one");
    }
  }

  void read(link_direction& link) const {
    const bandwidth inherited = link.alone;
    read_parameters(node, link);
    const auto duplex = node.find("duplex_bandwidth");
    if (duplex && link.alone > bandwidth{} && link.duplex > link.alone)
      duplex->fail(fmt::format("it is above the bandwidth alone, {}", pretty(link.alone)));
    if (!duplex && link.duplex) {  // An inherited duplex rate keeps its proportion to the bandwidth.
      const double proportion = link.duplex->bytes_per_second / inherited.bytes_per_second;
      link.duplex = {std::max(1.0, std::round(proportion * link.alone.bytes_per_second))};
    }
    // The host sets the pageable rate, unless the new link is slower still.
    if (!node.find("pageable_bandwidth") && link.alone < inherited && link.pageable > link.alone)
      link.pageable = link.alone;
  }

  void read(std::vector<engine>& engines) const {
    engines.clear();
    for (const json_node& element : node.elements()) {
      if (engines.size() == command_kind_names.size())
        node.fail("there are more engines than kinds of command");
      engine next;
      read_parameters(element, next);
      check_engine(element, next);
      if (next.name == "host" || std::ranges::count(engines, next.name, &engine::name) != 0)
        element.at("name").fail(fmt::format("the name {} is taken", quote(next.name)));
      engines.push_back(std::move(next));
    }
    check_one_engine_per_kind(node, engines);
  }

  /// A count of equal devices, or a list of how each differs.
  void read(std::vector<device_variant>& devices) const {
    if (!node.is_list()) {
      devices.resize(static_cast<std::size_t>(node.as(parse_integer, 1, std::int64_t{max_devices})),
                     devices.empty() ? device_variant{} : devices.back());
    } else {
      devices.clear();
      for (const json_node& each : node.elements()) read_device(each, devices.emplace_back());
      if (devices.empty() || devices.size() > max_devices)
        node.fail(fmt::format("a machine has from 1 to {} devices, not {}", max_devices, devices.size()));
    }
    if (devices == std::vector<device_variant>(1)) devices.clear();
  }

  /// "bandwidth" stands for both directions.
  static void read_with_rates(const json_node& from, auto& part) {
    if (const auto both_ways = from.find("bandwidth")) part.h2d = part.d2h = both_ways->as(parse_bandwidth);
    read_parameters(from, part, {"bandwidth"});
  }

  static void read_device(const json_node& from, device_variant& own) {
    if (!from.is_object())
      from.fail(R"(expected how a device differs from the others, such as {} or {"speed": 0.5})");
    read_with_rates(from, own);
    if (from.find("memory") && !own.memory)
      from.at("memory").fail("give a size, or leave it out for the machine's own \"memory\"");
  }

  void read(std::vector<shared_link>& links) const {
    links.clear();
    for (const json_node& each : node.elements()) {
      if (links.size() == max_shared_links)
        node.fail(fmt::format("more than {} links, which is the limit", max_shared_links));
      shared_link next{.name = fmt::format("link {}", links.size() + 1)};
      read_with_rates(each, next);
      if (!next.h2d && !next.d2h && !next.both)
        each.fail(fmt::format(R"(link {} has no rate; give it "bandwidth", "h2d", "d2h" or "both")",
                              quote(next.name)));
      if (next.devices.empty() && each.find("devices"))
        each.at("devices").fail("a link needs a device; leave the list out for all of them");
      if (std::ranges::count(links, next.name, &shared_link::name) != 0)
        each.fail(fmt::format("the name {} is taken", quote(next.name)));
      links.push_back(std::move(next));
    }
  }

  void read(std::optional<peer_link>& peer) const {
    if (node.is_object()) return read_parameters(node, peer ? *peer : peer.emplace());
    if (lower(trim(node.text())) != "none" && lower(trim(node.text())) != "false")
      node.fail(R"(expected {"bandwidth": "50 GB/s"} or the like, or "none")");
    peer.reset();
  }

  void read(decltype(machine::kernels)& kernels) const {
    for (const auto& [name, cost] : node.members()) read_parameters(cost, kernels[lower(trim(name))]);
  }
};

template <typename Part>
void read_parameters(const json_node& node, Part& part, std::vector<std::string_view> keys) {
  for_each_parameter(part, [&](std::string_view key, auto& /*member*/, parameter_rules /*rules*/ = {}) {
    keys.push_back(key);
  });
  node.allow_only(keys);
  for_each_parameter(part, [&](std::string_view key, auto& member, parameter_rules rules = {}) {
    if (rules.is_required || node.find(key)) parameter_reader{node.at(key), rules}.read(member);
  });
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
  if (result.is_one_card &&
      std::ranges::any_of(result.devices, [](const device_variant& each) { return each.h2d || each.d2h; }))
    root.find("one_card")
        .value_or(root)
        .fail("the parts of one card share its link, so they cannot have rates of their own");
  const auto own_links = root.find("links");
  for (std::size_t at = 0; own_links && at < result.links.size(); ++at)
    check_devices_of(own_links->elements()[at], result.links[at], result.device_count());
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

/// Appends the origins of this machine and of its bases to `chain`, whose length also stops a cycle.
machine read_machine(const source_text& source, const machine_catalog& known,
                     std::vector<std::string>& chain) {
  chain.push_back(source.origin);
  const json_document document(source);
  const json_node root = document.root("machine");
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
  read_parameters(root, result, {"format", "base", "written_by"});
  if (!root.find("links")) result = with_devices(result, result.device_count());  // The base's may name more.
  if (trim(result.name).empty()) result.name = fs::path(source.origin).stem().string();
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
