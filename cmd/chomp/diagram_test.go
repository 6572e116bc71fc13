//go:build unix

package main

import (
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
)

func expectKnownSolid(t *testing.T, got solveResult, board string) {
	t.Helper()
	solids := known.Solids()
	want := solids[slices.IndexFunc(solids, func(s known.Solid) bool { return s.String() == board })]
	if got.PPositions != want.PPositions || got.Digest != want.Digest || !slices.Equal(got.WinningMoves, want.WinningMoves) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCubeResumesInsideItsLastSlice(t *testing.T) {
	t.Parallel()
	db := newPath(t)
	p := start(t, "solve", "4x4x4", "--db", db, "--block-size", "250", "--json")
	freezeAt(t, p, db, 200) // the last slice begins in block 99
	p.kill()
	before := halfDone(t, db)
	got := decode[solveResult](t, run(t, "solve", "--db", db, "--block-size", "250", "--json"))
	expectKnownSolid(t, got, "4x4x4")
	if got.BlocksComputed != before.Blocks-before.BlocksDone {
		t.Errorf("computed %d blocks, and %d of %d were done", got.BlocksComputed, before.BlocksDone, before.Blocks)
	}
}

func TestBoxOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.board, c.blockSize = "3x3x11", "3000"
	c.startCoordinator(quickTimeout)
	c.startWorkers("a")
	c.pause()
	c.workers["a"].kill()
	c.startWorker("b")
	expectKnownSolid(t, decode[solveResult](t, c.coordinator.wait()), "3x3x11")
}
