// Settings as readers type them.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "dovetail/experiments/internal/collect.hpp"
#include "dovetail/model/internal/quantity.hpp"
#include "dovetail/model/internal/text.hpp"
#include "experiments/lessons/lesson.hpp"

namespace dovetail::experiments {
namespace {

struct typed_change {
  std::string name;
  std::string value;
};

/// Commas and spaces part the changes, and may part the letters of an order.
std::vector<typed_change> changes_in(std::string_view text) {
  std::vector<typed_change> changes(1);
  const std::vector<std::string_view> parts = detail::split(text, '=');
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const std::string_view part = detail::trim(parts[at]);
    const std::size_t name_at = at + 1 < parts.size() ? part.find_last_of(", ") + 1 : part.size();
    const std::string_view value = part.substr(0, part.substr(0, name_at).find_last_not_of(", ") + 1);
    const bool is_amount = value.find_first_of("0123456789") != std::string_view::npos;
    changes.back().value = value;
    if (!is_amount)
      std::erase_if(changes.back().value, [](char letter) { return letter == ' ' || letter == ','; });
    if (at + 1 < parts.size()) changes.push_back({std::string(part.substr(name_at))});
  }
  if (changes.size() > 1 && changes.front().value.empty()) changes.erase(changes.begin());
  return changes;
}

/// A time counts in microseconds.
std::optional<double> amount_in(std::string_view value, bool is_time) try {
  if (is_time) return to_us(detail::parse_time(value));
  if (value.ends_with('%')) return detail::parse_number(value.substr(0, value.size() - 1), 0, 100) / 100;
  return detail::parse_number(value, 0, 1e6);
} catch (const detail::value_error&) {
  return std::nullopt;
}

/// One of the knob's values, or an amount between them.
std::string value_for(const knob& turned, const std::string& typed) {
  const auto listed = std::ranges::find(turned.values, detail::lower(typed), detail::lower);
  if (listed != turned.values.end()) return *listed;
  const bool is_time = detail::is_time_unit(detail::unit_of(turned.values.back()));
  const auto least = amount_in(turned.values.front(), is_time);
  const auto most = amount_in(turned.values.back(), is_time);
  if (!least || !most) {
    throw detail::value_error(fmt::format("{} is one of {}, not {}", turned.name,
                                          fmt::join(turned.values, ", "), detail::quote(typed)));
  }
  const auto amount = amount_in(typed, is_time);
  const bool is_count = !is_time && *least >= 1;
  if (!amount || *amount < *least || *amount > *most || (is_count && *amount != std::floor(*amount))) {
    throw detail::value_error(fmt::format("{} is a {} from {} to {}, not {}", turned.name,
                                          is_time    ? "time"
                                          : is_count ? "whole number"
                                                     : "number",
                                          turned.values.front(), turned.values.back(), detail::quote(typed)));
  }
  return is_time ? fmt::format("{}ms", *amount / 1e3) : fmt::to_string(*amount);
}

}  // namespace

knob_setting stage::changed(knob_setting setting, std::string_view changes) const {
  const auto names = collect(knobs, [](const knob& each) { return std::string_view(each.name); });
  for (const auto& [name, value] : changes_in(changes)) {
    if (name.empty() && knobs.size() > 1) {
      throw detail::value_error(
          fmt::format("expected the form {}, not {}", spell(setting), detail::quote(changes)));
    }
    const knob& turned = knobs[name.empty() ? 0 : detail::choose("knob", name, names)];
    setting[turned.name] = value_for(turned, value);
  }
  return setting;
}

bool is_good_guess(duration guess, duration truth) {
  return abs(guess - truth) <= truth * guess_tolerance_percent / 100;
}

duration parse_guess(std::string_view text) {
  return detail::parse_time(fmt::format("{}{}", text, detail::unit_of(text).empty() ? "ms" : ""));
}

}  // namespace dovetail::experiments
