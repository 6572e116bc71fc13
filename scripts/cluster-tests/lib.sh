# shellcheck shell=bash disable=SC2034 # the tests use the variables
# What the cluster tests share. Each sources this, and calls begin or begin_isolated.
set -euo pipefail

repository=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
launchers=$repository/scripts/launch
awkward="it's \"a\" \$(b) c;d"
board=10x30
# Thousands of blocks, so that a search of a few seconds has a middle.
search=("$board" --block-size 2^18 --json)
passed=0
PATH=$PATH:/usr/sbin:/sbin
unset CHOMP_TOKEN CHOMP_DB CHOMP_HOST CHOMP_PORT CHOMP_SCRATCH CHOMP_WORKER_FLAGS

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

pass() {
	echo "ok   $*"
	passed=$((passed + 1))
}

summarize() { echo "$passed passed, 0 failed"; }

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || fail "$program is not installed: see 'Tests' in docs/launchers.md"
	done
}

clean_up() {
	local status=$? pid
	for pid in $(jobs -pr); do kill "$pid" 2>/dev/null || true; done
	wait
	if ((status != 0)); then find "$work" \( -name '*.log' -o -name log \) -size +0 -exec tail -v -n 15 {} + >&2; fi
	rm -rf -- "$work"
}

# begin makes the directory $work, and builds chomp unless CHOMP names a binary.
begin() {
	need jq
	work=$(mktemp -d)
	trap clean_up EXIT
	trap 'exit 130' INT TERM
	if [[ -z ${CHOMP:-} ]]; then
		CHOMP=$work/chomp
		go -C "$repository" build -o "$CHOMP" ./cmd/chomp
	fi
	CHOMP=$(realpath -- "$(command -v "$CHOMP")")
	export CHOMP work XDG_CONFIG_HOME=$work/config
}

# begin_isolated "$@" runs the test again, with processes, mounts, host name and a
# network of its own. It can reach nothing outside, and all that it starts ends with it.
begin_isolated() {
	if (($$ != 1)) || [[ -z ${work:-} ]]; then
		((EUID == 0)) || fail 'this test needs root, to make namespaces'
		need unshare ip tc
		begin
		if declare -F before_isolation >/dev/null; then before_isolation; fi
		unshare --pid --fork --kill-child --mount-proc --net --uts --ipc bash "$0" "$@"
		exit
	fi
	trap 'exit 130' INT TERM
	cd "$work"
	export TMPDIR=$work
	mount -t tmpfs -o mode=755 tmpfs /run
	ip link set lo mtu 1500 up
	ip address add 127.0.0.2/8 dev lo # getaddrinfo takes 127.0.0.1 alone for no IPv4 at all
}

# name_hosts NAME... gives each name a loopback address. Isolated tests only.
name_hosts() {
	local name i=1
	echo "127.0.0.1 localhost $HOSTNAME" >"$work/etc-hosts"
	for name; do echo "127.0.0.$((++i)) $name"; done >>"$work/etc-hosts"
	chmod 644 "$work/etc-hosts"
	mount --bind "$work/etc-hosts" /etc/hosts
}

# A slow loopback makes the search last minutes on any machine, and costs no CPU.
throttle() { tc qdisc add dev lo root tbf rate 1500kbit burst 16k latency 100ms; }
unthrottle() { tc qdisc del dev lo root; }

# await SECONDS WHAT COMMAND... waits for the command to succeed.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:3}"; do
		((SECONDS < deadline)) || fail "waited $1 s for $2"
		sleep 0.1
	done
}

# expect_exit CODE COMMAND...
expect_exit() {
	local status=0
	"${@:2}" || status=$?
	((status == $1)) || fail "exit status $status, not $1, from: ${*:2}"
}

# expect_refusal TEXT COMMAND... wants status 2, and one line that has the text.
expect_refusal() {
	local said status=0
	said=$("${@:2}" 2>&1) || status=$?
	[[ $status == 2 && $said == *"$1"* && $said != *$'\n'* ]] || fail "wanted a refusal with '$1', and got status $status: $said"
}

expect_text() { grep -qF -- "$1" "$2" || fail "$2 lacks '$1'"; }
expect_empty() { [[ -z $(ls -A -- "$1") ]] || fail "$1 still holds $(ls -A -- "$1")"; }

# status_of DB FILTER applies a jq filter to a search's status, and fails on false.
status_of() {
	local status
	status=$("$CHOMP" status --db "$1" --json 2>/dev/null) && jq -e "$2" <<<"$status"
}

status_is() { status_of "$@" >/dev/null; }

# await_blocks DB BLOCKS WORKERS waits until so many workers have a share in so many blocks.
await_blocks() {
	await 90 "$2 blocks from $3 workers" status_is "$1" ".blocks_done >= $2 and ([.workers[] | select(.blocks_computed > 0)] | length) >= $3"
}

# stopped_midway DB prints how many blocks a search that was stopped midway has saved.
stopped_midway() {
	status_of "$1" 'select(.state == "stopped" and 0 < .blocks_done and .blocks_done < .blocks) | .blocks_done' ||
		fail "the search did not stop midway: $("$CHOMP" status --db "$1" --json 2>&1)"
}

# result_of FILE FILTER applies a jq filter to the last result in a launcher's output.
result_of() { grep '^{.*"digest"' "$1" | tail -n 1 | jq -er "$2"; }

expect_known_digest() {
	local known found
	known=$(awk -v board="$board" '$1 "x" $2 == board { print $5 }' "$repository/internal/chomptest/known/testdata/boxes.tsv")
	found=$(result_of "$1" .digest) || fail "$1 has no result"
	[[ $found == "$known" ]] || fail "the digest is $found, not $known"
}

# expect_resumed FILE BLOCKS wants the known digest, with none of the saved blocks computed again.
expect_resumed() {
	expect_known_digest "$1"
	result_of "$1" ".blocks_computed == .blocks - $2" >/dev/null ||
		fail "$2 blocks were saved, yet the run computed $(result_of "$1" '"\(.blocks_computed) of \(.blocks)"')"
}

# expect_in_store DB STORE wants a sound, whole database in the store, and no shard in DB.
expect_in_store() {
	[[ -z $(find "$1" -name 'shard-*') ]] || fail "$1 holds shards, though it has a store"
	"$CHOMP" status --db "$2" --json >"$work/stored" || fail "$2 is not a store"
	expect_known_digest "$work/stored"
	"$CHOMP" verify --db "$2" &>"$work/verify.log" || fail "$2 does not pass verify"
}

# expect_secret TOKEN_FILE looks for the token in the process list, and in every
# file but the copies named token, which others must not be able to read.
expect_secret() {
	local file
	[[ -s $1 ]] || fail "there is no token in $1"
	ps -eww -o args >"$work/processes"
	while IFS= read -r file; do
		[[ ${file##*/} == token ]] || fail "the token is in $file"
		[[ -z $(find "$file" -perm /077) ]] || fail "others may read $file"
	done < <(grep -rlFs -D skip -f "$1" "$work")
}

# chomp_runs succeeds while a process that this test started still names its directory.
chomp_runs() { pgrep -f -- "(coordinator|worker) .*$work" >/dev/null; }
chomp_has_ended() { ! chomp_runs; }
