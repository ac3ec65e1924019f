# For tests of the program as a process. They take the project's root and the build folder.
set -euo pipefail
root=$1
dovetail=$2/dovetail
plugin=$2/test-plugins/unruly.so
jobs=$root/tests/data/pitfalls/four-jobs.json
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ulimit -c 0

fail() {
  echo "FAILED: $*"
  tail -n 20 out err
  exit 1
}

# expect STATUS WORDS... runs the program, and leaves what it printed in `out` and `err`.
expect() {
  local wanted=$1 status=0
  shift
  last="${FAULT:-} ${FAULT_IN:-} dovetail $*"
  "$dovetail" "$@" >out 2>err || status=$?
  ((status == wanted)) || fail "status $status, not $wanted: $last"
}

# says FILE PATTERN
says() { grep -Eq -- "$2" "$1" || fail "no \"$2\" in $1: ${last:-}"; }

# Only the outermost braces of a summary are not indented.
one_object() {
  [[ $(grep -v '^ ' out | tr -d '\n') == '{}' && $(head -n 1 out) == '{' ]] || fail "not one object: $last"
}
