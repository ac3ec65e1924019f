#pragma once

// `NAME[:key=value,...]`, as policies and generators are chosen. `noun` says in messages which of them it is.

#include <algorithm>
#include <optional>
#include <span>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/registry.hpp"

namespace dovetail::detail {

[[nodiscard]] inline std::string_view name_in_spec(std::string_view spec) {
  return trim(spec.substr(0, spec.find(':')));
}

template <typename Info>
[[nodiscard]] const Info& named_by(std::string_view spec, std::string_view noun,
                                   const std::vector<Info>& known) {
  const auto found = std::ranges::find(known, name_in_spec(spec), &Info::name);
  if (found != known.end()) return *found;
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), &Info::name);
  throw input_error(unknown(noun, name_in_spec(spec), names));
}

struct settled_spec {
  std::string name;  ///< With every parameter that has a value.
  arguments given;
};

[[nodiscard]] settled_spec settle(std::string_view spec, std::string_view noun,
                                  std::span<const parameter> parameters,
                                  std::optional<std::uint64_t> seed = std::nullopt);

/// A settled name without the parameters that have their default values.
[[nodiscard]] std::string without_defaults(std::string_view name, std::span<const parameter> parameters);

}  // namespace dovetail::detail
