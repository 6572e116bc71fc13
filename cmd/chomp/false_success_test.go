//go:build unix

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/store"
)

// fileFaults are what may befall a file while a process has it open.
var fileFaults = map[string]func(path string) error{
	"deleted": os.Remove,
	"emptied": func(path string) error { return os.Truncate(path, 0) },
}

// startWithOneWorker returns once the worker's results have begun to arrive.
func startWithOneWorker(t *testing.T, flags ...string) *cluster {
	t.Helper()
	c := newCluster(t)
	c.startCoordinator(flags...)
	c.startWorker("a")
	c.await("some results", func(s query.Status) bool { return s.BlocksDone >= 10 })
	return c
}

func TestAFileThatFailsUnderASearchEndsItWithItsName(t *testing.T) {
	t.Parallel()
	for name, fault := range fileFaults {
		// befall strikes a file while its process is frozen, so that an open shard keeps its name.
		befall := func(t *testing.T, p *process, dir, pattern string) (file string) {
			eventually(t, pattern, func() bool {
				p.freeze()
				defer p.signal(syscall.SIGCONT)
				files, _ := filepath.Glob(filepath.Join(dir, pattern))
				if len(files) == 0 || strings.HasPrefix(pattern, "open") && (len(files) > 1 || !holdsBolt(t, files[0])) {
					return false
				}
				file = files[0]
				must(t, fault(file))
				return true
			})
			return file
		}
		for _, pattern := range []string{"log-00000001", "shard-*.db", "open-*.db"} {
			t.Run("solve, "+name+" "+pattern, func(t *testing.T) {
				db := newPath(t)
				p := startSlowSolve(t, db)
				file := befall(t, p, db, pattern)
				p.wait().expect(t, 3, strings.TrimPrefix(filepath.Base(file), "open-"))
			})
		}
		t.Run("coordinator, "+name, func(t *testing.T) {
			c := startWithOneWorker(t)
			c.await("a collection", func(s query.Status) bool { return s.PositionsDone > s.Uncollected+1_000_000 })
			file := databases.Entries(t, c.db)[0].Shard.String()
			must(t, fault(file))
			c.coordinator.wait().expect(t, 3, file)
			c.workers["a"].awaitLog("waiting for the coordinator") // it keeps its results
		})
		t.Run("worker, "+name, func(t *testing.T) {
			c := startWithOneWorker(t, "--no-collect")
			file := befall(t, c.workers["a"], filepath.Join(c.data, "a"), "shard-*.db")
			c.workers["a"].wait().expect(t, 3, file)
		})
	}
}

// holdsBolt tells an open shard that has results from one that is being begun.
func holdsBolt(t *testing.T, path string) bool {
	return bytes.Count(chomptest.Value(os.ReadFile(path)), []byte(search.WorkerName)) > 1 && !t.Failed()
}

func TestNoRepairIsAdvisedForADirectoryThatIsGone(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startCoordinator()
	must(t, os.Rename(c.db, newPath(t)))
	if got := c.coordinator.wait().expect(t, 3, c.db); strings.Contains(got.stderr, "chomp repair") {
		t.Error(got)
	}
}

func TestServeOwnsUpToAShardThatIsEmptiedUnderIt(t *testing.T) {
	t.Parallel()
	db := solved(t, "12x12", "--shards", "1")
	site, file := serveOnLoopback(t, nil, "serve", "--db", db), shardsOf(t, db)[0]
	run(t, "status", "--server", site.grpc).expect(t, 0, "done")
	must(t, os.Truncate(file, 0))
	if body := site.get("/v1/positions/12x12", "", 500); !strings.Contains(body, file) {
		t.Errorf("got %s", body)
	}
	eventually(t, "the status to name it", func() bool { return strings.Contains(site.get("/v1/status", "", 200), file) })
	run(t, "status", "--server", site.grpc).expect(t, 3, file)
}

