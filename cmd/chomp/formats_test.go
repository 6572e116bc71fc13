//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func formatFixture(t *testing.T, format int, name string) string {
	t.Helper()
	return copyOf(t, filepath.Join("..", "..", "store", "testdata", fmt.Sprint("format-", format), name))
}

// A fixture is a database in store/testdata. One with a store has a folder for its --db too.
type fixture struct {
	format           int
	name             string
	board, blockSize string
	hasStore         bool
}

var (
	finishedFixtures = []fixture{
		{1, "finished", "8x10", "2000", false},
		{2, "finished", "8x10", "2000", true},
		{3, "finished", testShape, "1000", false},
		{3, "store", testShape, "1000", true},
		{4, "finished", "8x10", "2000", false},
	}
	halfFinishedFixtures = []fixture{
		{1, "half-finished", "8x10", "300", false},
		{2, "half-finished", "8x10", "300", true},
		{3, "half-finished", testShape, "100", false},
		{3, "half-store", testShape, "100", true},
		{4, "half-finished", "8x10", "300", false},
	}
)

func forEachFixture(t *testing.T, fixtures []fixture, test func(t *testing.T, f fixture, dir string)) {
	for _, f := range fixtures {
		t.Run(fmt.Sprint(f.format, " ", f.name), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, os.Rename(formatFixture(t, f.format, f.name), f.shardsIn(dir)))
			if f.hasStore {
				must(t, os.Rename(formatFixture(t, f.format, f.name+"-db"), filepath.Join(dir, "db")))
			}
			test(t, f, dir)
		})
	}
}

func (fixture) shardsIn(dir string) string { return filepath.Join(dir, "results") }

func (f fixture) solveArgs(dir, board string, flags ...string) []string {
	args := append([]string{"solve", board, "--json"}, flags...)
	if f.hasStore {
		return append(args, "--db", filepath.Join(dir, "db"), "--store", f.shardsIn(dir))
	}
	return append(args, "--db", f.shardsIn(dir))
}

func rightResult(t *testing.T, o outcome, board string) solveResult {
	t.Helper()
	if strings.Contains(board, "x") {
		return knownResult(t, o)
	}
	return shapeByTheRules(t, o, board).solveResult
}

// mountReadOnly does nothing where it may not mount.
func mountReadOnly(t *testing.T, dir string) (unmount func()) {
	if exec.Command("mount", "--bind", "-o", "ro", dir, dir).Run() != nil {
		return func() {}
	}
	unmount = sync.OnceFunc(func() { must(t, exec.Command("umount", "-l", dir).Run()) })
	t.Cleanup(unmount)
	return unmount
}

func TestFinishedDatabasesOfEveryFormatAreReadInPlaceAndWidened(t *testing.T) {
	forEachFixture(t, finishedFixtures, func(t *testing.T, f fixture, dir string) {
		results := f.shardsIn(dir)
		before, unmount := fingerprint(t, results), mountReadOnly(t, results)
		for _, verb := range []string{"verify --full --recompute", "status", "query 2,1", "openings", "export"} {
			run(t, append(strings.Fields(verb), "--db", results)...).expect(t, 0)
		}
		if got := rightResult(t, run(t, f.solveArgs(dir, f.board)...), f.board); got.BlocksComputed != 0 {
			t.Errorf("computed %d blocks", got.BlocksComputed)
		}
		if fingerprint(t, results) != before {
			t.Error("reading it changed it")
		}
		unmount()

		wider, inside := "8x13", "6x13"
		if f.board == testShape {
			wider, inside = "14,13,9,6,4,4,1", "14,13,9,6,4,4,1"
		}
		run(t, f.solveArgs(dir, wider)...).expect(t, 0, "going on with")
		rightResult(t, run(t, f.solveArgs(dir, inside)...), inside)
		run(t, "verify", "--full", "--db", results).expect(t, 0)
	})
}

func TestHalfFinishedDatabasesOfEveryFormatAreReadInPlaceAndResumed(t *testing.T) {
	forEachFixture(t, halfFinishedFixtures, func(t *testing.T, f fixture, dir string) {
		results := f.shardsIn(dir)
		unmount := mountReadOnly(t, results)
		before := halfDone(t, results)
		run(t, "query", "2,1", "--db", results).expect(t, 0)
		run(t, "verify", "--full", "--db", results).expect(t, 0, "as far as it goes")
		unmount()

		got := rightResult(t, run(t, f.solveArgs(dir, f.board, "--block-size", f.blockSize)...), f.board)
		if got.BlocksComputed != before.Blocks-before.BlocksDone {
			t.Errorf("computed %d blocks, with %d of %d done", got.BlocksComputed, before.BlocksDone, before.Blocks)
		}
	})
}

