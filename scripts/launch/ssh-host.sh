# shellcheck shell=bash
# The part of ssh.sh that runs on a host, and looks after one process there. ssh.sh
# sends it after these variables, with an action and its arguments in "$@".
: "${host:?}" "${role:?}" "${chomp:?}" "${scratch:?}" "${search:?}" "${token?}"
set -euo pipefail

listen_seconds=120
join_seconds=15
stop_seconds=1000 # a worker gives up its drain after 15 minutes

private=$scratch/chomp-$UID
dir=$private/$search/$role-$host

die() {
	echo "$host: $1" >&2
	exit 1
}

# A process ID alone may have been reused, so the boot and the start time go with it.
identify() {
	local stat fields
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
	read -ra fields <<<"${stat##*) }"
	echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# Sets pid.
runs() {
	[[ -s $dir/process ]] && read -r pid _ <"$dir/process" && [[ $(identify "$pid") == "$(<"$dir/process")" ]]
}

has_ended() { ! runs; }

# The supervisor holds this lock until it has recorded how the process ended.
await_supervisor() { flock -w "$1" "$dir/lock" true; }

describe() {
	if runs; then
		echo "$host: $role is running, as process $pid; log: $dir/log"
	elif [[ ! -e $dir/process ]]; then
		echo "$host: $role has not been started"
	elif await_supervisor 5 && [[ -s $dir/exit ]]; then
		echo "$host: $role exited with $(<"$dir/exit"); log: $dir/log"
	else
		echo "$host: $role was lost, as in a reboot; log: $dir/log"
	fi
}

print_token() { printf '\n%s\n' "$(<"$dir/token")"; }

# Prints what a process that has ended had to say, and exits as it did.
outcome() {
	local code=1
	if await_supervisor 5 && [[ -s $dir/exit ]]; then code=$(<"$dir/exit"); fi
	cat -- "$dir/result"
	((code == 0)) || echo "$host: $role exited with $code: $(tail -n 1 -- "$dir/log") (see $dir)" >&2
	exit "$code"
}

progress() {
	echo
	"$chomp" status --db "$1"
	if [[ -s $dir/result ]]; then echo && cat -- "$dir/result"; fi
}

save_token() {
	if [[ -n $token ]]; then
		printf %s "$token" >"$dir/token"
	elif [[ ! -s $dir/token ]]; then
		od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$dir/token"
	fi
}

supervise() {
	local code=0
	trap '' HUP
	"$chomp" "$role" --token-file "$dir/token" "$@" >"$dir/result" 2>>"$dir/log" {lock}>&- &
	identify $! >"$dir/process" || true
	wait $! || code=$?
	echo "$code" >"$dir/exit"
}

start() {
	local ready='msg=listening' logged
	command -v "$chomp" >/dev/null || die "cannot run '$chomp': put chomp on PATH there, or set CHOMP to its path"
	mkdir -p -- "$dir"
	exec {lock}>>"$dir/lock"
	if runs || ! flock -w 5 "$lock"; then
		describe
		return
	fi
	(umask 077 && save_token)
	if [[ $role == worker ]]; then
		ready='msg=joined'
		set -- --data "$dir/data" --name "$host" "$@"
	fi
	rm -f -- "$dir/process" "$dir/exit"
	touch -- "$dir/log"
	logged=$(wc -c <"$dir/log")
	supervise "$@" </dev/null &>/dev/null &
	exec {lock}>&-

	until [[ -s $dir/process ]] && tail -c "+$((logged + 1))" -- "$dir/log" | grep "$ready" >/dev/null; do
		if [[ -s $dir/exit ]]; then
			[[ $(<"$dir/exit") == 0 ]] || outcome
			return
		fi
		[[ $role == coordinator ]] || ((SECONDS < join_seconds)) || die "the worker has not joined yet, and goes on trying: $(tail -n 1 -- "$dir/log")"
		((SECONDS < listen_seconds)) || die "the coordinator is not listening yet: run start again later; log: $dir/log"
		sleep 0.1
	done
	describe
}

stop() {
	if runs; then
		kill "$pid" 2>/dev/null || true
		await_supervisor "$stop_seconds" || die "the $role, process $pid, has not stopped in $stop_seconds s"
	fi
	describe
}

# Scratch is often open to all, where someone else could have made the directory.
[[ -e $private ]] || mkdir -m 700 -- "$private" 2>/dev/null || [[ -d $private ]] || die "cannot make $private: set CHOMP_SCRATCH to a directory on a local disk"
[[ -O $private && ! -L $private ]] || die "$private belongs to another user"
"$@" </dev/null
