//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/query"
)

// A storeCluster is a cluster whose results go to a directory store.
type storeCluster struct {
	*cluster
	store string
}

func startStoreCluster(t *testing.T) storeCluster {
	t.Helper()
	store := newPath(t)
	return storeCluster{startCluster(t, "--store", store), store}
}

// drain has the frozen worker a seal its results and leave. It returns how many blocks they are.
func (c storeCluster) drain() uint64 {
	c.t.Helper()
	const name = "a"
	c.workers[name].signal(syscall.SIGTERM)
	c.workers[name].signal(syscall.SIGCONT)
	c.workers[name].wait().expect(c.t, 0, "draining")
	must(c.t, os.RemoveAll(filepath.Join(c.data, name)))
	return workerRow(c.midSearch(), name).BlocksComputed
}

// expectWhole requires the store to be a database by itself, and the only one.
func (c storeCluster) expectWhole() {
	c.t.Helper()
	if shards := shardsOf(c.t, c.db); len(shards) > 0 {
		c.t.Errorf("the coordinator kept %v", shards)
	}
	run(c.t, "verify", "--db", c.store).expect(c.t, 0)
	if got := solveKnown(c.t, c.board, newPath(c.t), "--store", c.store); got.BlocksComputed != 0 {
		c.t.Errorf("the store lacked %d blocks", got.BlocksComputed)
	}
}

func TestStoreOutlivesTheWorkerThatSealedIt(t *testing.T) {
	t.Parallel()
	c := startStoreCluster(t)
	c.pause()
	c.drain()
	c.resume()
	c.finish(0, 0)
	c.workers["b"].wait().expect(t, 0)
	run(t, "openings", "--min", "2", "--db", c.db).expect(t, 0, "(4,9) (5,6)")
	c.expectWhole()
}

func TestStoreAloneIsEnoughToGoOn(t *testing.T) {
	t.Parallel()
	c := startStoreCluster(t)
	c.pause()
	sealed := c.drain()
	c.coordinator.kill() // before it has published that
	c.workers["b"].kill()
	must(t, os.RemoveAll(c.db))
	must(t, os.RemoveAll(c.data))
	inStore := halfDone(t, c.store).BlocksDone // b may have put a shard there as it was frozen
	if inStore < sealed {
		t.Fatalf("the store has %d of the %d blocks that were handed over", inStore, sealed)
	}

	c.startCoordinator("--store", c.store)
	c.startWorkers("a", "b")
	if got := c.finish(inStore, 0); got.BlocksComputed != got.Blocks-inStore {
		t.Errorf("computed %d of %d blocks, with %d in the store", got.BlocksComputed, got.Blocks, inStore)
	}
	c.expectWhole()
}

func TestStoreGetsWhatWorkersHeldWhenEverythingWasKilled(t *testing.T) {
	t.Parallel()
	c := startStoreCluster(t)
	before := c.pause()
	c.coordinator.kill()
	c.workers["a"].kill()
	c.workers["b"].kill()
	c.startWorkers("a", "b")
	c.startCoordinator("--rejoin-wait=2m") // the database remembers its store
	c.finish(before.BlocksDone, 2*inFlight)
	c.expectWhole()
}

func TestStoreTakesOverADatabaseThatWasBegunWithoutOne(t *testing.T) {
	t.Parallel()
	c := storeCluster{newCluster(t), newPath(t)}
	c.db = killedHalfWay(t)
	before := halfDone(t, c.db)
	c.startCoordinator("--store", c.store)
	c.startWorkers("a", "b")
	c.finish(before.BlocksDone, 0)
	c.expectWhole()
}

func TestStoreHasEverythingAfterAStop(t *testing.T) {
	t.Parallel()
	c := startStoreCluster(t)
	c.pause()
	stop := start(t, "stop", "--server", c.address)
	c.coordinator.awaitLog("stop")
	c.resume()
	stop.wait().expect(t, 0)
	c.coordinator.wait()
	before := halfDone(t, c.store)
	if got := solveKnown(t, c.board, newPath(t), "--store", c.store, "--block-size", slowBlocks); got.BlocksComputed != before.Blocks-before.BlocksDone {
		t.Errorf("computed %d blocks, with %d of %d done", got.BlocksComputed, before.BlocksDone, before.Blocks)
	}
	if before.BlocksDone < 80 {
		t.Errorf("only %d blocks were sealed", before.BlocksDone)
	}
}

