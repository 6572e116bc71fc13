#!/usr/bin/env bash
# Tests scripts/launch/local.sh.
# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "$0")/lib.sh"
begin

db="$work/db $awkward"
export CHOMP_SCRATCH="$work/scratch $awkward"
mkdir "$CHOMP_SCRATCH"
launch=("$launchers/local.sh" 2 "$db" "${search[@]}")

expect_tidy() {
	chomp_has_ended || fail 'the launcher left a process running'
	expect_empty "$CHOMP_SCRATCH"
}

expect_refusal 'from 1 to 999' "$launchers/local.sh" 0 "$db" "$board"
expect_refusal 'would lose the results' "${launch[@]}" --no-collect
expect_refusal 'tenxten' "$launchers/local.sh" 2 "$db" tenxten
expect_tidy
pass 'bad input is refused in one line'

CHOMP_WORKER_FLAGS='--memory 1MiB' expect_exit 1 "${launch[@]}" 2>"$work/starved.log"
expect_text 'raise its --memory' "$work/starved.log"
expect_tidy
pass 'the coordinator is stopped when every worker fails'

"${launch[@]}" 2>"$work/interrupted.log" &
launcher=$!
await_blocks "$db" 100 2
cp -p "$CHOMP_SCRATCH"/*/token "$work/token"
kill "$launcher"
expect_exit 130 wait "$launcher"
saved=$(stopped_midway "$db")
expect_secret "$work/token"
expect_tidy
pass "an interruption drains the workers, at block $saved"

"${launch[@]}" >"$work/result" 2>"$work/resumed.log"
expect_resumed "$work/result" "$saved"
expect_tidy
pass 'the same command resumes, and repeats nothing'

"${launch[@]}" >"$work/result" 2>"$work/finished.log"
expect_resumed "$work/result" .blocks
expect_tidy
pass 'a finished search ends at once'

db="$work/pointer $awkward" store="$work/store $awkward"
launch=("$launchers/local.sh" 2 "$db" "${search[@]}" --store "$store")
"${launch[@]}" 2>"$work/sealed.log" &
launcher=$!
await_blocks "$db" 100 2
kill "$launcher"
expect_exit 130 wait "$launcher"
saved=$(stopped_midway "$store")
expect_tidy
rm -r -- "$db"
"${launch[@]}" >"$work/result" 2>"$work/adopted.log"
expect_resumed "$work/result" "$saved"
expect_in_store "$db" "$store"
expect_tidy
pass "a search goes on from its store alone, at block $saved"
summarize
