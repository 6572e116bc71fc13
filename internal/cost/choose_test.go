package cost

import (
	"errors"
	"math"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

func choose(t *testing.T, box *lattice.Box, request Resources) Choice {
	t.Helper()
	choice, err := Choose(box, request)
	if err != nil {
		t.Fatal(err)
	}
	return choice
}

func TestDensityIsNearTheKnownCounts(t *testing.T) {
	for _, want := range known.Boxes() {
		predicted := density(chomptest.Box(t, want.Rows, want.Cols)) * float64(want.Positions)
		if ratio := predicted / float64(want.PPositions); want.Positions > 10_000 && math.Abs(ratio-1) > 0.15 {
			t.Errorf("%v: predicted %.2f times its P-positions", want.Board, ratio)
		}
	}
}

func TestThePlanFitsTheMemoryOrIsRefused(t *testing.T) {
	box := chomptest.Box(t, 20, 20)
	for memory := uint64(64 << 20); memory < 64<<30; memory *= 4 {
		if choice := choose(t, box, Resources{Threads: 16, Memory: memory}); choice.MemoryBytes > memory {
			t.Errorf("planned %d bytes in %d", choice.MemoryBytes, memory)
		}
	}
	if _, err := Choose(box, Resources{Threads: 16, Memory: 8 << 20}); !errors.Is(err, failure.ErrInput) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyADatabaseFarPastThePageCacheIsSolvedInBands(t *testing.T) {
	for cache, want := range map[uint64]int{24 << 30: 0, 4 << 30: uncachedBand} {
		if choice := choose(t, chomptest.Box(t, 23, 23), Resources{Threads: 2, Memory: 1 << 30, PageCache: cache}); choice.Band != want {
			t.Errorf("bands of %d layers with %d bytes", choice.Band, cache)
		}
	}
}

func TestLayersAreWideEnoughForTheThreads(t *testing.T) {
	for _, c := range []struct{ side, threads, least int }{{20, 32, 32}, {24, 0, 256}, {24, 4096, 4096}} {
		choice := choose(t, chomptest.Box(t, c.side, c.side), Resources{Threads: c.threads, Memory: 16 << 30, Cluster: true})
		if width := int(choice.Blocks) / choice.Plan.Layers(); width < c.least {
			t.Errorf("%+v: layers have %d blocks on average", c, width)
		}
	}
}

func TestThinBoardsGetFewBlocks(t *testing.T) {
	for _, box := range []*lattice.Box{chomptest.Box(t, 3, 10000), chomptest.Box(t, 4, 1000), chomptest.Box(t, 2, 100000)} {
		if choice := choose(t, box, Resources{Threads: 2, Memory: 1 << 30}); choice.Blocks > 100 {
			t.Errorf("%v: %d blocks, each of which reads the earlier ones", box.Board, choice.Blocks)
		}
	}
}

func TestTheCoordinatorOfARecordSearchFitsOneMachine(t *testing.T) {
	choice := choose(t, chomptest.Box(t, 28, 28), Resources{Memory: 1 << 40, Cluster: true})
	if choice.MemoryBytes > 16<<30 || choice.WorkerMemory(8) > 16<<30 {
		t.Errorf("the coordinator needs %d bytes, and a worker %d", choice.MemoryBytes, choice.WorkerMemory(8))
	}
}

func TestNoWidthIsACliff(t *testing.T) {
	for rows, widths := range map[int][2]int{3: {10000, 100000}, 4: {1000, 3200}, 5: {200, 520}, 7: {70, 140}, 12: {26, 42}} {
		var before float64
		for cols := widths[0]; cols <= widths[1]; cols += cols / 6 {
			box := chomptest.Box(t, rows, cols)
			choice := choose(t, box, Resources{Threads: 2, Memory: 8 << 30})
			perP := choice.WallSeconds(choice.Threads) / density(box) / float64(box.Positions())
			if before != 0 && perP > 1.5*before {
				t.Errorf("%v: a P-position takes %.2f times as long as at the width before", box.Board, perP/before)
			}
			before = perP
		}
	}
}
