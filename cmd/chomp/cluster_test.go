//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// inFlight is the most leases that a one-thread worker holds, and so the most
// blocks that losing its session can cost.
const inFlight = 4

var loopbackHosts atomic.Uint32

// freeAddress returns a loopback port. On Linux it has a host of its own, so that no
// other test takes it while its server is down.
func freeAddress(t testing.TB) string {
	t.Helper()
	host := "127.0.0.1"
	if n := loopbackHosts.Add(1); runtime.GOOS == "linux" {
		host = fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()%250, n/250, 1+n%250)
	}
	listener, err := net.Listen("tcp", host+":0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

// A cluster is a coordinator of the slow search, and its one-thread workers.
type cluster struct {
	t                 *testing.T
	db, address, data string
	board, blockSize  string
	coordinator       *process
	workers           map[string]*process
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	return &cluster{t: t, board: slowBoard, blockSize: slowBlocks, db: newPath(t), address: freeAddress(t), data: t.TempDir(), workers: map[string]*process{}}
}

// startCluster starts a coordinator with flags, and the workers a and b.
func startCluster(t *testing.T, flags ...string) *cluster {
	t.Helper()
	c := newCluster(t)
	c.startCoordinator(flags...)
	c.startWorkers("a", "b")
	return c
}

// coordinatorArgs lets a worker be frozen for as long as a test takes, unless flags say otherwise.
func (c *cluster) coordinatorArgs(flags ...string) []string {
	return append([]string{"coordinator", c.board, "--db", c.db, "--listen", c.address, "--block-size", c.blockSize, "--json", "--worker-timeout=2m"}, flags...)
}

func (c *cluster) startCoordinator(flags ...string) {
	c.t.Helper()
	c.coordinator = start(c.t, c.coordinatorArgs(flags...)...)
	c.coordinator.awaitLog("coordinating")
}

func (c *cluster) workerArgs(name string, flags ...string) []string {
	return append([]string{"worker", "--join", c.address, "--data", filepath.Join(c.data, name), "--name", name, "--threads", "1"}, flags...)
}

func (c *cluster) startWorker(name string, flags ...string) *process {
	c.t.Helper()
	c.workers[name] = start(c.t, c.workerArgs(name, flags...)...)
	return c.workers[name]
}

// startWorkers lets none of them get far before all have joined.
func (c *cluster) startWorkers(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.startWorker(name).awaitLog("waiting for|msg=joined")
		c.workers[name].signal(syscall.SIGSTOP)
	}
	c.resume()
}

func (c *cluster) resume() {
	for _, w := range c.workers {
		_ = w.cmd.Process.Signal(syscall.SIGCONT) // it may have been killed
	}
}

// await polls the coordinator until its status is as wanted.
func (c *cluster) await(what string, wanted func(query.Status) bool) (status query.Status) {
	c.t.Helper()
	client, err := rpc.Dial(c.t.Context(), c.address, ownSecret(c.t))
	must(c.t, err)
	defer func() { must(c.t, client.Close()) }()
	eventually(c.t, what, func() bool {
		status, err = client.Status(c.t.Context())
		must(c.t, err)
		return wanted(status)
	})
	return status
}

func workerRow(status query.Status, name string) query.WorkerStatus {
	if i := slices.IndexFunc(status.Workers, func(w query.WorkerStatus) bool { return w.Name == name }); i >= 0 {
		return status.Workers[i]
	}
	return query.WorkerStatus{}
}

// pause freezes the workers once each has done some of the search, and makes sure
// that the search is not over.
func (c *cluster) pause() query.Status {
	c.t.Helper()
	c.await("every worker to contribute", func(s query.Status) bool {
		for name := range c.workers {
			if workerRow(s, name).BlocksComputed < 40 {
				return false
			}
		}
		return true
	})
	for _, w := range c.workers {
		w.signal(syscall.SIGSTOP)
	}
	return c.midSearch()
}

// awaitCollection lets frozen workers go on until each has handed a shard over.
func (c *cluster) awaitCollection() query.Status {
	c.t.Helper()
	c.resume()
	eventually(c.t, "a shard from every worker", func() bool {
		return len(databases.Inspect(c.t, c.db).Totals().Produced) == len(c.workers)
	})
	return c.pause()
}

func (c *cluster) midSearch() query.Status {
	c.t.Helper()
	status := c.await("a status", func(query.Status) bool { return true })
	if status.BlocksDone+uint64(inFlight*len(c.workers)) >= status.Blocks {
		c.t.Fatalf("the fault would not land mid-search: %+v", status)
	}
	return status
}

// finish waits for the right digest. The coordinator's last run may have computed
// the blocks that were not done before it, and at most repeats more.
func (c *cluster) finish(doneBefore, repeats uint64) solveResult {
	c.t.Helper()
	got := knownResult(c.t, c.coordinator.wait())
	if got.BlocksComputed > got.Blocks-doneBefore+repeats {
		c.t.Errorf("computed %d of %d blocks, with %d done before and %d repeats allowed", got.BlocksComputed, got.Blocks, doneBefore, repeats)
	}
	return got
}

// expectWhole requires the coordinator's directory to be a database by itself.
func (c *cluster) expectWhole() {
	c.t.Helper()
	if got := solveKnown(c.t, c.board, copyOf(c.t, c.db)); got.BlocksComputed != 0 {
		c.t.Errorf("the coordinator's directory lacked %d blocks", got.BlocksComputed)
	}
}

