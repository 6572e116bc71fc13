//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// This search waits on the disk for each of its 1,000-odd small blocks, so a fault
// can land in the middle while the test costs little CPU.
const slowBoard, slowBlocks = "12x12", "4000"

func startSlowSolve(t *testing.T, db string) *process {
	t.Helper()
	return start(t, "solve", slowBoard, "--db", db, "--block-size", slowBlocks, "--threads", "1", "--json")
}

// freezeAt stops a search with SIGSTOP once it has done so many blocks, and returns
// how many it was known to have done by then.
func freezeAt(t *testing.T, p *process, db string, blocks uint64) uint64 {
	t.Helper()
	var socket string
	eventually(t, "the search to listen", func() bool {
		socket = catalog.Look(t.Context(), db).Socket
		return socket != "" || !p.running()
	})
	running, err := rpc.NewClient(t.Context(), "the search", rpc.Unix(socket), nil)
	must(t, err)
	defer func() { must(t, running.Close()) }()
	var status query.Status
	eventually(t, "the search to get on", func() bool {
		status, err = running.Status(t.Context())
		must(t, err)
		return status.BlocksDone >= blocks
	})
	p.freeze()
	if status.State != "running" {
		t.Fatalf("the search was %s before the fault", status.State)
	}
	return status.BlocksDone
}

// halfDone returns the status of a stopped search, which must be under way.
func halfDone(t *testing.T, db string) query.Status {
	t.Helper()
	status := statusOf(t, db)
	if status.State != "stopped" || status.BlocksDone == 0 || status.BlocksDone >= status.Blocks || status.LayersDone >= status.Layers {
		t.Fatalf("the fault did not land mid-search: %+v", status)
	}
	return status
}

func killedHalfWay(t *testing.T) (db string) {
	t.Helper()
	db = newPath(t)
	p := startSlowSolve(t, db)
	freezeAt(t, p, db, 200)
	p.kill()
	halfDone(t, db)
	return db
}

// finishExactly resumes a search, which must compute just the blocks not yet done.
func finishExactly(t *testing.T, db string) {
	t.Helper()
	before := halfDone(t, db)
	if got := solveKnown(t, slowBoard, db, "--block-size", slowBlocks); got.BlocksComputed != before.Blocks-before.BlocksDone {
		t.Errorf("computed %d blocks, with %d of %d done", got.BlocksComputed, before.BlocksDone, before.Blocks)
	}
}

func TestKillAgainAndAgainLosesNoFinishedBlock(t *testing.T) {
	t.Parallel()
	random, db, done := rand.New(rand.NewPCG(1, 1)), newPath(t), uint64(0)
	for range 8 {
		p := startSlowSolve(t, db)
		reported := freezeAt(t, p, db, done+1+random.Uint64N(40))
		p.kill()
		run(t, "query", "3,2", "--db", db).expect(t, 0, "is P")
		if done = halfDone(t, db).BlocksDone; done < reported {
			t.Fatalf("%d blocks were reported done, and %d survived", reported, done)
		}
	}
	finishExactly(t, db)
	logs, _ := filepath.Glob(filepath.Join(db, "log-*"))
	if files, _ := os.ReadDir(db); len(files) != 2+len(logs)+len(shardsOf(t, db)) {
		t.Errorf("the finished directory holds %v", files)
	}
}

func TestKillWhileTheDirectoryIsBeingMade(t *testing.T) {
	t.Parallel()
	for delay := range 12 {
		db := newPath(t)
		p := startSlowSolve(t, db)
		for _, err := os.Stat(db); err != nil && p.running(); _, err = os.Stat(db) {
			time.Sleep(20 * time.Microsecond)
		}
		time.Sleep(time.Duration(delay*delay) * 100 * time.Microsecond)
		if p.kill(); p.wait().code != -1 {
			t.Fatal("the kill came too late")
		}
		solveKnown(t, slowBoard, db)
	}
}

func TestInterruptSavesAndSaysHowToGoOn(t *testing.T) {
	t.Parallel()
	db := newPath(t)
	p := startSlowSolve(t, db)
	reported := freezeAt(t, p, db, 100)
	p.signal(syscall.SIGINT)
	p.signal(syscall.SIGCONT)
	got := p.wait().expect(t, 130, "progress saved")
	_, advice, _ := strings.Cut(got.stderr, "run: chomp ")
	before := halfDone(t, db)
	if resumed := knownResult(t, run(t, strings.Fields(advice)...)); before.BlocksDone < reported || resumed.BlocksComputed != before.Blocks-before.BlocksDone {
		t.Errorf("%d blocks reported, %d of %d saved, %d computed by %q", reported, before.BlocksDone, before.Blocks, resumed.BlocksComputed, advice)
	}
}

func TestADirectoryInUseRefusesASecondSearchAndAnswersQueries(t *testing.T) {
	t.Parallel()
	db := killedHalfWay(t)
	// With no worker, it stays half done for as long as the test needs.
	owner := start(t, "coordinator", slowBoard, "--db", db, "--listen", "127.0.0.1:0")
	owner.awaitLog("coordinating")
	run(t, "solve", slowBoard, "--db", db).expect(t, 1, "in use", fmt.Sprint(owner.cmd.Process.Pid))
	run(t, "query", "5,5,3", "--db", db).expect(t, 0, "is P")
	run(t, "query", slowBoard, "--db", db).expect(t, 4, "not reached")
	run(t, "openings", "--db", db).expect(t, 4, "(2,2)", "not solved yet")
	if status := statusOf(t, db); status.State != "running" {
		t.Errorf("got %+v", status)
	}
	if private, err := os.Stat(filepath.Dir(catalog.Look(t.Context(), db).Socket)); err != nil || private.Mode().Perm() != 0o700 {
		t.Errorf("the socket is not in a private directory: %v", err)
	}
	owner.signal(syscall.SIGTERM)
	owner.wait().expect(t, 130, "chomp coordinator")
}

