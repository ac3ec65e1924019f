#!/usr/bin/env bash
# Signals, closed pipes and a lack of memory or disk leave whole files or none.
# shellcheck source=tests/process/common.sh
source "$(dirname "$0")/common.sh"
set -m # Or background jobs would ignore SIGINT.
echo '{"tasks": [{"name": "t", "repeat": 60000, "h2d": "1 ms", "kernel": "1 ms", "d2h": "1 ms"}]}' >large.json
has_part_file() { compgen -G '.dovetail-*' >/dev/null; }
is_writing() {
  local part
  for part in .dovetail-*; do [[ -s $part ]] && return; done
  return 1
}

# interrupt SIGNAL OPTION sends the signal while a file is being written, and sets `status`.
interrupt() {
  rm -f run.json
  "$dovetail" simulate large.json -o run.json --trace trace.json "$2" >out 2>err &
  until is_writing || ! kill -0 $! 2>/dev/null; do :; done
  kill -s "$1" $! 2>/dev/null || true
  status=0
  wait $! 2>/dev/null || status=$?
}

for signal in INT TERM HUP; do
  for more in --json "--plugin=$plugin"; do
    for _ in {1..10}; do # On a busy computer, the program may be done before the signal comes.
      interrupt "$signal" "$more"
      ((status == 0)) || break
    done
    ((status == 128 + $(kill -l "$signal"))) || fail "status $status after $signal"
    ! has_part_file || fail "$signal left a part file"
    [[ ! -e run.json || $(tail -n 1 run.json) == '}' ]] || fail "$signal left half a run"
  done
done

# The reader is gone before the first byte, or leaves after the first line.
for reader in true 'head -n 1'; do
  rm -f run.json page.html
  "$dovetail" simulate gen:mix:tasks=2000 --all -o run.json --report page.html 2>&1 | $reader >out || fail "| $reader"
  expect 0 explain run.json
  [[ $(tail -n 1 page.html) == '</html>' ]] || fail "no page after | $reader"
done
"$dovetail" simulate gen:mix:tasks=2000 -o /dev/stdout --trace piped.json 2>err | true || fail 'a run into a closed pipe'
says piped.json written_by

"$dovetail" simulate "$jobs" -o /dev/stdout >redirected.json 2>err
expect 0 explain redirected.json
status=0
"$dovetail" simulate "$jobs" >/dev/full 2>err || status=$?
((status == 2)) || fail "status $status on a full disk"

(
  ulimit -f 64
  expect 2 simulate large.json -o too-large.json
  says err 'too-large.json: cannot write'
)

sed 's/60000/1500000/' large.json >huge.json
for limit in 150000 400000 900000; do (
  ulimit -v $limit
  for more in --json "--plugin=$plugin"; do
    expect 2 simulate huge.json -o huge-run.json "$more"
    says err '^dovetail: out of memory'
  done
); done
if has_part_file || [[ -e huge-run.json || -e too-large.json ]]; then fail 'a failed write left a file'; fi
