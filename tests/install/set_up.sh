#!/usr/bin/env bash
# Starts ./run in a checkout of stand-ins, on a computer that lacks one package.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
needs flock

mkdir -p checkout/cmake tools
cp "$root/run" checkout
cp "$root/cmake/install-packages" "$root"/cmake/debian-packages* checkout/cmake
unset DOVETAIL_PRESET DOVETAIL_CMAKE_ARGS

stand_in() {
  printf '#!/bin/bash\n%s\n' "$2" >"tools/$1"
  chmod +x "tools/$1"
}
# shellcheck disable=SC2016
{
  stand_in sudo '"$@"'
  stand_in dpkg-query '[[ $3 != libsimgrid-dev || -f installed ]] && echo installed'
  stand_in apt-get 'echo "apt-get $*"; [[ $1 == install && -f online ]] && touch installed'
  stand_in ctest true
  stand_in cmake 'echo "cmake $*"; [[ ! -f unusable ]] && touch checkout/build/release/build.ninja'
}
start() { PATH=$PWD/tools:$PATH checkout/run "${1:-test}" >"$output" 2>&1; }

start
has "$output" 'Installing libsimgrid-dev$'
has "$output" 'Going on without'
has "$output" 'cmake --build'

# It does not wait for the network at every start.
start
lacks "$output" 'apt-get|--fresh'
has "$output" 'cmake --build'

# Unless it is asked to.
start build
has "$output" 'apt-get install'
lacks "$output" --fresh

# A package that arrives later is taken up.
touch installed
start
lacks "$output" apt-get
has "$output" --fresh

# One that goes is installed again.
rm installed
touch online
start
has "$output" 'apt-get install .* libsimgrid-dev$'
lacks "$output" 'Going on without'

# A set-up that fails is tried again.
touch unusable
if DOVETAIL_CMAKE_ARGS=-DOTHER=1 start; then exit 1; fi
lacks "$output" 'cmake --build'
rm unusable
start
has "$output" --fresh
