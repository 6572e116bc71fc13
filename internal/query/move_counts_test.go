package query

import (
	"errors"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

func TestATallyDoesNotDependOnItsListsOrPieces(t *testing.T) {
	for box, all := range selections() {
		engine := solve(t, box, nil)
		for _, s := range all {
			w := chomptest.Value(engine.walk(s))
			want := chomptest.Value(engine.countWins(t.Context(), w, 1<<20, ignore))
			for _, sizes := range [][2]uint64{{1, 600}, {40, 1}, {7, 7}, {200, 50}} {
				w.largestList = sizes[0]
				got := chomptest.Value(engine.countWins(t.Context(), w, sizes[1], ignore))
				for i := range want.counts {
					if w.cells.Holds(i/want.stride) && got.counts[i] != want.counts[i] || !slices.Equal(got.smallest, want.smallest) {
						t.Fatalf("%v in %v, by %v, differs at %d cells", s, box, sizes, i/want.stride)
					}
				}
			}
		}
	}
}

func TestWinsDoNotDependOnTheSizeOfTables(t *testing.T) {
	for _, whole := range []lattice.Board{{Sides: lattice.Sides{3, 3, 8}}, {Cells: 50}} {
		engine := solve(t, whole, nil)
		w := chomptest.Value(engine.walk(All(whole)))
		want := chomptest.Value(engine.countWins(t.Context(), w, 1<<24, ignore))
		got := chomptest.Value(engine.countWins(t.Context(), w, 3000, ignore))
		if !slices.Equal(got.counts, want.counts) || !slices.Equal(got.smallest, want.smallest) {
			t.Errorf("%v: the counts differ", whole)
		}
		for i, public := range known.Sequence("A112472")[:min(40, whole.Cells)] {
			if ours := got.counts[(i+1)*got.stride+1]; ours != public {
				t.Errorf("%d positions of %d cells have one winning move, want %d", ours, i+1, public)
			}
		}
	}
}

func TestWinsOfFalseRanksAreDamage(t *testing.T) {
	box := chomptest.Value(lattice.NewBox(lattice.Board{Cells: 12}))
	var builder segment.Builder
	builder.AddRanks([]uint64{1, 2})
	db := InMemory(box, segment.List{chomptest.Value(builder.Finish(box.Ranks(), "test"))})
	if err := db.MoveCounts(t.Context(), All(box.Board), ByCells, func(uint64) {}, nil); !errors.Is(err, failure.ErrDamaged) {
		t.Errorf("got %v, want damage", err)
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
