package query_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

func exportLower(t *testing.T, db query.Database, b lattice.Board, lower lattice.Position) (all [][]int, err error) {
	err = db.Export(t.Context(), query.Selection{Board: b, Pattern: query.LowerPattern(lower)}, func(p lattice.Position) error {
		all = append(all, slices.Clone(p))
		return nil
	})
	return all, err
}

func TestExportLowerFollowsTheRules(t *testing.T) {
	solver := rules.Solver{}
	bothWays(t, solve(t, board(5, 12), nil), func(t *testing.T, db query.Database) {
		for _, b := range []lattice.Board{board(5, 12), board(3, 9), board(2, 4), board(7, 4)} {
			positions := rules.Positions(b.Rows, b.Cols)
			for _, lower := range append(rules.Positions(b.Rows-2, b.Cols), nil) {
				var want [][]int
				for _, p := range positions {
					if slices.Equal(p[min(2, len(p)):], lower) && solver.IsP(p) {
						want = append(want, p)
					}
				}
				if got, err := exportLower(t, db, b, lower); err != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("%v in %v: got %v, %v; want %v", lower, b, got, err, want)
				}
			}
		}
	})
}

func TestExportLowerRefusesBeforeItVisits(t *testing.T) {
	bothWays(t, solve(t, board(4, 9), lattice.Position{9, 9, 9}), func(t *testing.T, db query.Database) {
		for _, c := range []struct {
			board lattice.Board
			lower lattice.Position
			want  error
		}{
			{board(4, 9), lattice.Position{2}, failure.ErrNotSolved},
			{board(3, 5), lattice.Position{6}, failure.ErrNotSolved},
			{board(3, 5), lattice.Position{2, 1}, failure.ErrNotSolved},
			{board(5, 5), lattice.Position{2}, failure.ErrNotSolved},
			{board(4, 5), lattice.Position{1, 2}, failure.ErrInput},
		} {
			if got, err := exportLower(t, db, c.board, c.lower); got != nil || !errors.Is(err, c.want) {
				t.Errorf("%v in %v: got %v, %v", c.lower, c.board, got, err)
			}
		}
	})
}
