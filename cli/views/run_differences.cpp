#include "cli/views/run_differences.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "dovetail/model/internal/text.hpp"

namespace dovetail::cli {
namespace {

/// A saved run may hold anything here, or nothing.
nlohmann::json members_of(const std::string& text) {
  nlohmann::json parsed = nlohmann::json::parse(text, nullptr, false);
  return parsed.is_object() ? parsed : nlohmann::json::object();
}

/// The first few keys whose values differ, such as "h2d.bandwidth, memory".
std::string differing_keys(const nlohmann::json& a, const nlohmann::json& b) {
  constexpr std::size_t most_listed = 4;
  std::vector<std::string> keys;
  for (const nlohmann::json& change : nlohmann::json::diff(a, b)) {
    std::string key = change["path"].get<std::string>().substr(1);
    std::ranges::replace(key, '/', '.');
    if (key != "name" && key != "description" && key != "written_by") keys.push_back(detail::printable(key));
  }
  const bool has_more = keys.size() > most_listed;
  keys.resize(std::min(keys.size(), most_listed));
  return fmt::format("{}{}", fmt::join(keys, ", "), has_more ? " and more" : "");
}

std::string machine_difference(const run_record& a, const run_record& b) {
  if (a.machine_json.empty() || b.machine_json.empty()) return "";
  std::string keys = differing_keys(members_of(a.machine_json), members_of(b.machine_json));
  if (keys.empty() || name_of_machine(a) == name_of_machine(b)) return keys;
  return fmt::format("{} against {}", name_of_machine(a), name_of_machine(b));
}

}  // namespace

std::string_view source_in_words(const run_record& run) {
  if (run.source == "cuda") return "measured";
  if (run.source == "import") return "from a trace";
  if (run.source == "simgrid") return "predicted with SimGrid";
  return run.source == "native" ? std::string_view("predicted") : run.source;
}

std::string name_of_machine(const run_record& run) {
  const nlohmann::json name = members_of(run.machine_json)["name"];
  return name.is_string() ? detail::printable(name.get<std::string>()) : "";
}

std::string differences_between(const invocation& call, const run_record& a, const run_record& b) {
  std::vector<std::string> found;
  const auto compare = [&](std::string_view what, const auto& first, const auto& second) {
    if (first != second) found.push_back(fmt::format("{} ({} against {})", what, first, second));
  };
  compare("their source", detail::printable(source_in_words(a)), detail::printable(source_in_words(b)));
  if (!a.policy.empty() && !b.policy.empty()) compare("the policy", call.short_name(a), call.short_name(b));
  if (a.gpu && b.gpu) compare("the GPU", detail::printable(a.gpu->device), detail::printable(b.gpu->device));
  if (const std::string machines = machine_difference(a, b); !machines.empty())
    found.push_back(fmt::format("the machine ({})", machines));
  if (a.emulated_json != b.emulated_json) found.emplace_back("the machine that they emulate");
  if (!a.workload_json.empty() && !b.workload_json.empty() && a.workload_json != b.workload_json)
    found.emplace_back("the workload");
  compare("the seed", a.seed, b.seed);
  if (found.empty()) return "As far as their files say, they were made in the same way.";
  const std::string last = std::move(found.back());
  found.pop_back();
  return fmt::format("They differ in {}{}{}.", fmt::join(found, ", "), found.empty() ? "" : " and ", last);
}

}  // namespace dovetail::cli
