#pragma once

// Policies in a shared library of their own; docs/writing-a-policy.md is the manual.

#include <string>

#include "dovetail/model/errors.hpp"
#include "dovetail/scheduler/internal/plugin_interface.hpp"
#include "dovetail/scheduler/schedule.hpp"

namespace dovetail {

/// Adds the plug-in's policies, or none of them. It stays loaded until the program ends. Throws `input_error`
/// for a file that is no plug-in, for one that was built against other headers, and for a name that is taken.
void load_plugin(policy_registry& policies, const std::string& path);

}  // namespace dovetail

/// Opens the one function of a plug-in: `DOVETAIL_PLUGIN(policies) { policies.add({...}); }`.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a parameter.
#define DOVETAIL_PLUGIN(policies)                                                     \
  extern "C" [[gnu::visibility("default")]] const char* dovetail_plugin_interface() { \
    return DOVETAIL_PLUGIN_INTERFACE;                                                 \
  }                                                                                   \
  extern "C" [[gnu::visibility("default")]] void dovetail_plugin_add(::dovetail::policy_registry& policies)
// NOLINTEND(bugprone-macro-parentheses)