func TestASolveInProgressRefusesASecond(t *testing.T) {
	t.Parallel()
	db := newPath(t)
	first := startSlowSolve(t, db)
	freezeAt(t, first, db, 10)
	if second := run(t, "solve", slowBoard, "--db", db).expect(t, 1, "in use"); strings.Count(second.stderr, "\n") != 1 {
		t.Errorf("it said more than its refusal: %v", second)
	}
	first.signal(syscall.SIGCONT)
	if got := knownResult(t, first.wait()); got.BlocksComputed != got.Blocks {
		t.Errorf("computed %d of %d blocks", got.BlocksComputed, got.Blocks)
	}
}

func TestAHalfFinishedSearch(t *testing.T) {
	t.Parallel()
	half := killedHalfWay(t)
	t.Run("never guesses", func(t *testing.T) {
		run(t, "query", "5,5,3", slowBoard, "--db", half).expect(t, 4, "5,5,3 is P", "not reached")
	})
	for _, flags := range [][]string{{"--block-size", "2500", "--shards", "9"}, {"--block-size", "50000", "--threads", "3"}, {"--shards", "1"}} {
		t.Run("resumes with "+strings.Join(flags, " "), func(t *testing.T) { solveKnown(t, slowBoard, copyOf(t, half), flags...) })
	}
	t.Run("widens", func(t *testing.T) {
		db := copyOf(t, half)
		got := decode[solveResult](t, run(t, "solve", "12x14", "--db", db, "--json"))
		if want := decode[solveResult](t, run(t, "solve", "12x14", "--json")); got.Digest != want.Digest {
			t.Errorf("got %+v, want %+v", got, want)
		}
		solveKnown(t, slowBoard, db)
	})
	t.Run("solves only what a smaller board needs", func(t *testing.T) {
		db := copyOf(t, half)
		solveKnown(t, "9x10", db)
		halfDone(t, db)
	})
}

func TestAPowerCutThatRollsTheSummaryBack(t *testing.T) {
	t.Parallel()
	earlier := killedHalfWay(t)
	later := copyOf(t, earlier)
	p := startSlowSolve(t, later)
	freezeAt(t, p, later, halfDone(t, earlier).BlocksDone+200)
	p.signal(syscall.SIGINT)
	p.signal(syscall.SIGCONT)
	p.wait().expect(t, 130)
	rolledBack := func(name string) string {
		db := copyOf(t, later)
		indexes, _ := filepath.Glob(filepath.Join(earlier, "index-*.idx"))
		for _, path := range append(indexes, filepath.Join(earlier, name)) {
			must(t, os.WriteFile(filepath.Join(db, filepath.Base(path)), chomptest.Value(os.ReadFile(path)), 0o644))
		}
		return db
	}

	db := rolledBack(catalog.SummaryName)
	if got, want := halfDone(t, db).BlocksDone, halfDone(t, later).BlocksDone; got != want {
		t.Errorf("%d blocks are found, and the shards have %d", got, want)
	}
	finishExactly(t, db)
}

// withFileLimit makes writes past so many 512-byte blocks of any file fail, as on
// a full disk.
func withFileLimit(cmd *exec.Cmd, blocks int) *exec.Cmd {
	return withLimit(cmd, fmt.Sprint("-f ", blocks))
}

func withLimit(cmd *exec.Cmd, ulimit string) *exec.Cmd {
	cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `ulimit $0 && exec "$@"`, ulimit}, cmd.Args)
	return cmd
}

// smallDisk mounts a filesystem of its own, or skips a test that may not. fill uses
// up all but a little of it, and empty undoes that.
func smallDisk(t *testing.T) (dir string, fill, empty func()) {
	t.Helper()
	dir = t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=16m", "chomp-test", dir).CombinedOutput(); err != nil {
		t.Skipf("mounting a tmpfs needs root on Linux: %s", output)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", "-l", dir).Run()) })
	ballast := filepath.Join(dir, "ballast")
	fill = func() {
		if err := os.WriteFile(ballast, make([]byte, 16<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
	}
	return dir, fill, func() { must(t, os.Remove(ballast)) }
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	t.Run("by a file size limit", func(t *testing.T) {
		db := newPath(t)
		limited := withFileLimit(command(t, "solve", slowBoard, "--db", db, "--block-size", slowBlocks, "--shards", "1"), 512)
		launch(t, limited).wait().expect(t, 1, "cannot write", db)
		finishExactly(t, db)
	})
	t.Run("on a real filesystem", func(t *testing.T) {
		disk, fill, empty := smallDisk(t)
		db := filepath.Join(disk, "db")
		p := startSlowSolve(t, db)
		reported := freezeAt(t, p, db, 20)
		fill()
		p.signal(syscall.SIGCONT)
		p.wait().expect(t, 1, "no space left")
		run(t, "solve", slowBoard, "--db", db).expect(t, 2, "of disk")
		if empty(); halfDone(t, db).BlocksDone < reported {
			t.Error("finished blocks were lost")
		}
		finishExactly(t, db)
	})
}

// freeze returns once the process has stopped, or ended.
func (p *process) freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	eventually(p.t, "the process to stop", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.cmd.Process.Pid))
		return !slices.ContainsFunc(threads, func(thread string) bool {
			stat, _ := os.ReadFile(thread)
			return bytes.Contains(stat, []byte(") R ")) || bytes.Contains(stat, []byte(") D ")) || bytes.Contains(stat, []byte(") S "))
		})
	})
}
