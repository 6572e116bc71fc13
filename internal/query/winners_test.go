package query

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

func TestEachPositionsWinsAreCountedUnderAnyPlan(t *testing.T) {
	solver := rules.Solver{}
	engine := solve(t, board(7, 9), nil)
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		r := chomptest.Value(engine.region(lattice.BoardOf(rules.RandomShape(random, 7, 9))))
		plan := lattice.NewPlan(r.own, 1+random.Uint64N(1<<random.IntN(9)))
		counter := &winCounter{stored: r.newScan(t.Context()), terms: rankTerms(r.own)}
		for block := range plan.BlocksIn(plan.Ranks()) {
			for offset, wins := range chomptest.Value(counter.count(block)) {
				p := plan.Unrank(plan.BlockRanks(block).Lo + uint64(offset))
				if want := len(solver.WinningMoves(p)); int(wins) != want {
					t.Fatalf("%v in %v of %v: got %d, want %d", p, block, plan.Board, wins, want)
				}
			}
		}
	}
}

func TestATallyDoesNotDependOnThePlan(t *testing.T) {
	engine := solve(t, board(6, 9), nil)
	for _, pattern := range []Pattern{
		{},
		{Cells: Span{17, 30}},
		chomptest.Value(ParsePattern("?,7..8,?,2..5,...")),
	} {
		between := chomptest.Value(Selection{board(6, 9), pattern}.interval())
		r := chomptest.Value(engine.region(between.most))
		under := func(blockSize uint64) *winTally {
			return chomptest.Value(r.countWins(t.Context(), between, lattice.NewPlan(r.own, blockSize), func(uint64) {}))
		}
		want := under(1 << 20)
		for _, blockSize := range []uint64{1, 7, 50, 600} {
			got := under(blockSize)
			for n := between.cells.Least; n <= min(between.cells.Most, want.mostCells); n++ {
				if !slices.Equal(got.ofCells(n), want.ofCells(n)) || !slices.Equal(got.smallest, want.smallest) {
					t.Fatalf("%v in blocks of %d differs at %d cells", pattern, blockSize, n)
				}
			}
		}
	}
}

func TestFalseOutcomesAreNotCounted(t *testing.T) {
	// These are the outcomes of another board, under this one's ranks.
	misread := NewEngine(chomptest.Value(lattice.NewBox(board(4, 6))), solve(t, board(5, 6), nil).source)
	err := misread.MoveCounts(t.Context(), All(board(4, 6)), ByCells, func(uint64) {}, func(c MoveCount) error {
		t.Errorf("got %v", c)
		return nil
	})
	if !errors.Is(err, failure.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