func TestStoreFencesOffTheEarlierCoordinator(t *testing.T) {
	t.Parallel()
	first := startStoreCluster(t)
	first.pause()
	first.coordinator.signal(syscall.SIGSTOP)

	second := storeCluster{newCluster(t), first.store}
	run(t, second.coordinatorArgs("--store", second.store)...).expect(t, 1, "in use", "--take-over")
	second.startCoordinator("--store", second.store, "--take-over")
	second.startWorkers("a", "b")
	second.finish(0, 0)
	summary, err := os.ReadFile(filepath.Join(first.store, "summary"))
	must(t, err)

	first.coordinator.signal(syscall.SIGCONT)
	first.resume()
	first.coordinator.wait().expect(t, 1, "claimed by another chomp")
	after, err := os.ReadFile(filepath.Join(first.store, "summary"))
	must(t, err)
	if string(after) != string(summary) {
		t.Errorf("the earlier coordinator published %s", after)
	}
	second.expectWhole()
}

func TestStoreRefusesOtherSearchesAndOtherDisks(t *testing.T) {
	t.Parallel()
	c := storeCluster{newCluster(t), newPath(t)}
	c.startCoordinator("--store", c.store)
	c.coordinator.freeze() // its heartbeat is a file too
	before := fingerprint(t, c.store)
	run(t, "solve", "12x13", "--db", solved(t, "12x12"), "--store", c.store).expect(t, 2, "another search")
	run(t, "solve", "13x13", "--db", newPath(t), "--store", c.store).expect(t, 2, "12x12")
	if fingerprint(t, c.store) != before {
		t.Error("a refused search changed the store")
	}

	// This is what a worker sees whose path leads to another disk.
	other := newPath(t)
	solved(t, "12x12", "--store", other)
	must(t, os.RemoveAll(c.store))
	must(t, os.Rename(other, c.store))
	c.coordinator.signal(syscall.SIGCONT)
	c.startWorker("a").wait().expect(t, 1, "not the search's store")
}

func TestStoreThatVanishesIsWaitedFor(t *testing.T) {
	t.Parallel()
	c := startStoreCluster(t)
	c.pause()
	c.drain() // b now needs the store's copy of those results
	aside := newPath(t)
	must(t, os.Rename(c.store, aside))
	c.resume()
	c.workers["b"].awaitLog("waiting for the store")
	c.await("the status to say so", func(s query.Status) bool { return strings.Contains(s.Waiting, "store") })
	must(t, os.Rename(aside, c.store))
	c.finish(0, 0)
	c.expectWhole()
}

func TestStoreThatIsAwayWhenAWorkerJoinsAgainIsWaitedFor(t *testing.T) {
	t.Parallel()
	c, aside := storeCluster{newCluster(t), newPath(t)}, newPath(t)
	c.startCoordinator("--store", c.store, quickTimeout)
	c.startWorker("a")
	c.pause()
	c.coordinator.awaitLog("has been silent")
	must(t, os.Rename(c.store, aside))
	c.startWorker("new").wait().expect(t, 1, c.store, "empty or not there")
	c.resume()
	c.workers["a"].awaitLog("(?s)msg=joined.*msg=joined.*waiting for the store")
	must(t, os.Rename(aside, c.store))
	knownResult(t, c.coordinator.wait())
	c.expectWhole()
}

func TestStoreThatIsAwayCostsAWorkerNothing(t *testing.T) {
	t.Parallel()
	c, aside := storeCluster{newCluster(t), newPath(t)}, newPath(t)
	c.startCoordinator("--store", c.store)
	c.startWorker("a", "--wait-timeout=2s")
	c.pause()
	must(t, os.Rename(c.store, aside))
	c.resume()
	c.workers["a"].wait().expect(t, 1, c.store, "the results stay in")
	must(t, os.Rename(aside, c.store))
	c.startWorker("a")
	c.finish(0, inFlight)
	c.expectWhole()
}

