#!/usr/bin/env bash
# On a terminal, a command that is held up shows its progress, and leaves the screen as if it had shown none.
# shellcheck source=tests/process/common.sh
source "$(dirname "$0")/common.sh"
command -v script >/dev/null || exit 77
export dovetail plugin jobs NO_COLOR=1 SHELL=$BASH
touch err

# in_terminal PATTERN RELEASE COMMAND runs COMMAND on a pseudo-terminal, and RELEASE once PATTERN has appeared
# there. `out` gets all that was written, and `screen` the lines as a terminal would leave them.
in_terminal() {
  last=$3
  rm -f go
  : >out
  script --quiet --flush --command "stty cols 70; $3" /dev/null </dev/null >out &
  for _ in {1..600}; do grep -Eq -- "$1" out && break || sleep 0.1; done
  says out "$1"
  eval "$2"
  wait $!
  awk -F '\r' '{ line = ""; for (at = 1; at <= NF; ++at) line = $at substr(line, length($at) + 1)
                 sub(/ +$/, "", line); if (line != "") print line }' out >screen
}

# shows FILE: the screen holds just the lines of that file.
shows() { sed 's/ *$//; /^$/d' "$1" | diff - screen || fail "the screen differs: $last"; }

mkfifo slow.json
feed() { cat "$jobs" >slow.json; }
reading='\[0:[0-9]+\] reading the workload'
"$dovetail" simulate "$jobs" --json >summary.json

# shellcheck disable=SC2016
{
  in_terminal "$reading" feed '"$dovetail" simulate slow.json --json'
  shows summary.json
  in_terminal "$reading" feed '"$dovetail" simulate slow.json --json | cat'
  shows summary.json
  in_terminal "$reading" feed '"$dovetail" simulate slow.json --json >redirected.json'
  shows /dev/null
  cmp summary.json redirected.json

  # Messages, signals and a plug-in's own printing all find an empty line.
  in_terminal "$reading" 'echo "{" >slow.json' '"$dovetail" simulate slow.json'
  says screen '^dovetail: slow.json'
  in_terminal "$reading" 'kill "$(cat pid)"' 'echo $$ >pid; exec "$dovetail" simulate slow.json'
  shows /dev/null
  export FAULT=wait FAULT_IN=plan
  in_terminal 'planning' 'touch go' '"$dovetail" simulate "$jobs" --plugin "$plugin" --policy unruly >/dev/null'
  shows <(echo 'went on')
  in_terminal 'trying unruly' 'touch go' '"$dovetail" rank "$jobs" --plugin "$plugin" >/dev/null'

  echo "{\"workloads\": \"$jobs\", \"policies\": [\"serial\", \"unruly\"]}" >spec.json
  in_terminal 'running cases \[###### {6}\] 1 of 2, 0:[0-9]+ left' 'touch go' \
    '"$dovetail" sweep spec.json --plugin "$plugin" >/dev/null'
  shows <(echo 'went on')

  # The same wait shows nothing if only standard output is a terminal.
  in_terminal started 'sleep 1.5; feed' 'echo started; "$dovetail" simulate slow.json --json 2>err'
  if [[ -s err ]] || grep -q reading out; then fail 'progress without a terminal'; fi
}
