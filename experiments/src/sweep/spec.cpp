#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/experiments/generators.hpp"
#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/experiments/internal/isolation.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/experiments/sweep_spec.hpp"
#include "dovetail/model/costs.hpp"
#include "dovetail/model/internal/file_io.hpp"
#include "dovetail/model/internal/json_document.hpp"
#include "dovetail/scheduler/internal/specs.hpp"
#include "experiments/src/sweep/combinations.hpp"

namespace dovetail::experiments {
namespace {

using detail::json_node;

constexpr std::size_t most_cases = 10'000'000;

/// Gives this value's place to an error that has none, or that is about another file.
template <typename Step>
auto with_place(const json_node& node, Step step) try {
  return step();
} catch (const input_error& error) {
  node.fail(error.what());
}

variant_name variant_from(std::string_view spec) {
  variant_name name{std::string(detail::name_in_spec(spec))};
  if (spec.find(':') == std::string_view::npos) return name;
  for (const std::string_view setting : detail::split(spec.substr(spec.find(':') + 1), ',')) {
    const std::size_t equals = setting.find('=');
    name.settings.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return name;
}

/// `known` are the policies or the generators, which say how their parameters are spelt.
template <typename Known>
std::vector<std::string> specs_in(const json_node& node, std::string_view naming_key, const Known& known) {
  if (!node.is_object()) return {node.text()};
  std::vector<std::string> specs;
  for (variant_name& each : variants_in(node, naming_key)) {
    std::vector<std::string_view> keys;
    for (const auto& owner : known) {
      if (owner.name != detail::name_in_spec(each.base)) continue;
      for (const parameter& taken : owner.parameters) keys.emplace_back(taken.name);
    }
    respell(each, keys);
    specs.push_back(each.spec());
  }
  return specs;
}

/// A key such as `h2d.bandwidth` names a parameter within a part of the machine.
machine with_settings(machine base, const variant_name& name) {
  if (name.settings.empty()) return base;
  nlohmann::json changed{{"base", "base"}, {"name", name.spec()}};
  for (const auto& [key, value] : name.settings) {
    nlohmann::json* place = &changed;
    for (const std::string_view part : detail::split(key, '.')) {
      if (place->is_string())
        throw input_error(fmt::format("{} is within a key that has a value of its own", detail::quote(key)));
      place = &(*place)[std::string(part)];
    }
    *place = value;
  }
  return parse_machine({name.spec(), changed.dump()}, {{"base", to_json(base)}});
}

class sweep_reader {
public:
  sweep_reader(const std::string& path, const policy_registry& policies, const plugin_files& plugins)
      : folder_(std::filesystem::path(path).parent_path()), policies_(&policies), plugins_(&plugins) {
    spec_.files_read.push_back(path);
  }

  sweep_spec read(const json_node& root) && {
    static constexpr auto keys =
        std::to_array<std::string_view>({"format", "description", "workloads", "machines", "policies",
                                         "seeds", "timeout", "noise", "planning_time"});
    root.allow_only(keys);
    root.read("timeout", spec_.timeout, detail::parse_time);
    if (spec_.timeout == duration{}) root.at("timeout").fail("it must be above 0");
    root.read("noise", spec_.has_noise, detail::parse_flag);
    root.read("planning_time", spec_.times_planning, detail::parse_flag);
    if (const auto seeds = root.find("seeds")) read_seeds(*seeds);
    const auto machines = root.find("machines");
    const double cases = count_of_variants(root.at("workloads")) * count_of_variants(root.at("policies")) *
                         (machines ? count_of_variants(*machines) : 1) *
                         static_cast<double>(spec_.seeds.size());
    if (cases > most_cases) root.fail(fmt::format("{:.0f} cases, and the limit is {}", cases, most_cases));
    if (machines) {
      for (const json_node& each : one_or_more(*machines)) add_machines(each);
    } else {
      add_machine(root, {std::string(default_machine)});
    }
    for (const json_node& each : one_or_more(root.at("workloads"))) add_workloads(each);
    if (!machines) note_unused_machines();
    for (const json_node& each : one_or_more(root.at("policies"))) {
      for (const std::string& spec : specs_in(each, "policy", policies_->all())) add_policy(each, spec);
    }
    return std::move(spec_);
  }

private:
  [[nodiscard]] std::string beside_spec(const std::string& path) const { return (folder_ / path).string(); }

  /// The same case twice would narrow its interval for nothing. False if this is only another spelling of an
  /// earlier value, such as 2.0 of 2.
  bool claim(const json_node& node, std::string_view noun, const std::string& name,
             const std::string& meaning) {
    const auto [first, is_new] = taken_.try_emplace({noun, meaning}, name);
    if (is_new) return true;
    if (first->second == name) node.fail(fmt::format("{} {} is given twice", noun, detail::quote(name)));
    spec_.notes.push_back(fmt::format("{} {} is the same as {}, so it runs once", noun, detail::quote(name),
                                      detail::quote(first->second)));
    return false;
  }

  [[nodiscard]] std::string file_meant_by(const std::string& path) const {
    return detail::destination_of(beside_spec(path)).string();
  }

  /// `simulate` would take a workload's own machine, so the two would differ with no reason given.
  void note_unused_machines() {
    for (const swept_workload& each : spec_.workloads) {
      if (each.source.machine_json().empty()) continue;
      spec_.notes.push_back(
          fmt::format(R"({} runs on {}, not on its own machine; for that, name it in "machines" too)",
                      detail::printable(each.name.base), default_machine));
    }
  }

  void read_seeds(const json_node& node) {
    spec_.seeds.clear();
    if (!node.is_list()) {
      const auto count =
          static_cast<std::size_t>(node.as(detail::parse_integer, 1, std::int64_t{most_cases}));
      while (spec_.seeds.size() < count) spec_.seeds.push_back(spec_.seeds.size());
      return;
    }
    for (const json_node& each : one_or_more(node)) {
      spec_.seeds.push_back(
          static_cast<std::uint64_t>(each.as(detail::parse_integer, 0, std::int64_t{1} << 53)));
      const std::string seed = std::to_string(spec_.seeds.back());
      claim(each, "seed", seed, seed);
    }
  }

  void add_machines(const json_node& node) {
    if (!node.is_object()) return add_machine(node, {node.text()});
    for (variant_name& each : variants_in(node, "base")) add_machine(node, std::move(each));
  }

  void add_machine(const json_node& node, variant_name name) {
    if (std::string shipped = detail::lower(detail::trim(name.base)); shipped_machines().contains(shipped))
      name.base = std::move(shipped);
    const bool is_shipped = shipped_machines().contains(name.base);
    if (!claim(node, "machine", name.spec(),
               meaning_of({is_shipped ? name.base : file_meant_by(name.base), name.settings})))
      return;
    machine target = with_place(node, [&] {
      return with_settings(load_machine(is_shipped ? name.base : beside_spec(name.base), shipped_machines(),
                                        &spec_.files_read),
                           name);
    });
    name.digest = digest_of(to_json(target));
    spec_.machines.push_back({std::move(name), std::move(target)});
  }

  void add_workloads(const json_node& node) {
    if (!node.is_object()) {
      const std::string text = node.text();
      return text.starts_with(generator_prefix) ? add_generated(node, text.substr(generator_prefix.size()))
                                                : add_file(node, {text});
    }
    if (node.find("generate")) {
      for (const std::string& spec : specs_in(node, "generate", generators())) add_generated(node, spec);
      return;
    }
    if (!node.find("file")) node.fail(R"(a workload needs "generate" or "file")");
    static constexpr auto keys =
        std::to_array<std::string_view>({"generate", "file", "gpu_rate", "cpu_rate", "node_time"});
    node.allow_only(keys);
    for (variant_name& each : variants_in(node, "file")) {
      respell(each, keys);
      add_file(node, each);
    }
  }

  void note_typed_parameters(const variant_name& name, const std::string& spec) {
    const auto typed = detail::split(std::string_view(spec).substr(spec.find(':') + 1), ',');
    for (const auto& setting : name.settings) {
      spec_.keeps_default.try_emplace({name.base, setting.first}, true).first->second &=
          std::ranges::none_of(typed, [&](std::string_view each) {
            return detail::trim(each.substr(0, each.find('='))) == setting.first;
          });
    }
  }

  void add_generated(const json_node& node, const std::string& spec) {
    variant_name name = with_place(node, [&] {
      static_cast<void>(generate(spec, spec_.seeds.front(), spec_.machines.front().target));
      return variant_from(
          detail::settle(spec, "generator", detail::named_by(spec, "generator", generators()).parameters)
              .name);
    });
    name.base.insert(0, generator_prefix);
    note_typed_parameters(name, spec);
    name.digest = digest_of(name.spec());
    if (!claim(node, "workload", name.spec(), meaning_of(name))) return;
    spec_.workloads.push_back({name, workload_source(name.spec(), {}, spec_.notes)});
  }

  void add_file(const json_node& node, variant_name name) {
    if (!claim(node, "workload", name.spec(), meaning_of({file_meant_by(name.base), name.settings}))) return;
    with_place(node, [&] {
      given_rates rates;
      for (const auto& [key, value] : name.settings) {
        if (key == "node_time") rates.node_time = detail::parse_time(value);
        if (key == "gpu_rate") rates.gpu = detail::parse_flop_rate(value);
        if (key == "cpu_rate") rates.cpu = detail::parse_flop_rate(value);
      }
      source_text file = read_file(spec_.files_read.emplace_back(beside_spec(name.base)));
      file.origin = name.base;  // Messages go into the results, which must not depend on where the sweep ran.
      name.digest = digest_of(name.spec() + '\n' + file.text);
      spec_.workloads.push_back({name, workload_source(file, rates, spec_.notes)});
      const machine& target = spec_.machines.front().target;
      static_cast<void>(resolve(spec_.workloads.back().source.make(0, target), target));
    });
  }

  void add_policy(const json_node& node, const std::string& spec) {
    variant_name name = with_place(node, [&] {
      std::vector<parameter> parameters = detail::named_by(spec, "policy", policies_->all()).parameters;
      for (parameter& each : parameters) {
        if (each.name == "seed") each.fallback.clear();  // Each case brings its own.
      }
      return variant_from(detail::settle(spec, "policy", parameters).name);
    });
    note_typed_parameters(name, spec);
    // A plug-in may read a value as text, in which 1.1 and 1.10 differ.
    if (!claim(node, "policy", name.spec(), plugins_->contains(name.base) ? name.spec() : meaning_of(name)))
      return;
    // Only its factory knows which values are good, and that may crash as well as any of its code.
    const isolated_result trial = run_isolated(spec_.timeout, [&] { return policies_->choose(spec).name; });
    if (trial.how == isolated_result::ending::refused) node.fail(trial.text);

    std::ostringstream identity;
    identity << name.spec();
    if (const auto plugin = plugins_->find(name.base); plugin != plugins_->end())
      identity << std::ifstream(plugin->second, std::ios::binary).rdbuf();
    name.digest = digest_of(identity.view());
    spec_.policies.push_back(std::move(name));
  }

  std::filesystem::path folder_;
  const policy_registry* policies_;
  const plugin_files* plugins_;
  std::map<std::pair<std::string_view, std::string>, std::string> taken_;  // Names, by noun and meaning.
  sweep_spec spec_;
};

}  // namespace

variant_name sweep_spec::shortened(variant_name name) const {
  std::erase_if(name.settings, [&](const auto& setting) {
    const auto found = keeps_default.find({name.base, setting.first});
    return found != keeps_default.end() && found->second;
  });
  return name;
}

sweep_spec read_sweep(const std::string& path, const policy_registry& policies, const plugin_files& plugins) {
  const source_text source = read_file(path);
  const detail::json_document document(source);
  return sweep_reader(path, policies, plugins).read(document.root("sweep"));
}

}  // namespace dovetail::experiments
