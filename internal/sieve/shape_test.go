package sieve

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

func mustShape(t testing.TB, shape lattice.Position) *lattice.Box {
	t.Helper()
	box, err := lattice.NewBox(lattice.BoardOf(shape))
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func ranksOf(t *testing.T, box *lattice.Box, list segment.List) (all []uint64) {
	t.Helper()
	err := segment.NewCursor(t.Context(), list, isa.Best()).Each(box.Ranks(), func(ranks []uint64) error {
		all = append(all, ranks...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// checkShape solves a box on each instruction set: whole, and in random blocks and tiles.
func checkShape(t *testing.T, random *rand.Rand, box *lattice.Box, want []uint64) {
	t.Helper()
	for _, use := range isa.Supported() {
		kernel := New(box, use)
		for _, blockSize := range []uint64{box.Ranks().Hi, 1 + box.Positions()/(1+random.Uint64N(1<<random.IntN(8)))} {
			if blockSize < box.Ranks().Hi {
				kernel.tileBits, kernel.windowBits = 1+random.Uint64N(1<<random.IntN(15)), 1+random.Uint64N(1<<12)
				kernel.conveyor, kernel.carried = nil, carried{}
			}
			if got := ranksOf(t, box, solve(t, kernel, blockSize)); !slices.Equal(got, want) {
				t.Fatalf("%v on %v, blocks %d, tiles %d, windows %d: got %d P ranks, want %d",
					box, use, blockSize, kernel.tileBits, kernel.windowBits, len(got), len(want))
			}
		}
	}
}

func TestEveryPositionUnderSeededShapesFollowsTheRules(t *testing.T) {
	random, solver := rand.New(rand.NewPCG(9, 9)), rules.Solver{}
	bounds := [][2]int{{2, 120}, {3, 90}, {4, 70}, {6, 30}, {10, 14}, {20, 8}, {80, 3}}
	for done := 0; done < 300; {
		bound := bounds[done%len(bounds)]
		box := mustShape(t, rules.RandomShape(random, bound[0], bound[1]))
		// All but the first few are too large for a leaf.
		if box.Positions() > 5000 || box.Positions() <= leafBits && done > 50 && bound[1] > 3 {
			continue
		}
		var want []uint64
		for i, position := range rules.Under(box.Position()) {
			if solver.IsP(position) {
				want = append(want, uint64(i+1))
			}
		}
		checkShape(t, random, box, want)
		done++
	}
}

// These are past the rules solver. A rectangle's ranks are checked against known totals.
func TestAShapeAgreesWithTheRectangleAroundIt(t *testing.T) {
	random := rand.New(rand.NewPCG(10, 10))
	for _, around := range []*lattice.Box{mustBox(t, 2, 1500), mustBox(t, 3, 300), mustBox(t, 4, 100), mustBox(t, 6, 30), mustBox(t, 10, 14), mustBox(t, 100, 3)} {
		var positions []lattice.Position
		for _, rank := range ranksOf(t, around, solve(t, New(around, isa.Best()), around.Ranks().Hi)) {
			positions = append(positions, around.Unrank(rank))
		}
		for range 4 {
			shape := around.Unrank(1 + random.Uint64N(around.Positions()))
			box := mustShape(t, shape)
			var want []uint64
			for _, p := range positions {
				if shape.Holds(p) {
					want = append(want, box.Rank(p))
				}
			}
			checkShape(t, random, box, want)
		}
	}
}

func TestLanesShareTheSlicesOfALongShape(t *testing.T) {
	for _, shape := range []lattice.Position{{760, 750, 60, 60}, {240, 200, 200, 190}, {100, 70, 66, 30, 9, 9, 2}} {
		box := mustShape(t, shape)
		size, single := 3*box.Size(box.Rows-1, box.Cols), New(box, isa.Best())
		whole, err := single.Segment(t.Context(), lattice.Block{Last: box.Cols}, segment.List{}, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		var list segment.List
		var kernel *Kernel
		for block := range lattice.NewPlan(box, size).BlocksIn(box.Ranks()) {
			if len(list)%20 == 0 { // as after a resume
				kernel = chained(t, box, isa.Best(), size, 3)
			}
			solved, err := kernel.Segment(t.Context(), block, list, "", nil)
			if err != nil {
				t.Fatal(err)
			}
			list = append(list, solved)
		}
		if !slices.Equal(ranksOf(t, box, list), ranksOf(t, box, segment.List{whole})) {
			t.Errorf("%v: a chain finds other ranks than one block does", box)
		}
	}
}

func TestAHookIsLostOnlyWithEqualArms(t *testing.T) {
	const row, column = 1500, 1200
	hook := func(row, column int) lattice.Position {
		return append(lattice.Position{row}, slices.Repeat(lattice.Position{1}, column-1)...)
	}
	box := mustShape(t, hook(row, column))
	var want []uint64
	for arm := 1; arm <= column; arm++ {
		want = append(want, box.Rank(hook(arm, arm)))
	}
	for _, use := range isa.Supported() {
		if got := ranksOf(t, box, solve(t, New(box, use), 1<<16)); !slices.Equal(got, want) {
			t.Errorf("on %v: got %d P ranks, want %d", use, len(got), len(want))
		}
	}
}

func BenchmarkShape(b *testing.B) {
	for _, shape := range []lattice.Position{{3000, 3000, 60, 60}, {42, 42, 40, 36, 30, 24, 18, 12, 8, 4}} {
		for _, use := range isa.Supported() {
			b.Run(fmt.Sprintf("%v/%v", shape, use), func(b *testing.B) {
				kernel := New(mustShape(b, shape), use)
				for b.Loop() {
					solve(b, kernel, 1<<28)
				}
			})
		}
	}
}
