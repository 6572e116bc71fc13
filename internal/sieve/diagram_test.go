package sieve

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// A waveRun is one way to solve a board without rows.
type waveRun struct {
	use                 isa.Set
	tileBits, blockSize uint64
	threads             int
	restarts            bool // every third block has a new kernel
}

func (r waveRun) kernel(box *lattice.Box) *Kernel {
	kernel := New(box, r.use)
	kernel.tileBits = r.tileBits
	kernel.ExpectChain(r.blockSize, r.threads)
	return kernel
}

func (r waveRun) solve(t *testing.T, box *lattice.Box) (list segment.List) {
	t.Helper()
	kernel := r.kernel(box)
	for block := range lattice.NewPlan(box, r.blockSize).BlocksIn(box.Ranks()) {
		if r.restarts && len(list)%3 == 2 {
			kernel = r.kernel(box)
		}
		solved, err := kernel.Segment(t.Context(), block, list, "test", nil)
		chomptest.Must(t, err)
		list = append(list, solved)
	}
	return list
}

func pRanksOf(t *testing.T, list segment.List) (all []uint64) {
	t.Helper()
	ranks := lattice.Range{Lo: list[0].Lo, Hi: list[len(list)-1].Hi}
	chomptest.Must(t, segment.NewCursor(t.Context(), list, isa.Go).Each(ranks, func(ranks []uint64) error {
		all = append(all, ranks...)
		return nil
	}))
	return all
}

func pRanksByRules(board lattice.Board) (ranks []uint64) {
	positions, isP := rules.UpTo(board.Cells), rules.Solver{}.IsP
	if board.IsSolid() {
		positions, isP = rules.Solids(board.Sides), (&rules.SolidSolver{Cols: board.Sides[1]}).IsP
	}
	for i, position := range positions {
		if isP(position) {
			ranks = append(ranks, uint64(i+1))
		}
	}
	return ranks
}

func TestWaveAgreesWithTheRules(t *testing.T) {
	boards := []lattice.Board{{Cells: 31}}
	for cells := 1; cells <= 20; cells++ {
		boards = append(boards, lattice.Board{Cells: cells})
	}
	for _, sides := range []lattice.Sides{
		{1, 1, 200}, {1, 2, 90}, {1, 5, 9}, {2, 2, 18}, {2, 3, 9}, {2, 4, 6}, {2, 5, 5}, {3, 3, 6}, {3, 4, 4},
	} {
		boards = append(boards, lattice.Board{Sides: sides})
	}
	for i := range 27 {
		boards = append(boards, lattice.Board{Sides: lattice.Sides{1 + i%3, 1 + i/3%3, 1 + i/9}})
	}
	random := rand.New(rand.NewPCG(7, 8))
	for _, board := range boards {
		box, want := chomptest.Value(lattice.NewBox(board)), pRanksByRules(board)
		for _, use := range isa.Supported() {
			for _, tileBits := range []uint64{1 + random.Uint64N(30), 300 + random.Uint64N(3000), diagramTileBits} {
				blockSize := box.Ranks().Hi/8 + 1 + random.Uint64N(box.Ranks().Hi/2)
				run := waveRun{use, tileBits, blockSize, 1 + random.IntN(4), random.IntN(2) == 0}
				if got := pRanksOf(t, run.solve(t, box)); !slices.Equal(got, want) {
					t.Fatalf("%v, %+v: %d P ranks, which differ from the %d of the rules", board, run, len(got), len(want))
				}
			}
		}
	}
}

func TestWaveAgreesWithKnownBoxes(t *testing.T) {
	for _, want := range known.Solids() {
		if want.Positions > 10_000_000 {
			continue // make bench checks those
		}
		for _, use := range isa.Supported() {
			run := waveRun{use, 1 << 14, want.Positions / 7, 3, true}
			ranks := pRanksOf(t, run.solve(t, chomptest.Value(lattice.NewBox(want.Board))))
			if digest := fmt.Sprintf("%016x", segment.Digest(ranks)); uint64(len(ranks)) != want.PPositions || digest != want.Digest {
				t.Errorf("%v on %v: %d P-positions with the digest %s, want %+v", want.Board, use, len(ranks), digest, want)
			}
		}
	}
}

// A box of one layer has the ranks of a rectangle. Its last chain is longer than a leaf.
func TestFlatBoxIsItsRectangle(t *testing.T) {
	for _, sides := range []lattice.Sides{{1, 1, 3000}, {1, 2, 2500}, {1, 3, 300}} {
		rectangle := chomptest.Box(t, sides[1], sides[2])
		want, err := New(rectangle, isa.Best()).Segment(t.Context(), lattice.Block{Last: sides[2]}, segment.List{}, "test", nil)
		chomptest.Must(t, err)
		run := waveRun{isa.Best(), 1 << 15, rectangle.Ranks().Hi, 2, false}
		if got := run.solve(t, chomptest.Value(lattice.NewBox(lattice.Board{Sides: sides}))); !got[0].Agrees(want.Info) {
			t.Errorf("%v: got %v, want %v", sides, got[0].Info, want.Info)
		}
	}
}

func TestWaveNeedsItsSourcesAndCanBeCancelled(t *testing.T) {
	box := chomptest.Value(lattice.NewBox(lattice.Board{Cells: 45}))
	run := waveRun{isa.Best(), 1 << 10, box.Ranks().Hi / 5, 2, false}
	list, kernel := run.solve(t, box), run.kernel(box)
	block := lattice.Block{Ranks: list[3].Range}
	if _, err := kernel.Segment(t.Context(), block, segment.List{list[0], list[2]}, "test", nil); !errors.Is(err, failure.ErrNotSolved) {
		t.Errorf("with a source missing: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := kernel.Segment(cancelled, block, list, "test", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
	again, err := kernel.Segment(t.Context(), block, list, "test", nil)
	if err != nil || !again.Agrees(list[3].Info) {
		t.Errorf("after both: %v", err)
	}
}