func TestVerifyDoesNotCallSoundWhatWasDeletedMeanwhile(t *testing.T) {
	t.Parallel()
	db := solved(t, "8x10")
	file := shardsOf(t, db)[0]
	deleteIt := func(string, uint64) (func(uint64), func()) {
		return func(uint64) {}, func() { must(t, os.RemoveAll(file)) }
	}
	report, err := check.Verify(t.Context(), db, check.VerifyOptions{Observer: check.Observer{Meter: deleteIt}})
	must(t, err)
	if err := report.Err(); exitCode(err) != 3 || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v", err)
	}
}

func TestASearchThatLosesItsResultsWhileItStaysDoesNotEndAsDone(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.board = "8x8"
	c.startCoordinator("--no-collect", "--stay")
	c.startWorker("a")
	eventually(t, "the result", func() bool { return c.coordinator.stdout.String() != "" })
	c.workers["a"].signal(syscall.SIGTERM)
	c.await("the loss", func(s query.Status) bool { return s.State == query.Running })
	run(t, "stop", "--server", c.address).expect(t, 0)
	c.coordinator.wait().expect(t, 130, "to resume")
}

func TestADisputeIsRefusedOnEveryRouteUntilARepair(t *testing.T) {
	t.Parallel()
	const dispute = "a and b differ"
	here := t.TempDir()
	db := filepath.Join(here, "chomp-8x10")
	solveKnown(t, "8x10", db)
	before := chomptest.Value(store.Open(db))
	site := serveOnLoopback(t, nil, "serve", "--db", db)
	databases.Dispute(t, db, dispute)
	eventually(t, "those who have it open to learn of it", func() bool {
		_, err := before.IsP([]int{5, 3})
		return errors.Is(err, store.ErrDamaged) && strings.Contains(site.get("/v1/status", "", 200), dispute)
	})

	for _, where := range []string{"", " --db chomp-8x10", " --server " + site.grpc} {
		if got := runIn(t, here, "", strings.Fields("status"+where)...).expect(t, 0, dispute); strings.Contains(got.stdout, "digest") {
			t.Errorf("the status vouches for it: %v", got)
		}
		for _, verb := range []string{"query 5,3", "play 2x2", "openings", "count", "export --box 2x2"} {
			if got := runIn(t, here, "quit\n", strings.Fields(verb+where)...).expect(t, 3, dispute, "chomp repair"); got.stdout != "" {
				t.Errorf("%s%s printed %q", verb, where, got.stdout)
			}
			runIn(t, here, "quit\n", strings.Fields(verb+where+" --allow-disputed")...).expect(t, 0, dispute)
		}
	}
	for _, path := range []string{"/v1/positions/5,3", "/v1/openings"} {
		if body := site.get(path, "", 500); !strings.Contains(body, dispute) || !strings.Contains(body, `"damaged"`) {
			t.Errorf("%s: got %s", path, body)
		}
	}
	serveOnLoopback(t, nil, "serve", "--db", db, "--allow-disputed").get("/v1/positions/5,3", "", 200)
	runIn(t, here, "", "hunt", "--max-cells", "6", "--db", db).expect(t, 3, dispute)
	if _, err := store.Open(db); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("store.Open gave %v", err)
	}
	if allowed := chomptest.Value(store.Open(db, store.AllowDisputed())); allowed.Dispute() != dispute || !chomptest.Value(allowed.IsP([]int{2, 1})) {
		t.Errorf("with the option, the dispute is %q", allowed.Dispute())
	}
	for _, board := range []string{"8x10", "8x11"} {
		if got := run(t, "solve", board, "--db", db).expect(t, 3, dispute, "chomp repair --db "+db); got.stdout != "" {
			t.Errorf("it gave a result: %v", got)
		}
	}
	if status := statusOf(t, db); status.Cols != 11 || status.PositionsDone != status.Positions {
		t.Errorf("the search did not go on to the end: %+v", status)
	}

	verifyFinds(t, db, dispute)
	run(t, "repair", "--db", db).expect(t, 0)
	eventually(t, "those who have it open to follow", func() bool {
		_, cols := before.Box()
		return cols == 11 && before.Dispute() == "" && !strings.Contains(site.get("/v1/status", "", 200), dispute)
	})
	site.get("/v1/positions/8x11", "", 200)
	solveKnown(t, "8x10", db)
}