// segmentsLost adds up what the coordinator has said it will compute again.
func (c *cluster) segmentsLost() (lost uint64) {
	for _, match := range regexp.MustCompile(`to be computed again: (\d+)`).FindAllStringSubmatch(c.coordinator.stderr.String(), -1) {
		n, _ := strconv.ParseUint(match[1], 10, 64)
		lost += n
	}
	return lost
}

func TestClusterSolvesAndEveryoneExits(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startWorkers("a", "b", "c")
	c.workers["a"].awaitLog("waiting for the coordinator")
	c.startCoordinator()
	c.pause()
	run(t, "status", "--server", c.address).expect(t, 0, "running", "layers", "127.0.0.1:")
	watcher := start(t, "status", "--db", c.db, "--watch", "--json")
	eventually(t, "the first status", func() bool { return watcher.stdout.String() != "" })
	c.resume()

	result := c.finish(0, 0)
	for _, w := range c.workers {
		w.wait().expect(t, 0)
	}
	c.expectWhole()
	seen := decodeLines[query.Status](t, watcher.wait().expect(t, 0).stdout)
	last, credited := seen[len(seen)-1], uint64(0)
	for _, w := range last.Workers {
		credited += w.BlocksComputed
	}
	if seen[0].State != "running" || last.State != "done" || len(last.Workers) != 3 || credited != result.Blocks {
		t.Errorf("the watch went from %+v to %+v", seen[0], last)
	}
}

func TestSolveAndAClusterFinishEachOthersSearches(t *testing.T) {
	t.Parallel()
	t.Run("cluster after solve", func(t *testing.T) {
		c := newCluster(t)
		c.db = killedHalfWay(t)
		before := halfDone(t, c.db)
		c.startCoordinator()
		c.startWorkers("a", "b")
		c.finish(before.BlocksDone, 0)
		c.expectWhole()
	})
	for _, flags := range [][]string{nil, {"--no-collect"}} {
		t.Run(fmt.Sprint("solve after cluster ", flags), func(t *testing.T) {
			c := startCluster(t, flags...)
			c.pause()
			if len(flags) == 0 {
				c.awaitCollection()
			}
			c.coordinator.kill()
			saved := decode[struct{ Segments uint64 }](t, run(t, "verify", "--db", c.db, "--json")).Segments
			got := solveKnown(t, slowBoard, c.db, "--block-size", slowBlocks)
			if collecting := len(flags) == 0; (saved > 0) != collecting || got.BlocksComputed != got.Blocks-saved {
				t.Errorf("computed %d of %d blocks, with %d saved", got.BlocksComputed, got.Blocks, saved)
			}
		})
	}
}

func TestWithoutCollectionTheDataIsReadOnWorkersAndGatheredLater(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--no-collect", "--stay")
	c.await("the end", func(s query.Status) bool { return s.State == "done" })
	run(t, "query", slowBoard, "--server", c.address).expect(t, 0, "(2,2)")
	run(t, "openings", "--min", "2", "--server", c.address).expect(t, 0, "(4,9) (5,6)")
	eventually(t, "the result", func() bool { return c.coordinator.stdout.String() != "" })
	c.coordinator.signal(syscall.SIGTERM)
	result := c.finish(0, 0)
	for _, w := range c.workers {
		w.wait().expect(t, 0)
	}
	if shards := shardsOf(t, c.db); len(shards) > 0 {
		t.Errorf("collected %v", shards)
	}
	run(t, "query", "5,5,3", "--db", c.db).expect(t, 4, "only on its workers")

	c.startCoordinator("--rejoin-wait", "2m")
	c.startWorkers("a", "b")
	c.finish(result.Blocks, 0)
	c.expectWhole()
}

func TestADrainedWorkerLeavesNothingToRepeat(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.pause()
	c.workers["a"].signal(syscall.SIGTERM)
	// b stays frozen until a has gone, so that a's drain cannot outlast the search.
	c.workers["a"].signal(syscall.SIGCONT)
	c.workers["a"].wait().expect(t, 0, "draining")
	must(t, os.RemoveAll(filepath.Join(c.data, "a")))
	c.midSearch()
	c.resume()
	c.finish(0, 0)
	c.expectWhole()
}

func TestWorkersAreToldWhyTheyCannotJoin(t *testing.T) {
	t.Parallel()
	other := startCluster(t)
	other.pause()
	other.workers["a"].kill()

	c := newCluster(t)
	c.db = killedHalfWay(t)
	c.startWorker("early", "--wait-timeout", "100ms").wait().expect(t, 1, "waiting for the coordinator", "no coordinator has answered")
	c.startCoordinator()
	c.startWorker("small", "--memory", "8MiB").wait().expect(t, 1, "8.0 MiB of memory", "needs")
	c.data = other.data
	c.startWorker("a").wait().expect(t, 1, "another search")
	c.startWorker("b").wait().expect(t, 1, "in use")
}

func TestACoordinatorWithNoWorkersGivesUp(t *testing.T) {
	t.Parallel()
	run(t, newCluster(t).coordinatorArgs("--wait-timeout", "200ms")...).expect(t, 1, "no worker")
}

func TestASignalledCoordinatorFirstCollectsTheOpenShards(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--shards", "1")
	before := c.pause()
	c.coordinator.signal(syscall.SIGTERM)
	c.resume()
	c.coordinator.wait().expect(t, 130, "progress saved")
	if saved := statusOf(t, c.db); saved.PositionsDone-saved.Uncollected < before.PositionsDone {
		t.Errorf("%d positions were solved, and then came %+v", before.PositionsDone, saved)
	}
	c.workers["a"].awaitLog("the coordinator is stopping")
}
