//go:build linux && !race

package main

import (
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/query"
)

func TestTheMemoryFlagIsKeptTo(t *testing.T) {
	t.Parallel()
	const limit = 24 << 20
	peakOf := func(flags ...string) uint64 {
		p := start(t, append([]string{"solve", "16x16", "--threads", "8", "--json"}, flags...)...)
		peak := chomptest.WatchAnonymousMemory(p.cmd.Process.Pid)
		knownResult(t, p.wait())
		return peak()
	}
	if free, limited := peakOf("--block-size", "2^26"), peakOf("--memory", "24MiB"); free <= limit || limited > limit || limited == 0 {
		t.Errorf("took %d bytes with a limit of %d, and %d without", limited, limit, free)
	}
}

func TestALimitOnAddressesIsKeptToOrNamed(t *testing.T) {
	t.Parallel()
	limited := func(args ...string) *process {
		cmd := withLimit(command(t, args...), "-v 3000000")
		cmd.Env = append(cmd.Env, "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1") // with cgo, each thread takes addresses
		return launch(t, cmd)
	}
	limited("grundy", "19x19").wait().expect(t, 2, "12 GiB of memory", "ulimit -v")
	limited("game", "box", "5x5x5", "--max-positions", "300000000").wait().expect(t, 2, "510 MiB of memory", "ulimit -v")

	c := newCluster(t)
	c.board, c.blockSize = "22x22", "2^24" // its database is far past the limit
	c.startCoordinator("--no-collect")
	worker := limited(c.workerArgs("a")...)
	if c.await("a saved block", func(s query.Status) bool { return s.BlocksDone > 0 || !worker.running() }).BlocksDone == 0 {
		t.Error(worker.wait())
	}
}
