#!/usr/bin/env bash
# A plug-in that prints, crashes or alters its work is named, and spoils neither the JSON nor others' results.
# shellcheck source=tests/process/common.sh
source "$(dirname "$0")/common.sh"
export FAULT='' FAULT_IN=''
with=(--plugin "$plugin" --json)
echo "{\"workloads\": \"$jobs\", \"policies\": [\"unruly\", \"serial\"]}" >spec.json

# each_command STATUS PATTERN: the pattern is for standard error.
each_command() {
  local words
  for words in "simulate $jobs --policy unruly" 'duel unruly serial --tries 10' "rank $jobs"; do
    read -ra words <<<"$words"
    expect "$1" "${words[@]}" "${with[@]}"
    one_object
    says err "$2"
  done
  tr -d ' \n' <out >compact
  says compact '"policy":"serial","makespan_us"'
  if (($1 != 0)) && grep -q '"policy":"unruly","makespan_us"' compact; then fail "it was ranked: $last"; fi
  rm -rf results
  expect "$1" sweep spec.json -o results "${with[@]}"
  one_object
  says err "$2"
}

FAULT=print
each_command 0 'printf in load'
for words in policies doctor 'check-policy unruly --count 3' 'learn 1' 'generate mix' "demo"; do
  read -ra words <<<"$words"
  expect 0 "${words[@]}" "${with[@]}"
  one_object
done

for FAULT in segv kill abort exit _exit throw throw-int; do
  for FAULT_IN in factory plan dispatch; do each_command 1 'policy "unruly"'; done
  expect 1 run "$jobs" --policy unruly "${with[@]}"
  one_object
done

FAULT_IN=load
for FAULT in segv abort exit _exit throw; do each_command 1 'plug-in .*unruly.so'; done

FAULT=hang
for FAULT_IN in load factory plan dispatch; do
  expect 1 rank "$jobs" --timeout 200ms "${with[@]}"
  one_object
  says err 'unruly.*did not end within 200'
  says out '"policy": "serial"'
done
expect 1 duel unruly serial --timeout 200ms "${with[@]}"
says err 'policy "unruly".*did not end within 200'

FAULT=abort FAULT_IN=unload
expect 1 simulate "$jobs" --policy unruly "${with[@]}"
one_object
says err 'policy "unruly"'

FAULT_IN=''
for FAULT in shorten shorten-and-restore lengthen alter-machine alter-plan alter-placed alter-planned-machine drop-task; do
  each_command 1 'policy "unruly" altered'
  says results/results.csv 'unruly,0,failed,.*altered'
  says results/results.csv 'serial,0,ok,'
  expect 1 run "$jobs" --policy unruly -o run.json "${with[@]}"
  says err altered
  [[ ! -e run.json ]] || fail "a run was saved: $last"
  expect 1 check-policy unruly --count 20 "${with[@]}"
done

ulimit -v 1000000
FAULT=memory FAULT_IN=plan
each_command 1 'policy "unruly".*out of memory'
FAULT=memory-on-thread
each_command 1 'policy "unruly".*out of memory'
