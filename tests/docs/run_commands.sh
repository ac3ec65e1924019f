#!/usr/bin/env bash
# Runs every `./run` line of the README and the manual in a scratch folder, and holds the README's policy to the
# example that is compiled. A command that needs a GPU may say that there is none.
set -euo pipefail
root=$1
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ln -s "$root/experiments" "$root/tests" .

count=0
while read -r line; do
  read -ra words <<<"${line%%#*}"
  [[ ${words[1]} =~ ^(test|build|python|reference)$ ]] && continue
  # These files come from a GPU; without one, shipped ones stand in.
  [[ -f mine.json ]] || cp experiments/machines/h200.json mine.json
  [[ -f measured.json ]] || cp experiments/recorded/demo.json measured.json
  if [[ $line =~ -o\ (mine|measured)\.json ]]; then rm "${BASH_REMATCH[1]}.json"; fi
  status=0
  "$build/dovetail" "${words[@]:1}" >output 2>&1 || status=$?
  if grep -q 'built without SimGrid' output; then
    echo "skipped, for want of SimGrid: $line"
    cp native.json simgrid.json
    continue
  fi
  if grep -q 'reader of JSON traces is not available' output && "$build/dovetail" --version | grep -q 'simdjson *none'; then
    echo "skipped, for want of simdjson: $line"
    cp experiments/workloads/demo.json imported.json
    cp simulated.json traced.json 2>/dev/null || true
    continue
  fi
  if ((status != 0 && status != 3)); then
    echo "exit $status: $line"
    cat output
    exit 1
  fi
  ((status == 0)) || echo "skipped, for want of a GPU: $line"
  count=$((count + 1))
done < <(grep -h '^\./run ' "$root/README.md" "$root"/docs/*.md)
((count > 10))

# shellcheck disable=SC2016
diff <(sed -n '/^```cpp/,/^```$/p' "$root/README.md" | grep -v '^```') \
  <(sed -n '/^\/\/ Plans/,/^};/p' experiments/examples/policy.cpp)
"$build/example-policy" experiments/workloads/tasks.csv experiments/machines/ideal.json | grep '^smallest-first: [0-9]'

# Each sample of a file is read by the command for its kind.
samples=0
# shellcheck disable=SC2016
while IFS= read -r -d '' sample; do
  sample=${sample#$'\n'}
  printf '%s' "$sample" >sample
  case $sample in
    *dovetail-sweep*) "$build/dovetail" sweep sample ;;
    '{"base"'*) "$build/dovetail" simulate gen:mix --machine ./sample ;;
    *) "$build/dovetail" simulate sample ;;
  esac >output 2>&1 || { echo "not read: $sample"; cat output; exit 1; }
  samples=$((samples + 1))
done < <(sed -n '/^```\(jsonc\|csv\)/,/^```$/{/^```[a-z]/d; s/^```$/\x00/; p}' "$root"/{README.md,docs/*.md})
((samples > 3))

# Every file and every heading that a page links to is there.
for page in "$root"/README.md "$root"/docs/*.md; do
  while IFS='#' read -r target anchor; do
    file=$(dirname "$page")/${target:-$(basename "$page")}
    [[ -e $file ]] || { echo "$page links to $target, which is missing"; exit 1; }
    [[ -z $anchor ]] || grep -qxF -- "$anchor" <(sed -n '/^#\+ /{s/^#* //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}' "$file") ||
      { echo "$page links to $target#$anchor, which is no heading"; exit 1; }
  done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' "$page")
done

# The library's snippets are parts of programs that are compiled.
sources=$(find experiments/ -name '*.cu' -exec sed 's/^ *//' {} +)
snippets=0
# shellcheck disable=SC2016
while IFS= read -r -d '' snippet; do
  [[ $sources == *"$snippet"* ]] || { echo "in no program: $snippet"; exit 1; }
  snippets=$((snippets + 1))
done < <(sed -n '/^```cuda/,/^```$/{/^```cuda/d; s/^ *//; s/^```$/\x00/; p}' "$root"/{README.md,docs/{pipeline,cpp-layer,kernels}.md})
((snippets > 3))
