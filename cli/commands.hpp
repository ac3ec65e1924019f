#pragma once

#include "cli/invocation.hpp"

namespace dovetail::cli {

void calibrate_command(const invocation& call);
void check_policy_command(const invocation& call);
void compare_command(const invocation& call);
void completion_command(const invocation& call);
void demo_command(const invocation& call);
void doctor_command(const invocation& call);
void duel_command(const invocation& call);
void explain_command(const invocation& call);
void generate_command(const invocation& call);
void import_command(const invocation& call);
void inspect_command(const invocation& call);
void learn_command(const invocation& call);
void new_policy_command(const invocation& call);
void policies_command(const invocation& call);
void rank_command(const invocation& call);
void reproduce_command(const invocation& call);
void run_command(const invocation& call);
void samples_command(const invocation& call);
void simulate_command(const invocation& call);
void sweep_command(const invocation& call);
void validate_command(const invocation& call);
void whatif_command(const invocation& call);

/// The part of `learn` that teaches one lesson. Takes its position in the course.
void run_lesson(const invocation& call, std::size_t number);

inline constexpr std::array<std::string_view, 3> shell_names{"bash", "zsh", "fish"};

}  // namespace dovetail::cli
