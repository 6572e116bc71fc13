#!/usr/bin/env bash
# Runs the kernel's and the codec's tests, and one whole search, on an emulated arm64.
set -euo pipefail
cd "$(dirname "$0")/.."

go=${GO:-go}
export CGO_ENABLED=0 GOOS=linux GOARCH=arm64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Compiling takes most of the time, so only what the tests spend theirs in is optimized.
flags=(-gcflags='all=-N -l -dwarf=false')
for package in runtime internal/... encoding/binary math/bits slices ./internal/{lattice,segment,sieve,chomptest/rules}; do
  flags+=(-gcflags="$package=-dwarf=false")
done

"$go" test "${flags[@]}" -short -vet=asmdecl -exec qemu-aarch64 ./internal/segment ./internal/sieve &
testing=$!
"$go" build "${flags[@]}" -o "$work/chomp" ./cmd/chomp
wait "$testing"

digest=$(awk '$1 == 10 && $2 == 30 { print $5 }' internal/chomptest/known/testdata/boxes.tsv)
solved=$(qemu-aarch64 "$work/chomp" solve 10x30 --db "$work/db" --json)
if [[ $solved != *"\"digest\":\"$digest\""* ]]; then
  echo "test-arm64: 10x30 should have the digest $digest, but: $solved" >&2
  exit 1
fi
