#!/usr/bin/env bash
# Installs as the manual says, moves the prefix, and uses it there.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

follow_in_checkout "Into a prefix"
[[ $(command -v dovetail) == "$HOME/.local/bin/dovetail" ]]
prefix="$scratch/moved prefix"
mv "$HOME/.local" "$prefix"
try_installation "$prefix"

mv "$prefix"/lib*/dovetail/dovetail-reproduce "$scratch"
dovetail reproduce reduction 2>"$output" && exit 1
has "$output" 'dovetail-reproduce, which is not with this program'

cat "$prefix"/lib*/cmake/dovetail/* >"$output"
has "$output" dovetail::model
grep -F -e "$root" -e "$build" -e "$HOME" "$output" && exit 1
[[ -e $prefix/include/dovetail/model/files.hpp && ! -e $prefix/include/dovetail/model/internal/json_document.hpp ]] || exit 1
readelf --dynamic "$prefix/bin/dovetail" >"$output"
has "$output" NEEDED
lacks "$output" 'libcu|libnv|simgrid|simdjson|RPATH|RUNPATH'
