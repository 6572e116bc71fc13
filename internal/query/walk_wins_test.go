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

func TestWinsDoNotDependOnTheSizeOfTables(t *testing.T) {
	for _, whole := range []lattice.Board{{Sides: lattice.Sides{3, 3, 8}}, {Cells: 50}} {
		w := chomptest.Value(solve(t, whole, nil).walk(All(whole)))
		want := chomptest.Value(w.countWins(t.Context(), winTableRanks, func(uint64) {}))
		got := chomptest.Value(w.countWins(t.Context(), 3000, func(uint64) {}))
		if !slices.Equal(got.counts, want.counts) || !slices.Equal(got.smallest, want.smallest) {
			t.Errorf("%v: the counts differ", whole)
		}
		for i, public := range known.Sequence("A112472")[:min(40, whole.Cells)] {
			if ours := got.ofCells(i + 1)[1]; ours != public {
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
