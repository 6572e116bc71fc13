#!/usr/bin/env bash
# Tests scripts/launch/ssh.sh against a private OpenSSH server on loopback.
# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "$0")/lib.sh"
need sshd ssh ssh-keygen
begin_isolated "$@"

start_sshd() {
	mkdir /run/sshd home
	ssh-keygen -q -t ed25519 -N '' -f host-key
	ssh-keygen -q -t ed25519 -N '' -f user-key
	echo "* $(<host-key.pub)" >known-hosts
	cat >sshd-config <<-END
		ListenAddress 127.0.0.2
		ListenAddress 127.0.0.3
		HostKey $work/host-key
		AuthorizedKeysFile $work/user-key.pub
		AuthenticationMethods publickey
		StrictModes no
		UsePAM yes
		PermitUserRC no
		SetEnv HOME=$work/home
	END
	cat >"$CHOMP_SSH_CONFIG" <<-END
		IdentityFile $work/user-key
		IdentityAgent none
		UserKnownHostsFile $work/known-hosts
		Host first
		  HostName one
	END
	"$(command -v sshd)" -D -e -f sshd-config 2>sshd.log &
	await 30 sshd ssh -q -F "$CHOMP_SSH_CONFIG" first true
}

launch() { "$launchers/ssh.sh" "$1" "$hosts" "$db" "${@:2}"; }
directory_of() { echo "$CHOMP_SCRATCH"/chomp-*/*/"$1"; }
pid_of() { cut -d ' ' -f 1 "$(directory_of "$1")/process"; }

db="$work/db $awkward" hosts="$work/hosts $awkward"
export CHOMP_SCRATCH="$work/scratch $awkward" CHOMP_SSH_CONFIG="$work/config $awkward" CHOMP_WORKER_FLAGS='--threads 1'
mkdir "$CHOMP_SCRATCH"
ln -s "$CHOMP" "chomp $awkward"
CHOMP="$work/chomp $awkward"
name_hosts one two down
start_sshd

for name in "$awkward" -oProxyCommand=false; do
	echo "$name" >"$hosts"
	expect_refusal "'$name' is not a host" launch start "$board"
done
printf '\xef\xbb\xbf# an alias, then a user, with no last newline\r\nfirst\r\n\n  root@two' >"$hosts"
expect_refusal tenxten launch start tenxten
pass 'bad input is refused in one line'

throttle
launch start "${search[@]}" >start.log
await_blocks "$db" 100 2
expect_secret "$(directory_of coordinator-first)/token"
launch status >status.log
[[ $(grep -c 'is running' status.log) == 3 ]] || fail 'status does not show three processes'
pass 'start and status work, and the token stays secret'

coordinator=$(pid_of coordinator-first) victim=$(pid_of worker-root@two)
kill -KILL "$victim"
launch start "${search[@]}" >restart.log
[[ $(pid_of coordinator-first) == "$coordinator" && $(pid_of worker-root@two) != "$victim" ]] || fail 'start did not replace just the dead worker'
pass 'a second start replaces only what has died'

printf '\ndown\n' >>"$hosts"
expect_exit 1 launch stop &>stop.log
sed -i '$d' "$hosts"
for said in 'first: worker exited with 0' 'root@two: worker exited with 0' 'coordinator exited with 130' 'host down'; do
	expect_text "$said" stop.log
done
chomp_has_ended || fail 'stop left a process running'
saved=$(stopped_midway "$db")
pass "stop drains the workers, at block $saved, and names a host that is down"

sleep 600 &
bystander=$!
sed -i "s/^[0-9]*/$bystander/" "$(directory_of worker-first)/process"
launch stop >stop.log
kill -0 "$bystander" || fail 'stop ended a process that had reused an ID'
pass 'stop spares a process that it did not start'

unthrottle
launch start "${search[@]}" >start.log
await 120 'the end of the search' chomp_has_ended
launch status >status.log
expect_resumed status.log "$saved"
pass 'start resumes, repeats nothing, and everything exits at the end'

launch start "${search[@]}" >start.log
expect_resumed start.log .blocks
chomp_has_ended || fail 'a finished search left a process running'
pass 'a finished search ends at once'

db="$work/pointer $awkward" store="$work/store $awkward"
throttle
launch start "${search[@]}" --store "$store" >start.log
await_blocks "$db" 100 2
launch stop >stop.log
saved=$(stopped_midway "$store")
unthrottle
rm -r -- "$db" "$CHOMP_SCRATCH"/chomp-*
launch start "${search[@]}" --store "$store" >start.log
await 120 'the end of the search' chomp_has_ended
launch status >status.log
expect_resumed status.log "$saved"
expect_in_store "$db" "$store"
pass "a search goes on from its store alone, at block $saved"
summarize
