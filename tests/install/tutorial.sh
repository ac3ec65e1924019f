#!/usr/bin/env bash
# Follows docs/tutorial.md, and holds the timelines that it shows to those that are printed.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
PATH=$build:$PATH
page=tutorial.md

for title in "Describe the work" "Compare policies" "Write a policy" "Test it"; do
  follow "$title"
  cat "$output" >>printed
done
has printed '^short-ends keeps the contract on 300'
grep -E '^(predicted:|  (h2d|compute|d2h) )' "$root/docs/$page" >shown
(($(wc -l <shown) == 12))
if grep --fixed-strings --line-regexp --invert-match --file printed shown; then exit 1; fi

if dovetail doctor | grep -q 'found  *GPU'; then
  follow "Measure it"
  has "$output" 'outputs +verified'
else
  echo "not measured, for want of a GPU"
fi
