package store_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/store"
)

func openSolved(t *testing.T, board lattice.Board) *store.DB {
	t.Helper()
	const blockSize = 2000
	path := databases.Write(t, databases.NewSearch(board, blockSize), databases.Blocks(t, board, blockSize, databases.NoFault))
	db := chomptest.Value(store.Open(path))
	t.Cleanup(func() { chomptest.Must(t, db.Close()) })
	return db
}

func TestThreeDimensions(t *testing.T) {
	db := openSolved(t, lattice.Board{Sides: lattice.Sides{2, 3, 8}})
	if db.Sides() != [3]int{2, 3, 8} || db.Shape() != nil || db.Cells() != 0 {
		t.Errorf("it has the sides %v and the shape %v", db.Sides(), db.Shape())
	}
	if moves, err := db.SolidWinningMoves([][]int{{7, 7}, {7, 7}, {7, 7}}); err != nil || !slices.Equal(moves, []store.Cell{{2, 2, 5}}) {
		t.Errorf("3x2x7: got %v and %v", moves, err)
	}
	want := store.Summary{Positions: 4949, PPositions: 203, Digest: 0x813ec06bc3329373}
	if got, err := db.SolidSummary([3]int{7, 3, 2}); err != nil || got != want {
		t.Errorf("7x3x2: got %+v and %v", got, err)
	}
	if got, err := db.SolidOpenings(3); err != nil || len(got) != 1 || got[0].Sides != db.Sides() {
		t.Errorf("the boxes with three openings: got %v and %v", got, err)
	}
	var losers int
	for heights, err := range db.SolidPPositions([3]int{7, 3, 2}) {
		if losers++; err != nil || len(heights) != 7 || !chomptest.Value(db.SolidIsP(heights)) {
			t.Fatalf("got %v and %v", heights, err)
		}
	}
	_, errRising := db.SolidIsP([][]int{{1}, {2}})
	_, errEmpty := db.SolidIsP([][]int{{}})
	_, errFlat := db.Openings(0)
	for _, err := range []error{errRising, errEmpty, errFlat} {
		if !errors.Is(err, store.ErrInput) {
			t.Errorf("got %v, want bad input", err)
		}
	}
	if losers != 203 {
		t.Errorf("7x3x2 has %d P-positions", losers)
	}
}

func TestByCells(t *testing.T) {
	db := openSolved(t, lattice.Board{Cells: 25})
	var losers uint64
	for rows, err := range db.PPositionsByCells(20) {
		if losers++; err != nil || !chomptest.Value(db.IsP(rows)) {
			t.Fatalf("got %v and %v", rows, err)
		}
	}
	if got, err := db.SummaryByCells(20); err != nil || got.PPositions != 168 || losers != 168 || db.Cells() != 25 {
		t.Errorf("got %+v and %v, and %d in the list", got, err, losers)
	}
}
