#!/usr/bin/env bash
# Runs searches across three network namespaces, a, b and c, through one fault each.
# Every namespace has a worker, and a has the coordinator too.
#
#   namespaces.sh [FAULT...]
# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "$0")/lib.sh"
need nft
begin_isolated "$@"

all_faults=(partition killed_worker wiped_worker killed_coordinator killed_everything frozen_worker undialable_worker silent_worker)
declare -A address=([a]=10.77.0.1 [b]=10.77.0.2 [c]=10.77.0.3) pid
hosts=(a b c)
peer_port=7421
longest_holdup_ms=15000
# What any fault may cost: the leases in flight, and an open shard.
spare_blocks=50

make_network() {
	local host
	ip link add name switch up type bridge
	for host in "${hosts[@]}"; do
		ip netns add "$host"
		ip link add name "to-$host" up master switch type veth peer name eth0 netns "$host"
		ip -n "$host" address add "${address[$host]}/24" dev eth0
		ip -n "$host" link set eth0 up
		ip -n "$host" link set lo up
	done
}

# drop_on_c INPUT_MATCH [OUTPUT_MATCH] loses packets without a word to either end.
drop_on_c() {
	ip netns exec c nft -f - <<-END
		table inet fault {
			chain in { type filter hook input priority 0; $1 counter drop; }
			chain out { type filter hook output priority 0; ${2:+$2 drop;} }
		}
	END
}

cut_off_c() { drop_on_c 'iifname eth0' 'oifname eth0'; }
heal() { ip netns exec c nft flush ruleset; }

start_coordinator() {
	ip netns exec a "$CHOMP" coordinator "${search[@]}" --db "$db" --listen "${address[a]}:7420" --token-file token "${flags[@]}" \
		>"$run/result" 2>>"$run/coordinator.log" &
	pid[coordinator]=$!
}

start_workers() {
	local host
	for host; do
		ip netns exec "$host" "$CHOMP" worker --join "${address[a]}:7420" --listen ":$peer_port" --token-file token \
			--data "$run/$host" --name "$host" --threads 1 2>>"$run/$host.log" &
		pid[$host]=$!
	done
}

signal() {
	local name
	for name in "${@:2}"; do kill -s "$1" "${pid[$name]}"; done
}

crash() {
	local name
	{
		signal KILL "$@"
		for name; do expect_exit 137 wait "${pid[$name]}"; done
	} 2>/dev/null
}

# Sets landed to the blocks that are done, which must be some and not all.
note_landing() {
	landed=$(status_of "$db" 'select(.state == "running" and 0 < .blocks_done and .blocks_done < .blocks) | .blocks_done') ||
		fail 'the fault did not land mid-search'
}

# Results that only c holds may be computed again once it is out of reach.
allow_loss_of_c() {
	if [[ $mode == --no-collect ]]; then
		allowed=$((allowed + $(status_of "$db" '.workers[] | select(.name == "c") | .blocks_computed')))
	fi
}

reach_middle() { await_blocks "$db" 600 3; }
await_eviction() { await 60 'the eviction of c' grep -q 'worker .*c.* has been silent' "$run/coordinator.log"; }
has_rejoined() { (($(grep -c msg=joined "$run/c.log") >= 2)); }

# return_c COMMAND... brings c back mid-search, which a slow link keeps from ending first.
return_c() {
	"$@"
	await 60 'the return of c' has_rejoined
	status_is "$db" '.blocks_done < .blocks' || fail 'c did not return mid-search'
	tc qdisc del dev to-b root
	tc -n b qdisc del dev eth0 root
}

slow_down_b() {
	local slow=(root tbf rate 1500kbit burst 16k latency 100ms)
	tc qdisc add dev to-b "${slow[@]}"
	tc -n b qdisc add dev eth0 "${slow[@]}"
}

# lose_c COMMAND... strikes c in the middle of the search.
lose_c() {
	reach_middle
	"$@"
	note_landing
	allow_loss_of_c
}

partition() {
	lose_c cut_off_c
	slow_down_b
	await_eviction
	return_c heal
}

killed_worker() {
	lose_c crash c
	unset 'pid[c]'
}

wiped_worker() {
	lose_c crash c
	slow_down_b
	rm -r "$run/c"
	return_c start_workers c
}

frozen_worker() {
	lose_c signal STOP c
	slow_down_b
	await_eviction
	return_c signal CONT c
}

# The workers stand still for a moment, so that the count of their work is exact.
pause_and_count() {
	reach_middle
	signal STOP "${hosts[@]}"
	note_landing
	earlier=$landed
}

killed_coordinator() {
	pause_and_count
	crash coordinator
	signal CONT "${hosts[@]}"
	start_coordinator
}

killed_everything() {
	pause_and_count
	crash coordinator "${hosts[@]}"
	start_coordinator
	start_workers "${hosts[@]}"
}

# The coordinator relays what c holds, so even without collection nothing is lost.
undialable_worker() {
	reach_middle
	drop_on_c "tcp dport $peer_port"
	note_landing
	await 60 'a peer to give up on c' grep -q "cannot fetch from a peer.*${address[c]}" "$run/a.log" "$run/b.log"
}

# The hold-up lasts, at most, until every layer that had a lease out is done.
silent_worker() {
	local began open_layer holdup_ms
	reach_middle
	began=${EPOCHREALTIME//[.,]/}
	cut_off_c
	note_landing
	allow_loss_of_c
	open_layer=$(status_of "$db" '[.open_layers[].layer] | max')
	await 60 'the search to go on' status_is "$db" ".layers_done > $open_layer"
	holdup_ms=$(((${EPOCHREALTIME//[.,]/} - began) / 1000))
	await_eviction
	((holdup_ms <= longest_holdup_ms)) || fail "a silent worker held the search up for $holdup_ms ms"
	remark=", held up for $holdup_ms ms"
	crash c
	unset 'pid[c]'
}

has_exited() { ! jobs -pr | grep -x "$1" >/dev/null; }

# try FAULT MODE runs one search through a fault.
try() {
	local mode=$2 run=$work/$1$2 db=$work/$1$2/db flags=() name landed repeated earlier=0 allowed=$spare_blocks remark=''
	[[ $mode != --no-collect ]] || flags+=(--no-collect)
	[[ $1 == silent_worker ]] || flags+=(--worker-timeout 3s --rejoin-wait 5s)
	pid=()
	mkdir "$run"
	start_coordinator
	start_workers "${hosts[@]}"
	"$1"
	for name in "${!pid[@]}"; do
		await 120 "$name to exit" has_exited "${pid[$name]}"
		expect_exit 0 wait "${pid[$name]}"
	done
	heal
	expect_known_digest "$run/result"
	[[ $mode == --no-collect ]] || status_is "$db" '.state == "done" and .positions_uncollected == 0' || fail 'the database is not whole'
	repeated=$(result_of "$run/result" "[$earlier + .blocks_computed - .blocks, 0] | max")
	((repeated <= allowed)) || fail "$1 $mode: $repeated blocks were computed again, and $allowed may be"
	expect_secret token
	pass "$1 $mode: at block $landed of $(result_of "$run/result" .blocks), $repeated repeated of $allowed allowed$remark"
	rm -r "$run"
}

(($# > 0)) || set -- "${all_faults[@]}"
for fault; do
	[[ " ${all_faults[*]} " == *" $fault "* ]] || fail "there is no fault '$fault'; choose from: ${all_faults[*]}"
done
make_network
(umask 077 && od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >token)
for fault; do
	try "$fault" --collect
	try "$fault" --no-collect
done
summarize
