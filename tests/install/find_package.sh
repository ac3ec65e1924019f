#!/usr/bin/env bash
# Builds the manual's project and others against an installation that has been moved, and against the build folder.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/moved prefix"
PATH="$scratch/moved prefix/bin:$PATH"
export CMAKE_CXX_COMPILER_LAUNCHER=$root/tests/install/unoptimised CCACHE_BASEDIR=$scratch

follow "With find_package"
has "$output" '^predicted: [0-9.]+ us'
has "$output" '^(no GPU|a pipeline is open)'
mine/build/mine samples/workloads/tasks.csv h200 2>"$output" && exit 1
has "$output" '^h200: cannot read'
has mine/build/CMakeCache.txt "^dovetail_DIR:PATH=$scratch/moved prefix/"
if is_built_with CUDA; then add_cuda_program; fi

page=experiments.md follow "A whole program"
has "$output" '^auto:.* us$'
has "$output" '^in-order:streams=4.*: [0-9.]+ us over 20 seeds$'
has "$output" '^(no GPU|measured)'

for place in "$scratch/moved prefix" "$build"; do
  cmake -S "$root/tests/install/all_libraries" -B all --fresh "-Ddovetail_ROOT=$place"
  has all/CMakeCache.txt "^dovetail_DIR:PATH=$place"
  cmake --build all
  all/all-libraries
done

# configure_with COMPONENTS, on a computer that has no CUDA Toolkit.
configure_with() {
  mkdir -p bare
  printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(bare CXX)' \
    "find_package(dovetail REQUIRED COMPONENTS $*)" >bare/CMakeLists.txt
  cmake -S bare -B bare/build -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON >"$output" 2>&1
}
configure_with model scheduler analysis
configure_with pipelin && exit 1
has "$output" 'dovetail::pipelin does not exist'
if is_built_with CUDA; then
  configure_with pipeline && exit 1
  has "$output" 'dovetail::pipeline needs the CUDA Toolkit'
else
  configure_with pipeline
fi
