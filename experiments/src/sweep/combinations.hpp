#pragma once

// The lists in a sweep's file, multiplied out.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dovetail/experiments/sweep_spec.hpp"
#include "dovetail/model/internal/json_document.hpp"

namespace dovetail::experiments {

/// The elements of a list, or else the value itself.
[[nodiscard]] std::vector<detail::json_node> one_or_more(const detail::json_node& node);

/// How many variants the entries of a list make. It refuses too many before any is made.
[[nodiscard]] double count_of_variants(const detail::json_node& list);

/// Every combination of an object's values. One key holds the name.
[[nodiscard]] std::vector<variant_name> variants_in(const detail::json_node& node,
                                                    std::string_view naming_key);

/// Spells the keys of its settings as `keys` does.
void respell(variant_name& name, std::span<const std::string_view> keys);

/// The number in a parameter's value, if it has one. Times count in microseconds, sizes in bytes, and
/// bandwidths in bytes a second.
[[nodiscard]] std::optional<double> number_in(std::string_view text);

/// The same for variants that differ only in spelling, as 2 and 2.0 do, or 1 ms and 1000 us.
[[nodiscard]] std::string meaning_of(variant_name name);

}  // namespace dovetail::experiments
