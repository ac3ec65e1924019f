#!/usr/bin/env bash
# Checks the report's scripts, and tries its pages in headless Chromium. Takes the program; exits with 77 to skip.
set -euo pipefail
export DOVETAIL=$1
cd "$(dirname "$0")"

CHROMIUM=${CHROMIUM:-$(command -v chromium chromium-browser google-chrome | head -n 1 || true)}
export CHROMIUM
if [[ -z $CHROMIUM || ! -d node_modules ]]; then
  echo 'skipped: it needs Chromium, Node.js 20, and `npm ci` in tests/report'
  exit 77
fi

web=../../analysis/src/report/web
node_modules/.bin/prettier --check --print-width 120 "$web"/*.{js,css} ./*.js
node_modules/.bin/tsc --project "$web/jsconfig.json"
node --test --test-reporter=spec --test-concurrency=1 ./*.test.js
