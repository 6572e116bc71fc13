#!/usr/bin/env bash
# Tries both ways of installing, away from the checkout: this machine's archive in
# dist/ (run scripts/dist.sh first), and go install in a fresh clone of HEAD.
# Needs Linux, git and curl.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
go=${GO:-go}

fail() {
  echo "check-dist: $*" >&2
  exit 1
}

# expect TEXT COMMAND... fails unless the command succeeds and prints the text.
expect() {
  local text=$1 output
  shift
  output=$("$@") || fail "$* failed"
  [[ $output == *"$text"* ]] || fail "$* did not print $text, but: $output"
}

# exercise BINARY solves a board in an empty directory, and serves it.
exercise() {
  local chomp=$1 url='' openings='[{"row":4,"col":9},{"row":5,"col":6}]' # Gale's, for 8x10
  cd "$(mktemp -d "$work/run.XXXXXX")"
  expect "$openings" "$chomp" solve 8x10 --json
  expect '"outcome":"P"' "$chomp" query 10^3,8^5 --db chomp-8x10 --json
  : >log
  "$chomp" serve --db chomp-8x10 --http 127.0.0.1:0 2>log &
  server=$!
  for _ in {1..300}; do
    url=$(sed -n 's|.*msg="serving HTTP" address=|http://|p' log)
    [[ -z $url ]] || break
    sleep 0.1
  done
  [[ -n $url ]] || fail "serve did not start: $(cat log)"
  local get=(curl --fail --silent --show-error --noproxy '*')
  expect "$openings" "${get[@]}" "$url/v1/positions/8x10"
  expect '<title>Chomp</title>' "${get[@]}" "$url/"
  expect 'import' "${get[@]}" "$url/page/main.js"
  kill "$server"
  wait "$server" || fail "serve did not stop cleanly: $(cat log)"
  server=
}

work=$(mktemp -d) server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
unset "${!CHOMP_@}"

platform=linux_$("$go" env GOHOSTARCH)
archives=("$root"/dist/chomp_*_"$platform".tar.gz)
[[ -f ${archives[0]} ]] || fail "dist/ has no archive for $platform: run scripts/dist.sh ${platform/_//}"
(cd "$root/dist" && sha256sum --check --quiet SHA256SUMS)
name=$(basename "${archives[0]}" .tar.gz)
tar -C "$work" -xzf "${archives[0]}"
version=${name#chomp_}
expect "version ${version%_"$platform"}" "$work/$name/chomp" --version
expect CGO_ENABLED=0 "$go" version -m "$work/$name/chomp"
expect -trimpath=true "$go" version -m "$work/$name/chomp"
exercise "$work/$name/chomp"
echo "ok: $name"

git clone --quiet "$root" "$work/clone"
# These settings are the archive's, so the dependencies need not be compiled again.
(cd "$work/clone" && CGO_ENABLED=0 GOBIN=$work/bin "$go" install -trimpath ./cmd/chomp)
rm -rf "$work/clone"
exercise "$work/bin/chomp"
echo "ok: go install from a fresh clone"
