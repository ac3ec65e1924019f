# shellcheck shell=bash disable=SC2154
# Follows docs/installing.md, or the page of the manual that $page names. common.sh sources it.

# Prints a section of the page as a script. It runs each `sh` block, and saves each block in another language under the name
# in its first line.
section() {
  # shellcheck disable=SC2016
  awk -v title="$1" '
    !is_block && /^#+ / {sub(/^#+ /, ""); is_wanted = $0 == title; next}
    /^```sh$/ {is_block = 1; next}
    /^```$/ && !is_block {do getline; while ($0 != "```"); next} # What a command prints.
    /^```./ {getline; is_block = is_file = 1; if (is_wanted) print "mkdir -p $(dirname " $2 "); cat >" $2 " <<\"END_OF_FILE\""}
    /^```$/ {if (is_file && is_wanted) print "END_OF_FILE"; is_block = is_file = 0}
    is_block && is_wanted {print; ++lines}
    END {exit lines == 0}' "$root/docs/${page:-installing.md}"
}

# Runs a section in this shell, and keeps what it prints in $output. sed's arguments may follow, to edit it first.
output=$scratch/output
follow() {
  section "$1" | sed -e '' "${@:2}" >"$scratch/steps"
  # shellcheck disable=SC1091
  source "$scratch/steps" >"$output"
}

# The same, in what stands for a checkout that has been built.
follow_in_checkout() {
  mkdir -p "$scratch/checkout/build"
  ln -s "$build" "$scratch/checkout/build/release"
  ln -s "$(type -P true)" "$scratch/checkout/run"
  cd "$scratch/checkout"
  follow "$1"
  cd "$scratch/work"
}

# Holds the installation under a prefix to the manual.
try_installation() {
  PATH=$1/bin:$PATH
  if is_built_with simdjson; then
    follow "First steps"
    has "$output" 'found +JSON traces'
  else
    echo "skipped, for want of simdjson: inspect"
    follow "First steps" -e /inspect/d
  fi
  has "$output" "found +Package +$1/"
  has "$output" '^2\. Prediction against'
  lacks "$output" 'experiments/'
  if is_built_with SimGrid; then dovetail simulate samples/workloads/tasks.csv --engine simgrid >/dev/null; fi

  dovetail reproduce reduction >"$output"
  has "$output" '^Claims'

  diff -r samples "$1/share/dovetail"
  cmp samples/traces/mlp-pinned.json.gz "$root/experiments/traces/mlp-pinned.json.gz"
  diff -r "$1/share/doc/dovetail/docs" "$root/docs"
  dovetail completion bash | cmp - "$1/share/bash-completion/completions/dovetail"
  dovetail completion fish | cmp - "$1/share/fish/vendor_completions.d/dovetail.fish"
  dovetail completion zsh | cmp - "$1"/share/zsh/*/_dovetail
}

# Gives the manual's project a CUDA program too, which is the pipeline's example.
add_cuda_program() {
  cp "$root"/experiments/examples/{pipeline.cu,program.hpp} mine/
  sed -i 's/LANGUAGES CXX/& CUDA/' mine/CMakeLists.txt
  printf '%s\n' 'add_executable(square pipeline.cu)' 'target_link_libraries(square PRIVATE dovetail::pipeline)' \
    >>mine/CMakeLists.txt
  cmake --build mine/build
  mine/build/square >"$output" 2>&1 || echo "skipped, for want of a GPU: running the CUDA program"
  has "$output" '^1000 tasks: right|^no usable GPU'
}
