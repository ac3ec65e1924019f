#include "dovetail/scheduler/registry.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "dovetail/model/errors.hpp"
#include "dovetail/model/internal/text.hpp"
#include "dovetail/scheduler/internal/specs.hpp"

namespace dovetail {
namespace {

using detail::quote;

policy_choice choice_from(const std::vector<policy_info>& known, std::string_view spec,
                          std::optional<std::uint64_t> seed) {
  const policy_info& info = detail::named_by(spec, "policy", known);
  detail::settled_spec settled = detail::settle(spec, "policy", info.parameters, seed);
  policy_choice chosen{std::move(settled.name),
                       [make = info.make, given = std::move(settled.given)] { return make(given); }};
  // Finds a bad value now, before any work is done.
  if (!chosen.make()) throw run_error(fmt::format("the factory of policy {} made nothing", quote(info.name)));
  return chosen;
}

}  // namespace

void policy_registry::add(policy_info info) {
  if (info.name.empty() || info.name.find_first_of(":,= ") != std::string::npos) {
    throw input_error(
        fmt::format("{} cannot name a policy: it is empty or holds one of \":,= \"", quote(info.name)));
  }
  if (std::ranges::count(policies_, info.name, &policy_info::name) != 0) {
    throw input_error(fmt::format("there is a policy named {} already", quote(info.name)));
  }
  if (!info.make) throw input_error(fmt::format("policy {} has no factory in `make`", quote(info.name)));
  policies_.push_back(std::move(info));
}

policy_choice policy_registry::choose(std::string_view spec) const {
  return choice_from(policies_, spec, std::nullopt);
}

policy_choice policy_registry::choose(std::string_view spec, std::uint64_t seed) const {
  return choice_from(policies_, spec, seed);
}

}  // namespace dovetail
