#!/usr/bin/env bash
# Runs a command with the source of the last release, from git's history, in the
# directory that RELEASE_SOURCE names.
set -euo pipefail
cd "$(dirname "$0")/.."
release=f868215

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "with-release: this clone lacks commit $release; try git fetch --unshallow" >&2
  exit 1
fi
RELEASE_SOURCE=$(mktemp -d)
export RELEASE_SOURCE
trap 'rm -rf "$RELEASE_SOURCE"' EXIT
git archive "$release" | tar -x -C "$RELEASE_SOURCE"
"$@"
