#pragma once

#include "cli/invocation.hpp"

namespace dovetail::cli {

void calibrate_command(const invocation& call);
void check_policy_command(const invocation& call);
void compare_command(const invocation& call);
void demo_command(const invocation& call);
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
void simulate_command(const invocation& call);
void sweep_command(const invocation& call);
void validate_command(const invocation& call);
void whatif_command(const invocation& call);

}  // namespace dovetail::cli
