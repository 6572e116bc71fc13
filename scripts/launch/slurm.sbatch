#!/usr/bin/env bash
# Runs a search as a Slurm job: the coordinator in this script, and a worker on
# each node. Before the time limit it drains the workers and requeues itself.
#
#   sbatch --nodes 8 --exclusive --time 24:00:00 slurm.sbatch DB BOARD --store PLACE
#
# The board may be followed by any flags for the coordinator. DB must be on shared
# storage. See docs/launchers.md. Slurm runs a copy of this file, so it can use no other.
#
#SBATCH --job-name=chomp
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -euo pipefail

chomp=${CHOMP:-chomp}
drain_seconds=${CHOMP_DRAIN_SECONDS:-180}
coordinator='' step=''
ending='' # 'limit' or 'cancel', once Slurm has signalled

say() { echo "slurm.sbatch: $1" >&2; }

die() {
	say "$2"
	exit "$1"
}

# A signal to the process group would kill any command but a builtin.
runs() { [[ -n $1 ]] && kill -0 "$1" 2>/dev/null; }
pause() { sleep "$1" || true; }

# Runs on each node. srun passes USR1 on to its tasks, but kills them on TERM.
run_worker() {
	local worker status=0
	# USR1 may come by several routes, and a second TERM would end the drain.
	trap 'trap "" USR1; kill "${worker:-}" 2>/dev/null || exit 130' USR1
	trap 'trap "" USR1' TERM # Slurm sends that to the worker too
	scratch=$(mktemp -d "${CHOMP_SCRATCH:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}/chomp-$SLURM_JOB_ID.XXXXXX") || exit
	trap 'rm -rf -- "$scratch"' EXIT
	"$1" worker --data "$scratch/data" --name "$SLURMD_NODENAME" --threads "$SLURM_CPUS_ON_NODE" "${@:2}" &
	worker=$!
	while [[ -n $(jobs -pr) ]]; do wait "$worker"; done
	wait "$worker" || status=$?
	exit "$status"
}

# Sets port, unless the coordinator ends first: the search is done, or cannot start.
start_coordinator() {
	local relay
	exec {relay}> >(trap '' INT TERM USR1 && exec tee "$log" >&2)
	"$chomp" coordinator --db "$db" --listen ":${CHOMP_PORT:-0}" --token-file "$run/token" --rejoin-wait 0 "$@" 2>&"$relay" &
	coordinator=$!
	exec {relay}>&-
	port=''
	while [[ -z $port$ending ]] && runs "$coordinator"; do
		pause 0.1
		port=$(sed -n 's/.*msg=listening address=[^ ]*:\([0-9]*\) .*/\1/p' "$log") || true
	done
}

# Counts what outlives the job: the positions collected in DB, or sealed in its store.
saved_positions() {
	[[ $("$chomp" status "$@" --json) =~ \"positions_done\":([0-9]+),\"positions_uncollected\":([0-9]+) ]] &&
		echo $((BASH_REMATCH[1] - BASH_REMATCH[2]))
}

(($# >= 2)) || die 2 'usage: sbatch [OPTIONS] slurm.sbatch DB BOARD [--store PLACE] [COORDINATOR FLAGS]'
[[ -n ${SLURM_JOB_ID:-} ]] || die 2 'submit this script with sbatch'
[[ $drain_seconds =~ ^[1-9][0-9]*$ ]] || die 2 "CHOMP_DRAIN_SECONDS must be a whole number of seconds, not '$drain_seconds'"
chomp=$(command -v "$chomp") || die 2 "cannot run '${CHOMP:-chomp}': put chomp on PATH, or set CHOMP to its path"
db=$(realpath -ms -- "$1")
shift
for flag; do
	[[ $flag != --no-collect* ]] || die 2 '--no-collect would lose the results: scratch does not outlive the job; use --store'
	[[ ! $flag =~ ^(--(db|listen|token-file|log-level|log-format))(=|$) ]] || die 2 "${BASH_REMATCH[1]} is set by this script"
done
read -ra worker_flags <<<"--wait-timeout 5m ${CHOMP_WORKER_FLAGS:-}"

trap 'ending=${ending:-limit}' USR1
# Slurm ends a job before it signals it, so a signal to a running job is only a notice.
trap 'if [[ $(squeue -h -j "$SLURM_JOB_ID" -o %T) == RUNNING ]]; then ending=${ending:-limit}; else ending=cancel; fi' TERM INT

run=$db.run
mkdir -p -- "$run"
[[ -O $run ]] || die 1 "$run belongs to another user"
chmod 700 -- "$run"
[[ -s $run/token ]] || (umask 077 && od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$run/token")
log=$(mktemp "$run/log.XXXXXX")
trap 'rm -f -- "$log"' EXIT

start_coordinator "$@"
saved_before=''
if [[ -n $port ]] && saved_before=$(saved_positions --server "127.0.0.1:$port" --token-file "$run/token"); then
	address=${CHOMP_HOST:-$HOSTNAME}:$port
	echo "$address" >"$run/address"
	say "run $((${SLURM_RESTART_COUNT:-0} + 1)) of job $SLURM_JOB_ID: the coordinator is at $address"
	# In this process group, a TERM would make srun kill the workers and leave their scratch.
	setsid srun --nodes "$SLURM_JOB_NUM_NODES" --ntasks "$SLURM_JOB_NUM_NODES" --whole --export ALL \
		--no-kill --kill-on-bad-exit=0 --wait 0 \
		bash -c "$(declare -f run_worker)"'; run_worker "$@"' chomp-worker \
		"$chomp" --join "$address" --token-file "$run/token" "${worker_flags[@]}" &
	step=$!
fi

while [[ -z $ending ]] && runs "$coordinator" && runs "$step"; do pause 0.5; done

if runs "$step" && [[ $ending != cancel ]]; then
	if runs "$coordinator"; then say 'the time limit is near: draining the workers'; fi
	kill -USR1 "$step" 2>/dev/null || true
	deadline=$((SECONDS + drain_seconds))
	while runs "$step" && ((SECONDS < deadline)); do pause 0.2; done
fi
# On a cancel Slurm has signalled the coordinator, and a second signal would kill it.
if [[ $ending != cancel ]] && runs "$coordinator"; then kill "$coordinator" 2>/dev/null || true; fi
while runs "$coordinator"; do pause 0.1; done
status=0
wait "$coordinator" || status=$?
if runs "$step"; then kill "$step" 2>/dev/null || true; fi
[[ -z $step ]] || wait "$step" || true

# 143 is from a second TERM, when the first went to the whole job.
if ((status != 130 && status != 143)) || [[ $ending == cancel ]]; then exit "$status"; fi
[[ $ending == limit ]] || die 1 'the workers or the coordinator stopped early; the same command goes on'
# Requeueing a run that achieves nothing would use up the allocation for ever.
[[ -n $saved_before ]] || die 1 'not requeueing, since this run started no worker: give it a longer --time'
saved_after=$(saved_positions --db "$db") || die 1 'not requeueing, since the progress cannot be read; the same command goes on'
((saved_after > saved_before)) || die 1 'not requeueing, since this run saved no block: give it a longer --time, or see above why it waited'
say 'requeueing'
scontrol requeue "$SLURM_JOB_ID" || die 1 'Slurm refused to requeue the job; the same command goes on'
