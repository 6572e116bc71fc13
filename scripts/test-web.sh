#!/usr/bin/env bash
# Type-checks the explorer, and drives it in headless Chromium against real servers.
# Needs Go, Node.js 20 or later, nginx, and chromium on PATH (or its path in $CHROMIUM).
# With CHOMP_SCREENSHOTS=DIR, each test leaves a picture of its last state there.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${GO:-go}" build -o "$work/chomp" ./cmd/chomp

if [[ -n ${CHOMP_SCREENSHOTS:-} ]]; then
  CHOMP_SCREENSHOTS=$(mkdir -p "$CHOMP_SCREENSHOTS" && cd "$CHOMP_SCREENSHOTS" && pwd)
fi
cd scripts/web
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --ignore-scripts --no-audit --no-fund
node_modules/.bin/tsc --project .
CHOMP_BINARY=$work/chomp node --test --test-reporter=spec --test-concurrency=2 ./*.test.js
