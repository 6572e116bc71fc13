#!/usr/bin/env bash
# Tests scripts/launch/slurm.sbatch on a private Slurm cluster on loopback. Its three
# nodes each have a host name and a scratch directory of their own.
# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "$0")/lib.sh"
need slurmctld slurmd sbatch munged
begin_isolated "$@"

nodes=(node1 node2 node3)
export SLURM_CONF=$work/slurm.conf CHOMP_SCRATCH="$work/scratch $awkward"

all_idle() { [[ $(sinfo -h -t idle -o %D 2>/dev/null) == "${#nodes[@]}" ]]; }

start_slurm() {
	local node
	name_hosts "${nodes[@]}"
	mkdir /run/munge state "$CHOMP_SCRATCH"
	(umask 077 && head -c 128 /dev/urandom >munge.key)
	munged --foreground --force --key-file munge.key --seed-file "$work/munge.seed" 2>munged.log &
	await 30 munged test -S /run/munge/munge.socket.2
	cat >"$SLURM_CONF" <<-END
		ClusterName=chomp
		SlurmctldHost=localhost
		SlurmUser=root
		# A requeued job waits for its credential to expire.
		AuthInfo=cred_expire=10
		StateSaveLocation=$work/state
		SlurmdSpoolDir=$work/spool-%n
		SlurmdPidFile=/run/slurmd-%n.pid
		SlurmctldPidFile=/run/slurmctld.pid
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SchedulerParameters=sched_interval=1,batch_sched_delay=0
		MailProg=/bin/true
		NodeName=node[1-3] Port=[17001-17003] CPUs=1
		PartitionName=all Nodes=ALL Default=YES
	END
	slurmctld -D &>slurmctld.log &
	for node in "${nodes[@]}"; do
		mkdir "spool-$node" "scratch-$node"
		# shellcheck disable=SC2016 # the inner shell expands them
		unshare --uts --mount sh -c 'hostname "$1" && mount --bind "scratch-$1" "$CHOMP_SCRATCH" && exec slurmd -D -N "$1"' sh "$node" &>"$node.log" &
	done
	await 60 'idle nodes' all_idle
}

# submit LOG [SBATCH OPTIONS] sets job.
submit() {
	log=$work/$1.log
	job=$(sbatch --parsable --nodes 2 --output "$log" "${@:2}" "$launchers/slurm.sbatch" "$db" "${search[@]}")
}

# From another node, a running search's directory is behind it.
has_reached() {
	local status
	[[ -s $db.run/address ]] && status=$("$CHOMP" status --server "$(<"$db.run/address")" --token-file "$db.run/token" --json 2>/dev/null) &&
		jq -e ".blocks_done >= $1" <<<"$status" >/dev/null
}

has_requeued() { [[ $(grep -c ': requeueing' "$log") == "$1" ]]; }
has_left_queue() { [[ -z $(squeue -h -j "$job") ]]; }

# await_job STATE
await_job() {
	local node state
	await 180 "the end of job $job" has_left_queue
	state=$(squeue -h -t all -j "$job" -o %T)
	[[ $state == "$1" ]] || fail "job $job ended as $state, not $1"
	chomp_has_ended || fail "job $job left a process running"
	for node in "${nodes[@]}"; do expect_empty "scratch-$node"; done
}

start_slurm

db="$work/drained $awkward"
throttle
# Slurm looks at time limits every 30 s, so the signal comes 15 to 45 s into a run.
submit drained --time 2 --signal B:USR1@75
await 60 'the address' test -s "$db.run/address"
first_address=$(<"$db.run/address")
scontrol update NodeName="${first_address%:*}" State=DRAIN Reason='the next run must move'
await 120 'the requeue' grep -q requeueing "$log"
saved=$(stopped_midway "$db")
unthrottle
[[ $(grep -c msg=draining "$log") == 2 ]] || fail 'not both workers drained'
if grep 'Exited with exit code' "$log"; then fail 'a drained worker failed'; fi
pass "the time limit's signal drains the workers, at block $saved"

await_job COMPLETED
expect_secret "$db.run/token"
second_address=$(<"$db.run/address")
[[ ${second_address%:*} != "${first_address%:*}" ]] || fail 'the requeued job ran on the same node'
expect_resumed "$log" "$saved"
pass "the requeued job moves from $first_address to $second_address, and repeats nothing"
scontrol update NodeName="${first_address%:*}" State=RESUME

submit finished
await_job COMPLETED
expect_resumed "$log" .blocks
pass 'a job whose search is finished ends at once'

db="$work/signalled $awkward"
deep=$work/$(printf %0100d 0) # too long a path for a socket
mkdir "$deep"
throttle
TMPDIR=$deep submit signalled
saved=0 runs=0
for notice in '--batch --signal=TERM' '--full --signal=USR1' '--full --signal=TERM'; do
	await 120 'more blocks' has_reached $((saved + 20))
	# shellcheck disable=SC2086 # it is two flags
	scancel $notice "$job"
	await 120 'the requeue' has_requeued $((++runs))
	saved=$(stopped_midway "$db")
	if [[ $notice != '--full --signal=TERM' ]] && grep 'Exited with exit code' "$log"; then fail 'a drained worker failed'; fi
	pass "with a long TMPDIR, scancel $notice requeues the job, at block $saved"
done
unthrottle
await_job COMPLETED
expect_known_digest "$log"

db="$work/killed $awkward"
CHOMP_WORKER_FLAGS='--memory 1MiB' submit starved
await_job FAILED
expect_text 'raise its --memory' "$log"
pass 'the job fails when every worker does'

throttle
submit cancelled
await 90 'some blocks' has_reached 20
expect_secret "$db.run/token"
[[ -n $(find scratch-node* -name '*.db') ]] || fail "the workers are not using their nodes' scratch"
scancel "$job"
await_job CANCELLED
saved=$(stopped_midway "$db")
pass "scancel keeps the progress, at block $saved, and does not requeue"

submit killed --nodelist node1,node2
await 90 'more blocks' has_reached $((saved + 20))
kill -KILL "$(head -n 1 "$db/heartbeat" | jq .pid)"
await_job FAILED
unthrottle
submit claimed --nodelist node2,node3
await_job COMPLETED
expect_text 'whether the last writer lives' "$log"
expect_known_digest "$log"
result_of "$log" "0 < .blocks_computed and .blocks_computed <= .blocks - $saved" >/dev/null || fail 'the job did not resume midway'
pass 'a job waits out the claim of a coordinator killed on another node'

db="$work/pointer $awkward" store="$work/store $awkward"
search+=(--store "$store")
throttle
submit sealed
await 90 'some blocks' has_reached 20
scancel --batch --signal=USR1 "$job" # the time limit's notice
await 120 'the requeue' has_requeued 1
saved=$(stopped_midway "$store")
if grep 'Exited with exit code' "$log"; then fail 'a drained worker failed'; fi
pass "with a store, the time limit's signal seals the results and requeues, at block $saved"

await 120 'more blocks' has_reached $((saved + 20))
scancel "$job"
await_job CANCELLED
unthrottle
kept=$(stopped_midway "$store")
((kept >= saved)) || fail "scancel left $kept of the $saved blocks that were sealed"
rm -r -- "$db" "$db.run"
submit adopted
await_job COMPLETED
expect_known_digest "$log"
result_of "$log" "0 < .blocks_computed and .blocks_computed <= .blocks - $kept" >/dev/null || fail 'the job did not resume midway'
expect_in_store "$db" "$store"
pass "after scancel, a job goes on from the store alone, at block $kept"
summarize
