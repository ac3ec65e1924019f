#!/usr/bin/env bash
# Generates the API reference, which must have the public names of both languages and none of the internal ones.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
needs doxygen

(cd "$root" && DOVETAIL_REFERENCE=$scratch/work doxygen docs/Doxyfile) >"$output" 2>&1
lacks "$output" 'warning|error'
for name in planner pipeline data_handle Planner SchedulingEnv Offloading; do has html/annotated.html ">$name<"; done
lacks html/annotated.html '>(detail|Streamer|Invocation)<'
has html/classdovetail_1_1planner.html 'can_place_on'
