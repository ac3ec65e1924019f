#!/usr/bin/env bash
# Follows docs/writing-a-policy.md in an empty folder, against a fresh installation: it runs each `sh` block, and saves
# each `cpp` block under the name in its first line.
set -euo pipefail
root=$1
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$build" --prefix "$scratch/a prefix" >/dev/null
export PATH="$scratch/a prefix/bin:$PATH"
mkdir "$scratch/empty"
cd "$scratch/empty"

# shellcheck disable=SC2016
awk '/^```sh$/ {is_shell = 1; next}
     /^```cpp$/ {getline; print "cat >" $2 " <<\"END_OF_FILE\""; is_source = 1}
     /^```$/ {if (is_source) print "END_OF_FILE"; is_shell = is_source = 0}
     is_shell || is_source' "$root/docs/writing-a-policy.md" >"$scratch/steps"
bash -euo pipefail "$scratch/steps" | tee "$scratch/output"

(($(wc -l <long-kernel/policy.cpp) < 30))
grep -q "^dovetail_DIR:PATH=$scratch/a prefix/" long-kernel/build/CMakeCache.txt
grep -q '^long-kernel keeps the contract' "$scratch/output"
grep -Eq '^  long-kernel +[0-9.]+ us +[0-9.]+x' "$scratch/output"
(($(wc -l <least-lacking/policy.cpp) < 30))
grep -q '^least-lacking keeps the contract' "$scratch/output"
