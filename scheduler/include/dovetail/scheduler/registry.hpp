#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dovetail/scheduler/policy.hpp"

namespace dovetail {

/// A setting that a policy takes, as in `NAME:key=value`.
struct parameter {
  std::string name;
  std::string fallback;  ///< The value where the user gives none; empty to leave it unset.
  std::string help;
};

/// The values of a policy's parameters. A value that does not fit throws an `input_error` that names it.
class arguments {
public:
  /// Messages call the owner by its `noun` and its name.
  arguments(std::string owner, std::map<std::string, std::string, std::less<>> values,
            std::string noun = "policy")
      : noun_(std::move(noun)), owner_(std::move(owner)), values_(std::move(values)) {}

  /// Whether it has a value, from the user or as its fallback.
  [[nodiscard]] bool has(std::string_view name) const { return !text(name).empty(); }

  // The value as it was typed, as a number from `least` to `most`, or as a quantity with a unit.
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(std::string_view name, double least, double most) const;
  [[nodiscard]] duration time(std::string_view name) const;
  [[nodiscard]] byte_count size(std::string_view name) const;

  /// The position of the value among `words`.
  [[nodiscard]] std::size_t choice(std::string_view name,
                                   std::initializer_list<std::string_view> words) const;

  /// Throws the `input_error` for a value that the policy cannot use.
  [[noreturn]] void refuse(std::string_view name, std::string_view cause) const;

private:
  std::string noun_;
  std::string owner_;
  std::map<std::string, std::string, std::less<>> values_;
};

/// A policy as it is registered. `make` is called for each plan and each run.
struct policy_info {
  std::string name;
  std::string summary;
  std::vector<parameter> parameters;
  std::function<std::unique_ptr<policy>(const arguments&)> make;
};

/// A policy with its parameters settled.
struct policy_choice {
  std::string name;  ///< Such as `in-order:streams=4,issue=depth`.
  std::function<std::unique_ptr<policy>()> make;
};

/// The policies that can be chosen by name.
class policy_registry {
public:
  /// Throws `input_error` if the name is taken.
  void add(policy_info info);

  [[nodiscard]] const std::vector<policy_info>& all() const { return policies_; }

  /// Takes `NAME[:key=value,...]`. Throws `input_error` for an unknown name, key or value.
  [[nodiscard]] policy_choice choose(std::string_view spec) const;

  /// The same, with this value for a parameter named `seed` that the spec leaves open.
  [[nodiscard]] policy_choice choose(std::string_view spec, std::uint64_t seed) const;

private:
  std::vector<policy_info> policies_;
};

/// Those of docs/policies.md. Add your own to the result.
[[nodiscard]] policy_registry built_in_policies();

}  // namespace dovetail
