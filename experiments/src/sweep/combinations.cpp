#include "experiments/src/sweep/combinations.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/experiments/internal/digest.hpp"
#include "dovetail/experiments/shipped.hpp"
#include "dovetail/model/internal/keys.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"

namespace dovetail::experiments {
namespace {

constexpr std::size_t most_variants = 100'000;

}  // namespace

std::vector<detail::json_node> one_or_more(const detail::json_node& node) {
  std::vector<detail::json_node> all = node.is_list() ? node.elements() : std::vector{node};
  if (all.empty()) node.fail("the list is empty");
  return all;
}

double count_of_variants(const detail::json_node& list) {
  double count = 0;
  for (const detail::json_node& each : one_or_more(list)) {
    double combinations = 1;
    if (each.is_object()) {
      for (const auto& [key, values] : each.members())
        combinations *= static_cast<double>(one_or_more(values).size());
    }
    count += combinations;
    if (count > most_variants)
      each.fail(fmt::format("more than {} combinations, which is the limit", most_variants));
  }
  return count;
}

std::vector<variant_name> variants_in(const detail::json_node& node, std::string_view naming_key) {
  std::vector<variant_name> all;
  for (const detail::json_node& base : one_or_more(node.at(naming_key))) all.push_back({base.text()});
  auto members = node.members();
  std::ranges::stable_sort(members, {}, [](const auto& member) { return detail::lower(member.first); });
  for (const auto& [key, values] : members) {
    if (detail::key_pattern(naming_key).matches(key)) continue;
    std::vector<variant_name> longer;
    for (const variant_name& start : all) {
      for (const detail::json_node& value : one_or_more(values))
        longer.emplace_back(start).settings.emplace_back(key, value.text());
    }
    all = std::move(longer);
  }
  return all;
}

void respell(variant_name& name, std::span<const std::string_view> keys) {
  for (auto& [key, value] : name.settings) key = detail::key_among(key, keys).value_or(key);
}

std::optional<double> number_in(std::string_view text) {
  try {
    const std::string_view unit = detail::unit_of(text);
    if (detail::is_time_unit(unit)) return to_us(detail::parse_time(text));
    if (detail::is_size_unit(unit)) return static_cast<double>(detail::parse_size(text).count);
    if (unit.ends_with("/s") && detail::lower(unit).find("flop") == std::string::npos)
      return detail::parse_bandwidth(text).bytes_per_second;
    if (detail::lower(unit).find("flop") != std::string::npos) return detail::parse_flop_rate(text);
    return detail::parse_number(text.substr(0, text.size() - (unit == "evals" ? unit.size() : 0)), -1e18,
                                1e18);
  } catch (const detail::value_error&) {
    return std::nullopt;
  }
}

std::string meaning_of(variant_name name) {
  for (auto& [key, value] : name.settings) {
    const std::optional<double> number = number_in(value);
    // A budget may be a time or a count. A seed may have more digits than a double.
    const char* kind = detail::is_time_unit(detail::unit_of(value)) ? "us" : "";
    value = number && key != "seed" ? fmt::format("{}{}", *number, kind) : detail::lower(value);
  }
  return name.spec();
}

std::string variant_name::spec() const {
  std::string text = base;
  const bool has_settings = base.find('=') != std::string::npos;
  for (const auto& [key, value] : settings)
    text += fmt::format("{}{}={}", text.size() == base.size() && !has_settings ? ':' : ',', key, value);
  return text;
}

std::string_view variant_name::value_of(std::string_view key) const {
  const auto found = std::ranges::find(settings, key, &std::pair<std::string, std::string>::first);
  return found == settings.end() ? std::string_view() : found->second;
}

sweep_case sweep_spec::operator[](std::size_t number) const {
  const auto take = [&number](const auto& axis) {
    return &axis[std::exchange(number, number / axis.size()) % axis.size()];
  };
  sweep_case one{.seed = *take(seeds)};
  one.policy = take(policies);
  one.place = take(machines);
  one.work = take(workloads);
  return one;
}

std::uint64_t sweep_spec::key_of(std::size_t number) const {
  const sweep_case one = (*this)[number];
  return digest_of(fmt::format("{} {} {} {} {} {}", simulation_digest(), one.work->name.digest,
                               one.place->name.digest, one.policy->digest, one.seed, has_noise));
}

}  // namespace dovetail::experiments