// The check of the rules has its own ranking, so this fails if either one changes.
func TestStoredBoardsOfThreeDimensionsAndByCellsKeepTheirRanks(t *testing.T) {
	t.Parallel()
	for name, board := range map[string]string{"solid": "3x3x5", "by-cells": "cells:24"} {
		stored := decode[verifyLine](t, run(t, "verify", "--full", "--json", "--db", formatFixture(t, 4, name)))
		fresh := decode[verifyLine](t, run(t, "solve", board, "--json", "--db", newPath(t)))
		if !stored.Complete || stored.Digest != fresh.Digest {
			t.Errorf("%s: got %+v, and a new search has the digest %s", board, stored, fresh.Digest)
		}
	}
}

// collect has a coordinator take all of a board from a worker that holds it.
func collect(t *testing.T, board, db, data string) {
	t.Helper()
	address := freeAddress(t)
	start(t, "worker", "--join", address, "--data", data)
	if got := rightResult(t, run(t, "coordinator", board, "--db", db, "--listen", address, "--json"), board); got.BlocksComputed != 0 {
		t.Errorf("computed %d blocks", got.BlocksComputed)
	}
}

func TestResultsThatAWorkerOfAnyFormatHeldAreCollected(t *testing.T) {
	t.Parallel()
	for format, board := range map[int]string{1: "6x13", 3: testShape, 4: "6x13"} {
		collect(t, board, formatFixture(t, format, "uncollected"), formatFixture(t, format, "worker"))
	}
}

func TestAReleasedHuntGoesOnAndIsNotTakenForADatabase(t *testing.T) {
	t.Parallel()
	dir := formatFixture(t, 1, "hunt")
	before := fingerprint(t, dir)
	fresh := run(t, "hunt", "--max-cells", "30", "--dir", newPath(t), "--json").expect(t, 0)
	if again := run(t, "hunt", "--max-cells", "30", "--dir", dir, "--json").expect(t, 0); again.stdout != fresh.stdout || fingerprint(t, dir) != before {
		t.Errorf("got %v", again)
	}
	run(t, "hunt", "--max-cells", "80", "--dir", dir).expect(t, 0, "8x10")
	run(t, "verify", "--db", dir).expect(t, 2, "the folder of a hunt")
}

// statesOnTheWay runs chomp, stops it after each change to a file, and copies a directory.
// The copies are all that a kill could leave.
func statesOnTheWay(t *testing.T, dir string, args ...string) (states []string) {
	t.Helper()
	strace, err := exec.LookPath("strace")
	if err != nil || exec.Command(strace, "-qq", "-o", os.DevNull, "true").Run() != nil {
		t.Skip("this needs strace")
	}
	const changes = "/^(fsync|ftruncate|pwrite64|linkat|renameat2?|unlinkat)$"
	cmd := command(t, args...)
	cmd.Args = append([]string{"strace", "-f", "-q", "-e", "trace=" + changes, "-e", "inject=" + changes + ":signal=STOP"}, cmd.Args...)
	cmd.Path, cmd.SysProcAttr = strace, &syscall.SysProcAttr{Setpgid: true}
	p := launch(t, cmd)
	t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // it may have ended

	handled, seen := 0, map[string]bool{}
	eventually(t, "the traced command to end", func() bool {
		if log := p.stderr.String(); strings.Contains(log[handled:], "stopped by SIGSTOP") {
			handled = strings.LastIndexByte(log, '\n') + 1
			// Another thread may be in the middle of a change, and is stopped after it.
			state := newPath(t)
			before, err := hashTree(dir)
			err = errors.Join(err, os.CopyFS(state, os.DirFS(dir)))
			if after, _ := hashTree(dir); err == nil && after == before && !seen[before] {
				states, seen[before] = append(states, state), true
			}
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGCONT) // it may have ended
		}
		return !p.running()
	})
	if len(states) < 5 {
		t.Fatalf("only %d states were seen: %v", len(states), p.wait())
	}
	return states
}

func TestAKillAtEveryStepOfAnUpgradeLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes hundreds of processes")
	}
	forEachFixture(t, halfFinishedFixtures[:2], func(t *testing.T, f fixture, dir string) {
		stored := func(dir string) uint64 {
			return decode[struct {
				Stored uint64 `json:"positions_stored"`
			}](t, run(t, "verify", "--json", "--db", f.shardsIn(dir))).Stored
		}
		before := stored(dir)
		for step, state := range statesOnTheWay(t, dir, f.solveArgs(dir, f.board, "--block-size", "2^20")...) {
			if now := stored(state); now < before {
				t.Fatalf("step %d leaves %d of %d positions", step, now, before)
			}
			rightResult(t, run(t, f.solveArgs(state, f.board)...), f.board)
		}
	})
	t.Run("a worker", func(t *testing.T) {
		t.Parallel()
		data := formatFixture(t, 1, "worker")
		for _, state := range statesOnTheWay(t, data, "worker", "--join", freeAddress(t), "--data", data, "--wait-timeout", "1s") {
			collect(t, "6x13", formatFixture(t, 1, "uncollected"), state)
		}
	})
}