func TestStoreThatIsFullIsNamedAndTheWaitCanBeEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(p *process, db string){
		"Ctrl-C": func(p *process, _ string) { p.signal(os.Interrupt) },
		"stop":   func(p *process, db string) { run(p.t, "stop", "--db", db).expect(p.t, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk, fill, empty := smallDisk(t)
			db, store := newPath(t), filepath.Join(disk, "store")
			p := start(t, "solve", slowBoard, "--db", db, "--store", store, "--block-size", slowBlocks, "--threads", "1")
			reached := freezeAt(t, p, db, 10)
			fill()
			p.signal(syscall.SIGCONT)
			eventually(t, "the status to say so", func() bool { return strings.Contains(statusOf(t, db).Waiting, "no space left") })
			end(p, db)
			p.wait().expect(t, 130, "to resume")
			empty()
			if got := solveKnown(t, slowBoard, db, "--block-size", slowBlocks); got.BlocksComputed > got.Blocks-reached || len(shardsOf(t, db)) > 0 {
				t.Errorf("computed %d of %d blocks, with %d done, and left %v", got.BlocksComputed, got.Blocks, reached, shardsOf(t, db))
			}
		})
	}
}

func TestACommandWithNothingToWriteClaimsNothing(t *testing.T) {
	t.Parallel()
	c := storeCluster{newCluster(t), newPath(t)}
	source := solved(t, "12x12")
	publishKnown(t, source, c.store)
	c.board = "12x13"
	c.startCoordinator("--store", c.store)
	solveKnown(t, "8x10", newPath(t), "--store", c.store)
	publishKnown(t, source, c.store)
	run(t, "repair", "--db", c.store).expect(t, 0)
	run(t, "solve", "12x13", "--db", newPath(t), "--store", c.store).expect(t, 1, "in use")
	run(t, "repair", "--recompute", "--db", c.store).expect(t, 1, "in use")
	c.startWorker("a")
	c.coordinator.wait().expect(t, 0)
}

func TestAStoreThatIsPutBackFromABackupIsNotCalledDone(t *testing.T) {
	t.Parallel()
	store := newPath(t)
	db := solved(t, "8x8", "--store", store)
	backup := copyOf(t, store)
	solveKnown(t, "8x10", db)
	must(t, errors.Join(os.RemoveAll(store), os.Rename(backup, store)))
	if got := run(t, "status", "--db", db).expect(t, 3, store, "chomp repair --db "+db); strings.Contains(got.stdout, "done") {
		t.Error(got)
	}
	run(t, "repair", "--db", db).expect(t, 0)
	solveKnown(t, "8x10", db)
	run(t, "verify", "--full", "--db", db).expect(t, 0)
}

func TestStoreThatRotsStopsTheSearchUntilARepair(t *testing.T) {
	t.Parallel()
	c := storeCluster{newCluster(t), newPath(t)}
	c.startCoordinator("--store", c.store)
	c.startWorker("a")
	c.pause()
	c.drain()
	lost := databases.Entries(t, c.store)[0].Shard.String()
	must(t, os.Truncate(lost, 100))
	c.startWorker("b")
	c.coordinator.wait().expect(t, 3, filepath.Base(lost))
	run(t, "repair", "--db", c.db).expect(t, 0)
	solveKnown(t, c.board, c.db)
	c.expectWhole()
}

func TestStoreLetsWorkersKeepToTheirCacheDisk(t *testing.T) {
	t.Parallel()
	const cacheDisk = 512 << 10
	c := storeCluster{newCluster(t), newPath(t)}
	c.board, c.blockSize = "16x16", "2^21"
	c.startCoordinator("--store", c.store, "--stay")
	for _, name := range []string{"a", "b"} {
		c.startWorker(name, "--cache-disk", "512KiB")
	}
	status := c.await("the end", func(s query.Status) bool { return s.State == "done" })
	for name := range c.workers {
		eventually(t, "eviction", func() bool { return bytesUnder(filepath.Join(c.data, name)) < 3*cacheDisk })
		if row := workerRow(status, name); row.BlocksComputed > 0 && row.FetchedBytes == 0 {
			t.Errorf("%+v fetched nothing", row)
		}
	}
	if stored := bytesUnder(c.store); stored < 8*cacheDisk {
		t.Errorf("a store of %d bytes would fit the caches", stored)
	}
	run(t, "query", "16x16", "--server", c.address).expect(t, 0, "(2,2)")
	run(t, "stop", "--server", c.address).expect(t, 0)
	c.finish(0, 0)
	c.expectWhole()
}
