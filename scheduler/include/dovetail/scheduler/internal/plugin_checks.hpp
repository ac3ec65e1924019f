#pragma once

// What a program needs in order to blame a plug-in's policy for a crash or for an impossible result.

#include <array>

#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail::detail {

/// A policy broke a rule. The message names it.
struct policy_error : run_error {
  using run_error::run_error;
};

/// Throws a `policy_error` that says what the policy did, such as `issued task 3 twice`.
[[noreturn]] void refuse_policy(std::string_view policy_name, std::string_view deed);

/// A plug-in's policy threw an exception that is not one of Dovetail's.
struct plugin_exception : run_error {
  using run_error::run_error;
};

/// Whose code ran last. It is plain data, so that it can lie in memory that another process reads after a
/// crash.
struct plugin_activity {
  std::array<char, 1'024> title{};  ///< Such as `policy "mine" of mine.so`. Empty until a plug-in has run.
  bool is_running = false;
};

/// Keeps `record` up to date from now on. Only for a program that runs its policies on one thread.
void record_plugin_activity(plugin_activity& record);

/// Throws `run_error` if the policy is a plug-in's, and is predicted to run the whole workload in less than
/// its lower `bound`.
void check_lower_bound(const policy_choice& chosen, const workload& planned, const machine& target,
                       const timeline& predicted, duration bound);

}  // namespace dovetail::detail
