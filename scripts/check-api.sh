#!/usr/bin/env bash
# Fails if the package store has changed since the release in a way that breaks its
# callers. Run it through with-release.sh.
set -euo pipefail
go=${GO:-go}
package=$($go list -m)/store
apidiff=$($go tool -n -modfile=scripts/tools/api.mod apidiff)
old=$RELEASE_SOURCE/old.api new=$RELEASE_SOURCE/new.api

(cd "$RELEASE_SOURCE" && "$apidiff" -w "$old" "$package")
"$apidiff" -w "$new" "$package"
changes=$("$apidiff" -incompatible "$old" "$new")

broken=0
while read -r change; do
  # Every call still compiles when a function gains trailing options.
  if [[ $change =~ :\ changed\ from\ (.+)\ to\ (.+)$ && ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]/, ...Option)/)}" ]]; then
    continue
  fi
  [[ -z $change ]] || { echo "check-api: ${change#- }" >&2; broken=1; }
done <<<"$changes"
exit "$broken"
