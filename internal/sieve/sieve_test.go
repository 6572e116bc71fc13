package sieve

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

func mustBox(t testing.TB, rows, cols int) *lattice.Box {
	t.Helper()
	box, err := lattice.NewBox(lattice.Board{Rows: rows, Cols: cols})
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func solve(t testing.TB, kernel *Kernel, blockSize uint64) segment.List {
	t.Helper()
	var list segment.List
	expect(kernel, blockSize)
	for block := range lattice.NewPlan(kernel.box, blockSize).BlocksIn(kernel.box.Ranks()) {
		solved, err := kernel.Segment(t.Context(), block, list, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, solved)
	}
	return list
}

func totals(list segment.List) (count uint64, digest string) {
	var sum uint64
	for _, s := range list {
		count, sum = count+s.Count, sum+s.Digest
	}
	return count, fmt.Sprintf("%016x", sum)
}

func TestEveryPositionOfEveryBoxUpTo8x10FollowsTheRules(t *testing.T) {
	solver := rules.Solver{}
	for rows := 1; rows <= 8; rows++ {
		for cols := 1; cols <= 10; cols++ {
			var want []uint64
			for i, position := range rules.Positions(rows, cols) {
				if solver.IsP(position) {
					want = append(want, uint64(i+1))
				}
			}
			box := mustBox(t, rows, cols)
			for _, use := range isa.Supported() {
				for _, blockSize := range []uint64{40, 3000, 1 << 20} {
					var got []uint64
					err := segment.NewCursor(t.Context(), solve(t, New(box, use), blockSize), use).Each(box.Ranks(), func(ranks []uint64) error {
						got = append(got, ranks...)
						return nil
					})
					if err != nil || !slices.Equal(got, want) {
						t.Fatalf("%v on %v in blocks of %d: got %d P ranks (%v), want %d", box, use, blockSize, len(got), err, len(want))
					}
				}
			}
		}
	}
}

func TestKnownTotalsUnderAnyBlocksTilesAndInstructionSet(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	largest := uint64(3e9)
	if testing.Short() {
		largest = 1e7
	}
	for _, want := range known.Boxes() {
		for _, use := range isa.Supported() {
			for trial := 0; want.Positions < largest>>(4*trial) && trial < 4; trial++ {
				kernel, blockSize := New(mustBox(t, want.Rows, want.Cols), use), uint64(1<<28)
				if trial > 0 {
					kernel.tileBits, kernel.windowBits = 1+random.Uint64N(1<<14), 1+random.Uint64N(1<<12)
					blockSize = 1 + want.Positions/(1+random.Uint64N(100))
				}
				if count, digest := totals(solve(t, kernel, blockSize)); count != want.PPositions || digest != want.Digest {
					t.Errorf("%v on %v, blocks %d, tiles %d, windows %d: got %d, %s; want %d, %s",
						want.Board, use, blockSize, kernel.tileBits, kernel.windowBits, count, digest, want.PPositions, want.Digest)
				}
			}
		}
	}
}

func TestSieveUnderRandomMasksFollowsTheDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, board := range []lattice.Board{{Rows: 1, Cols: 2000}, {Rows: 2, Cols: 200}, {Rows: 3, Cols: 70}, {Rows: 6, Cols: 11}, {Rows: 12, Cols: 6}} {
		box := mustBox(t, board.Rows, board.Cols)
		mask, isP, walker := make(bitset, Words(box.Ranks().Hi)), make([]bool, box.Ranks().Hi), box.Walker()
		for i := range mask {
			mask[i] = random.Uint64() | random.Uint64() | random.Uint64()
		}
		var want []uint64
		for rank := range box.Ranks().Hi {
			p := walker.At(rank)
			isP[rank] = mask.word(rank)&1 == 0
			for row := range p {
				for length := 0; length < p[row] && isP[rank]; length++ {
					isP[rank] = !isP[box.RankAfter(p, row, length)]
				}
			}
			if isP[rank] {
				want = append(want, rank)
			}
		}
		for _, use := range isa.Supported() {
			var got []uint64
			err := New(box, use).Sieve(mask, func(base uint64, offsets []uint32) error {
				for _, offset := range offsets {
					got = append(got, base+uint64(offset))
				}
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%v on %v: got %d P ranks (%v), want %d", board, use, len(got), err, len(want))
			}
		}
	}
}

func TestABlockFailsWithoutAnyOneOfItsSources(t *testing.T) {
	plan := lattice.NewPlan(mustBox(t, 5, 7), 12)
	kernel := New(plan.Box, isa.Best())
	list := solve(t, kernel, plan.BlockSize)
	for block := range plan.BlocksIn(plan.Ranks()) {
		sources := slices.Collect(plan.Sources(block))
		for i, missing := range list {
			err := kernel.block(t.Context(), block, false, slices.Delete(slices.Clone(list), i, i+1), func(uint64, []uint32) error { return nil })
			if needed := slices.ContainsFunc(sources, missing.Overlaps); needed != errors.Is(err, failure.ErrNotSolved) {
				t.Fatalf("block %v without %v (a source: %v): got %v", block, missing.Range, needed, err)
			}
		}
	}
}

func TestAShadowCarriesOverOnlyFromWhatIsStored(t *testing.T) {
	box := mustBox(t, 4, 30)
	first, second, third := lattice.Block{Last: 27}, lattice.Block{First: 28, Last: 28}, lattice.Block{First: 29, Last: 29}
	compute := func(kernel *Kernel, block lattice.Block, stored ...*segment.Segment) *segment.Segment {
		t.Helper()
		solved, err := kernel.Segment(t.Context(), block, segment.List(stored), "", nil)
		if err != nil {
			t.Fatal(err)
		}
		return solved
	}
	fresh := func() *Kernel { return New(box, isa.Best()) }
	kernel := fresh()
	expect(kernel, box.Positions())
	a := compute(kernel, first)
	b := compute(kernel, second, a)
	if got, want := compute(kernel, third, b), compute(fresh(), third, a, b); !got.Agrees(want.Info) {
		t.Errorf("given only the block before: got %+v, want %+v", got.Info, want.Info)
	}

	// Stored in other pieces, the block before still spares a read of the first.
	compute(kernel, first)
	compute(kernel, second, a)
	var halves []*segment.Segment
	for _, half := range []lattice.Range{{Lo: b.Lo, Hi: b.Lo + 100}, {Lo: b.Lo + 100, Hi: b.Hi}} {
		cut, err := segment.Cut(t.Context(), b, half, "")
		if err != nil {
			t.Fatal(err)
		}
		halves = append(halves, cut)
	}
	if got, want := compute(kernel, third, halves...), compute(fresh(), third, a, b); !got.Agrees(want.Info) {
		t.Errorf("given the block before in halves: got %+v, want %+v", got.Info, want.Info)
	}

	other, err := new(segment.Builder).Finish(a.Range, "")
	if err != nil {
		t.Fatal(err)
	}
	compute(kernel, first)
	if got, want := compute(kernel, second, other), compute(fresh(), second, other); !got.Agrees(want.Info) || got.Agrees(b.Info) {
		t.Errorf("after the stored block changed: got %+v, want %+v", got.Info, want.Info)
	}
	longer, err := new(segment.Builder).Finish(lattice.Range{Hi: b.Hi}, "")
	if err != nil {
		t.Fatal(err)
	}
	compute(kernel, first)
	if got, want := compute(kernel, second, longer), compute(fresh(), second, other); !got.Agrees(want.Info) {
		t.Errorf("after it changed under another plan: got %+v, want %+v", got.Info, want.Info)
	}
}

func BenchmarkKernel(b *testing.B) {
	for _, c := range []struct {
		rows, cols, log int
	}{{10, 42, 28}, {10, 30, 25}, {17, 17, 26}, {7, 70, 28}, {5, 200, 29}, {4, 1000, 32}, {3, 10000, 34}} {
		for _, use := range isa.Supported() {
			b.Run(fmt.Sprintf("%dx%d/%v", c.rows, c.cols, use), func(b *testing.B) {
				kernel := New(mustBox(b, c.rows, c.cols), use)
				for b.Loop() {
					solve(b, kernel, 1<<c.log)
				}
			})
		}
	}
}

// expect readies a kernel of one thread as a pool would.
func expect(kernel *Kernel, blockSize uint64) {
	if Chained(kernel.box, blockSize) {
		kernel.ExpectChain(blockSize, 1)
	} else {
		kernel.ExpectBlocks(blockSize)
	}
}
