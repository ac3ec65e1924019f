#!/usr/bin/env bash
# Builds the manual's project with a Dovetail that it fetches from a repository of the working tree.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
needs git ninja
git -C "$root" rev-parse 2>/dev/null || { echo "skipped, for want of a git checkout"; exit 77; }

origin=$scratch/origin
git init --quiet --initial-branch=main "$origin"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --files-from=- --ignore-failed-read --create | tar -C "$origin" --extract
git -C "$origin" add --all
git -C "$origin" -c user.name=test -c user.email= commit --quiet --message=test
export DOVETAIL_URL=file://$origin CMAKE_GENERATOR=Ninja
export CMAKE_CXX_COMPILER_LAUNCHER=$root/tests/install/unoptimised CCACHE_BASEDIR=$scratch

# First as on a computer with only what the libraries need.
section "With find_package" | sed '/^dovetail samples/,$d' | bash
lacking=$(printf ' -DCMAKE_DISABLE_FIND_PACKAGE_%s=ON' CLI11 Eigen3 SQLite3 ZLIB GTest PkgConfig simdjson)
is_built_with CUDA || lacking+=" -DDOVETAIL_CUDA=OFF"
follow "With FetchContent" -e "s/^cmake -S.*/&$lacking/"
has "$output" 'Leaving out dovetail::analysis, dovetail::experiments and the program'
mine/build/mine "$root"/experiments/{workloads/tasks.csv,machines/ideal.json} >"$output"
has "$output" '^predicted: [0-9.]+ us'
if is_built_with CUDA; then
  lacks "$output" 'built without'
  add_cuda_program
fi

# Then with what the program needs, and without CUDA, which would take much longer.
sed -i '/square/d' mine/CMakeLists.txt
cmake mine/build -DDOVETAIL_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_{CLI11,Eigen3,ZLIB}=OFF >/dev/null
cmake --build mine/build --parallel "$(nproc)" >/dev/null
find mine/build/_deps/dovetail-build -name '*.o' >"$output"
has "$output" dovetail_pipeline
lacks "$output" '/(analysis|kernels|experiments|cli|tests)/|simgrid|cupti'
lacks mine/build/build.ninja '-Werror|-Wall|ccache|gtest|example-'
cmake --install mine/build --prefix "$scratch/prefix"
[[ ! -e $scratch/prefix && ! -e mine/build/CPackConfig.cmake ]]

follow "The program too"
has "$output" 'RECORDED'
has "$output" '^predicted: [0-9.]+ us$'
has "$output" '^no GPU: this program was built without'
dovetail doctor >"$output"
has "$output" 'MISSING +SimGrid +this program was built without'
has "$output" 'MISSING +nsys SQLite +this program was built without SQLite'
if dovetail inspect "$root/tests/fuzz/corpus/nsys/small.sqlite" >"$output" 2>&1; then exit 1; fi
has "$output" 'small.sqlite: this is a database.*libsqlite3-dev'
