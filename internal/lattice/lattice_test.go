package lattice

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
)

func mustBox(t *testing.T, rows, cols int) *Box {
	t.Helper()
	box, err := NewBox(Board{Rows: rows, Cols: cols})
	if err != nil {
		t.Fatal(err)
	}
	return box
}

// randomBox is a rectangle half of the time.
func randomBox(t *testing.T, random *rand.Rand, rows, cols int) *Box {
	t.Helper()
	if random.IntN(2) == 0 {
		return mustBox(t, 1+random.IntN(rows), 1+random.IntN(cols))
	}
	box, err := NewBox(BoardOf(rules.RandomShape(random, rows+1, cols+1)))
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestRanksAreLexicographicAndIndependentOfWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		box := mustBox(t, 1+random.IntN(25), 1+random.IntN(30))
		wider, walker := mustBox(t, box.Rows, box.Cols+3), box.Walker()
		for range 20 {
			rank := 1 + random.Uint64N(box.Positions())
			p := box.Unrank(rank)
			if box.Rank(p) != rank || wider.Rank(p) != rank || !slices.Equal(walker.At(rank), p) {
				t.Fatalf("%v: rank %d does not survive the round trip through %v", box, rank, p)
			}
			if before := walker.At(rank - 1); slices.Compare(before, p) >= 0 {
				t.Fatalf("%v: %v is ranked before %v", box, before, p)
			}
			if !slices.Equal(p.Transpose().Transpose(), p) || p.Transpose().Cells() != p.Cells() {
				t.Fatalf("%v transposes to %v", p, p.Transpose())
			}
			for m := range p.Moves() {
				if after := box.RankAfter(p, m.Row-1, m.Col-1); after >= rank || after != box.Rank(p.Bite(m)) {
					t.Fatalf("%v: bite %v of %v gives rank %d", box, m, p, after)
				}
			}
		}
	}
}

func TestOversizedBoxesAreRefusedWithFigures(t *testing.T) {
	for board, want := range map[Board]string{
		{Rows: 40, Cols: 40}: "1.1e23", {Cols: 5}: "from 1 to", {Rows: 1, Cols: MaxSide + 1}: "from 1 to",
		{Rows: MaxSide, Cols: MaxSide}: "overflow",
		{Sides: Sides{9, 9, 9}}:        "3.1e27", {Sides: Sides{MaxSide, MaxSide, MaxSide}}: "overflow", {Sides: Sides{3, 0, 3}}: "from 1 to",
		{Cells: 400}: "overflow", {Cells: MaxSide}: "overflow", {Cells: -1}: "from 1 to", {Rows: 2, Cols: 2, Cells: 4}: "only one",
		BoardOf(append(slices.Repeat(Position{MaxSide}, 9), 1)): "overflow",
		{Rows: 2, Cols: 5, Shape: shapeOf(Position{4, 2})}:      "not a shape",
		{Rows: 3, Cols: 5, Shape: shapeOf(Position{5, 2, 3})}:   "not a shape",
		{Rows: 2, Cols: 5, Shape: shapeOf(Position{5, 0})}:      "not a shape",
	} {
		if _, err := NewBox(board); !errors.Is(err, failure.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an input error with %q", board, err, want)
		}
	}
}

func randomPlans(t *testing.T, check func(*Plan, []Block)) {
	t.Helper()
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		box := randomBox(t, random, 5, 9)
		plan := NewPlan(box, 1+random.Uint64N(1<<random.IntN(9)))
		check(plan, slices.Collect(plan.BlocksIn(box.Ranks())))
	}
}

func TestBlocksTileTheBox(t *testing.T) {
	randomPlans(t, func(plan *Plan, blocks []Block) {
		var next uint64
		layers := map[int]bool{}
		for _, block := range blocks {
			r := plan.BlockRanks(block)
			if r.Lo != next || r.Len() == 0 || r.Len() > plan.BlockSize || !plan.HasBlock(block) {
				t.Fatalf("%v at %d: block %v has ranks %v after %d", plan.Board, plan.BlockSize, block, r, next)
			}
			next, layers[plan.Layer(block)] = r.Hi, true
		}
		if next != plan.Ranks().Hi || uint64(len(blocks)) != plan.Blocks() || len(layers) != plan.Layers() {
			t.Fatalf("%v at %d: found %d blocks in %d layers, counted %d in %d",
				plan.Board, plan.BlockSize, len(blocks), len(layers), plan.Blocks(), plan.Layers())
		}
	})
}

func TestSourcesHoldEveryMoveAndLieInEarlierLayers(t *testing.T) {
	randomPlans(t, func(plan *Plan, blocks []Block) {
		for _, block := range blocks {
			own, sources := plan.BlockRanks(block), slices.Collect(plan.Sources(block))
			for _, source := range sources {
				for read := range plan.BlocksIn(source) {
					if plan.Layer(read) >= plan.Layer(block) {
						t.Fatalf("%v at %d: %v reads %v, which is not in an earlier layer", plan.Board, plan.BlockSize, block, read)
					}
				}
			}
			for rank := own.Lo; rank < own.Hi; rank++ {
				p := plan.Unrank(rank)
				for m := range p.Moves() {
					child := plan.Rank(p.Bite(m))
					if child < own.Lo && !slices.ContainsFunc(sources, Range{child, child + 1}.Overlaps) {
						t.Fatalf("%v at %d: bite %v of %v leaves the sources of %v", plan.Board, plan.BlockSize, m, p, block)
					}
				}
			}
		}
	})
}

func TestPrerequisitesReleaseBlocksAfterTheirSources(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	randomPlans(t, func(plan *Plan, blocks []Block) {
		done, ready := map[string]bool{}, []Block{blocks[0]}
		for len(ready) > 0 {
			i := random.IntN(len(ready))
			block := ready[i]
			ready = slices.Delete(ready, i, i+1)
			for source := range plan.Sources(block) {
				for read := range plan.BlocksIn(source) {
					if !done[read.String()] {
						t.Fatalf("%v at %d: %v was released before %v", plan.Board, plan.BlockSize, block, read)
					}
				}
			}
			done[block.String()] = true
			for next := range plan.Dependants(block) {
				missing := false
				for _, rank := range plan.Prerequisites(next) {
					missing = missing || !done[plan.BlockAt(rank).String()]
				}
				if !missing {
					ready = append(ready, next)
				}
			}
		}
		if len(done) != len(blocks) {
			t.Fatalf("%v at %d: released %d of %d blocks", plan.Board, plan.BlockSize, len(done), len(blocks))
		}
	})
}
