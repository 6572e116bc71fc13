#!/usr/bin/env bash
# Runs a search on the hosts listed in a file: a worker on each, and the
# coordinator on the first. See docs/launchers.md.
set -euo pipefail
set +x # a trace would show the token

usage='usage: ssh.sh start HOSTS DB BOARD [--store PLACE] [COORDINATOR FLAGS] | status HOSTS DB | stop HOSTS DB'
host_script=$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")/ssh-host.sh
hosts_at_once=16
port=${CHOMP_PORT:-7420}
token=''
ssh=(ssh -T -o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=10)
[[ -z ${CHOMP_SSH_CONFIG:-} ]] || ssh+=(-F "$CHOMP_SSH_CONFIG")

refuse() {
	echo "ssh.sh: $1" >&2
	exit 2
}

# lines_of prints a file in UTF-8 or marked UTF-16 as UTF-8, with plain line ends.
lines_of() {
	local mark=''
	[[ ! -f $1 ]] || mark=$(od -An -N2 -tx1 <"$1" | tr -d ' ') # a pipe cannot be read twice
	case $mark in
	fffe | feff) iconv -f UTF-16 -t UTF-8 ;;
	*) cat ;;
	esac <"$1" | LC_ALL=C tr '\r\0' '\n?'
}

read_hosts() {
	local host known lines
	[[ -r $1 && ! -d $1 ]] || refuse "cannot read the list of hosts '$1'"
	hosts=()
	lines=$(lines_of "$1") || refuse "cannot read '$1' as text; save it as UTF-8"
	while read -r host; do
		[[ -n $host && $host != '#'* ]] || continue
		# ssh may hand a host's name to a shell, in a ProxyCommand.
		[[ $host =~ ^[[:alnum:]_:][[:alnum:]_.:@%-]*$ ]] || refuse "$1: '$host' is not a host or user@host; write one a line, in UTF-8"
		for known in ${hosts[@]+"${hosts[@]}"}; do
			[[ $known != "$host" ]] || refuse "$1 lists $host twice"
		done
		hosts+=("$host")
	done <<<"${lines#$'\xef\xbb\xbf'}"
	((${#hosts[@]} > 0)) || refuse "$1 lists no host"
}

checksum() { printf %s "$1" | cksum | cut -d ' ' -f 1; }

# on HOST ROLE ACTION [ARGS] runs ssh-host.sh there. Everything travels on standard
# input, where no process list shows it and no login shell parses it.
on() {
	{
		printf '%s=%q\n' host "$1" role "$2" chomp "${CHOMP:-chomp}" scratch "${CHOMP_SCRATCH:-/var/tmp}" \
			search "$(checksum "${hosts[0]} $db")" token "$token"
		printf 'set --'
		printf ' %q' "${@:3}"
		echo
		cat -- "$host_script"
	} | "${ssh[@]}" -- "$1" bash -s
}

on_coordinator() { on "${hosts[0]}" coordinator "$@"; }

# on_workers ACTION [ARGS] goes on past a host that fails, and then fails itself.
on_workers() {
	local first host pid pids failed=0
	for ((first = 0; first < ${#hosts[@]}; first += hosts_at_once)); do
		pids=()
		for host in "${hosts[@]:first:hosts_at_once}"; do
			on "$host" worker "$@" &
			pids+=($!)
		done
		for pid in "${pids[@]}"; do wait "$pid" || failed=1; done
	done
	return "$failed"
}

coordinator_address() {
	local name=${CHOMP_HOST:-$("${ssh[@]}" -G -- "${hosts[0]}" | sed -n 's/^hostname //p')}
	if [[ $name == *:* ]]; then echo "[$name]:$port"; else echo "$name:$port"; fi
}

start() {
	local flag worker_flags failed=0
	[[ $port =~ ^[1-9][0-9]{0,4}$ ]] || refuse "CHOMP_PORT must be a port number, not '$port'"
	for flag; do
		[[ ! $flag =~ ^(--(db|listen|token-file|log-level|log-format))(=|$) ]] || refuse "${BASH_REMATCH[1]} is set by this script"
	done
	read -ra worker_flags <<<"--join $(coordinator_address) ${CHOMP_WORKER_FLAGS:-}"

	on_coordinator start --db "$db" --listen ":$port" "$@"
	if on_coordinator runs; then
		token=$(on_coordinator print_token | tail -n 1) # a login script may print too
		on_workers start "${worker_flags[@]}" || failed=1
	else
		failed=1
	fi
	# Workers that came too late to be dismissed would wait for another coordinator.
	if on_coordinator has_ended; then
		on_workers stop >/dev/null || true
		on_coordinator outcome
	else
		return "$failed"
	fi
}

status() {
	local failed=0
	on_coordinator describe || failed=1
	on_workers describe || failed=1
	on_coordinator progress "$db" || failed=1
	return "$failed"
}

# The workers go first, because a drain needs the coordinator.
stop() {
	local failed=0
	on_workers stop || failed=1
	on_coordinator stop || failed=1
	return "$failed"
}

case ${1:-}:$# in
start:[123]) refuse "$usage" ;;
start:* | status:3 | stop:3) ;;
*) refuse "$usage" ;;
esac
read_hosts "$2"
db=${3%/}
[[ -n $db ]] || refuse 'DB must name a directory on the first host'
case $1 in
start) start "${@:4}" ;;
status) status ;;
stop) stop ;;
esac
