#include "dovetail/scheduler/internal/specs.hpp"

#include <utility>

#include <fmt/core.h>

#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/scheduler/internal/plugin_checks.hpp"

namespace dovetail {
namespace {

using value_map = std::map<std::string, std::string, std::less<>>;

template <typename Parse>
auto parse_value(const arguments& given, std::string_view name, Parse parse) {
  try {
    return parse(given.text(name));
  } catch (const detail::value_error& error) {
    given.refuse(name, error.what());
  }
}

value_map parse_settings(std::string_view settings, std::span<const parameter> parameters) {
  value_map values;
  if (detail::trim(settings).empty()) return values;
  for (const std::string_view setting : detail::split(settings, ',')) {
    const std::size_t equals = setting.find('=');
    const std::string key(detail::trim(setting.substr(0, equals)));
    if (std::ranges::count(parameters, key, &parameter::name) == 0) {
      std::vector<std::string_view> names(parameters.size());
      std::ranges::transform(parameters, names.begin(), &parameter::name);
      throw detail::value_error(detail::unknown("parameter", key, names));
    }
    if (equals == std::string_view::npos || detail::trim(setting.substr(equals + 1)).empty())
      throw detail::value_error(fmt::format("{0} needs a value, as in {0}=VALUE", key));
    if (!values.emplace(key, detail::trim(setting.substr(equals + 1))).second)
      throw detail::value_error(fmt::format("{} is given twice", key));
  }
  return values;
}

}  // namespace

detail::settled_spec detail::settle(std::string_view spec, std::string_view noun,
                                    std::span<const parameter> parameters,
                                    std::optional<std::uint64_t> seed) {
  const std::string owner(name_in_spec(spec));
  const std::size_t colon = spec.find(':');
  value_map values;
  try {
    values = parse_settings(colon == std::string_view::npos ? "" : spec.substr(colon + 1), parameters);
  } catch (const value_error& error) {
    throw input_error(fmt::format("{} {}: {}", noun, quote(owner), error.what()));
  }
  std::string full_name = owner;
  char separator = ':';
  for (const parameter& each : parameters) {
    const std::string fallback = seed && each.name == "seed" ? std::to_string(*seed) : each.fallback;
    const std::string& value = values.try_emplace(each.name, fallback).first->second;
    if (!value.empty()) full_name += fmt::format("{}{}={}", std::exchange(separator, ','), each.name, value);
  }
  return {std::move(full_name), arguments(owner, std::move(values), std::string(noun))};
}

std::string detail::without_defaults(std::string_view name, std::span<const parameter> parameters) {
  const std::size_t colon = name.find(':');
  std::string shorter(name.substr(0, colon));
  if (colon == std::string_view::npos) return shorter;
  char separator = ':';
  for (const std::string_view setting : split(name.substr(colon + 1), ',')) {
    const auto has_it = [&](const parameter& each) { return setting == each.name + '=' + each.fallback; };
    if (std::ranges::none_of(parameters, has_it)) (shorter += std::exchange(separator, ',')) += setting;
  }
  return shorter;
}

const std::string& arguments::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) {
    throw detail::policy_error(fmt::format("{} {} reads {}, which it does not declare", noun_,
                                           detail::quote(owner_), detail::quote(name)));
  }
  return found->second;
}

std::int64_t arguments::integer(std::string_view name, std::int64_t least, std::int64_t most) const {
  return parse_value(*this, name,
                     [&](std::string_view value) { return detail::parse_integer(value, least, most); });
}

double arguments::number(std::string_view name, double least, double most) const {
  return parse_value(*this, name,
                     [&](std::string_view value) { return detail::parse_number(value, least, most); });
}

duration arguments::time(std::string_view name) const { return parse_value(*this, name, detail::parse_time); }
byte_count arguments::size(std::string_view name) const {
  return parse_value(*this, name, detail::parse_size);
}

std::size_t arguments::choice(std::string_view name, std::initializer_list<std::string_view> words) const {
  return parse_value(*this, name,
                     [&](std::string_view value) { return detail::choose("value", value, words); });
}

void arguments::refuse(std::string_view name, std::string_view cause) const {
  throw input_error(fmt::format("{} {}: {}: {}", noun_, detail::quote(owner_), name, cause));
}

}  // namespace dovetail
