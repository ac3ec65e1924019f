#!/usr/bin/env bash
# Takes things away from the program, or gives it ones that are too old.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

"$build/dovetail" doctor >"$output"
for part in Compiler CMake fmt Package; do has "$output" "found +$part"; done

cp "$build/dovetail" .
CXX=c++ PATH=$PWD ./dovetail doctor >"$output"
for part in SimGrid 'JSON traces' Compiler CMake fmt Package; do has "$output" "MISSING +$part"; done
has "$output" 'apt-get install g\+\+'

mkdir mocks
printf '#!/bin/sh\necho "cmake version 3.9.6"\n' >mocks/cmake
chmod +x mocks/cmake
with_driver_for() {
  echo "extern \"C\" int cuDriverGetVersion(int* version) { *version = $1; return 0; }" |
    c++ -shared -fPIC -x c++ -o mocks/libcuda.so.1 -
  PATH=$PWD/mocks:$PATH LD_LIBRARY_PATH=$PWD/mocks ./dovetail doctor >"$output"
}
with_driver_for 11040
has "$output" 'MISSING +Driver +too old: for CUDA up to 11\.4'
has "$output" 'MISSING +CMake +cmake version 3\.9\.6 is too old'
# The minor release before the toolkit's cannot compile its PTX.
built=$(./dovetail doctor | sed -En 's/.*found +CUDA build +CUDA ([0-9]+)\.([0-9]+).*/\1 * 1000 + \2 * 10/p')
with_driver_for $((${built:-12000} - 10))
has "$output" 'MISSING +Driver +too old'
with_driver_for $((${built:-12000}))
has "$output" 'found +Driver'
with_driver_for 99000
has "$output" 'found +Driver +for CUDA up to 99\.0'
has "$output" 'MISSING +GPU'
