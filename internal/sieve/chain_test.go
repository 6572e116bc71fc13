package sieve

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

func chained(t testing.TB, box *lattice.Box, use isa.Set, blockSize uint64, threads int) *Kernel {
	t.Helper()
	if !Chained(box, blockSize) {
		t.Fatalf("%v in blocks of %d is no chain", box.Board, blockSize)
	}
	kernel := New(box, use)
	kernel.ExpectChain(blockSize, threads)
	return kernel
}

// madeUp returns a segment of random ranks. Going on from it leads to shadows that
// the real game never has.
func madeUp(t *testing.T, random *rand.Rand, r lattice.Range) *segment.Segment {
	t.Helper()
	var ranks []uint64
	gap := uint64(1) << random.IntN(14)
	for rank := r.Lo + random.Uint64N(gap); rank < r.Hi; rank += 1 + random.Uint64N(gap) {
		ranks = append(ranks, rank)
	}
	var b segment.Builder
	b.AddRanks(ranks)
	made, err := b.Finish(r, "")
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestAChainAgreesWithSingleBlocksThroughResumesAndWidenings(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	trials, boards := 4, []lattice.Board{{Rows: 3, Cols: 500}, {Rows: 4, Cols: 150}, {Rows: 5, Cols: 70}, {Rows: 6, Cols: 44}}
	if testing.Short() {
		trials, boards = 1, []lattice.Board{{Rows: 3, Cols: 200}, {Rows: 4, Cols: 70}, {Rows: 5, Cols: 36}, {Rows: 6, Cols: 42}}
	}
	for _, board := range boards {
		whole := mustBox(t, board.Rows, board.Cols)
		for _, use := range isa.Supported() {
			for trial := range trials {
				var stored segment.List
				var chain *Kernel
				single, first := New(whole, use), 0
				if trial%2 == 1 {
					first = 1 + random.IntN(board.Cols*3/4)
					stored = append(stored, madeUp(t, random, whole.BlockRanks(lattice.Block{Last: first - 1})))
				}
				for first <= board.Cols {
					if chain == nil || first > chain.box.Cols || random.IntN(8) == 0 {
						box := mustBox(t, board.Rows, max(7*board.Rows, first+random.IntN(board.Cols+1-first)))
						chain = chained(t, box, use, box.Size(box.Rows-1, box.Cols)<<random.IntN(4), 1+random.IntN(4))
						chain.tileBits = 1 + random.Uint64N(1<<14)
					}
					block := chain.chainPlan.BlockAt(whole.Size(board.Rows, first-1))
					block.First = first
					if random.IntN(8) == 0 {
						block.Last = first + random.IntN(block.Last+1-first)
					}
					got, err := chain.Segment(t.Context(), block, stored, "", nil)
					want, wantErr := single.Segment(t.Context(), block, stored, "", nil)
					if err != nil || wantErr != nil || !slices.Equal(got.Encoded(), want.Encoded()) {
						t.Fatalf("block %v of %v on %v, trial %d: the two differ (%v, %v)", block, chain.box.Board, use, trial, err, wantErr)
					}
					stored, first = append(stored, got), block.Last+1
				}
			}
		}
	}
}

func TestAChainRecoversFromFailedBlocks(t *testing.T) {
	box := mustBox(t, 4, 100)
	size := 4 * box.Size(3, box.Cols)
	want := solve(t, New(box, isa.Best()), size)
	kernel := chained(t, box, isa.Best(), size, 3)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for i, block := range slices.Collect(kernel.chainPlan.BlocksIn(box.Ranks())) {
		if _, err := kernel.Segment(cancelled, block, want, "", nil); !errors.Is(err, context.Canceled) {
			t.Fatalf("block %v, cancelled: got %v", block, err)
		}
		if i > 0 {
			if _, err := kernel.Segment(t.Context(), block, want[1:], "", nil); !errors.Is(err, failure.ErrNotSolved) {
				t.Fatalf("block %v, without the first: got %v", block, err)
			}
		}
		got, err := kernel.Segment(t.Context(), block, want, "", nil)
		if err != nil || !got.Agrees(want[i].Info) {
			t.Fatalf("block %v differs (%v)", block, err)
		}
	}
}
