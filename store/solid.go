package store

import (
	"context"
	"iter"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// A Cell is a bite in three dimensions: the row and column of the base, and the height,
// each counted from 1.
type Cell [3]int

// A SolidOpening is a box of three dimensions, and the first moves that win it.
type SolidOpening struct {
	Sides        [3]int
	WinningMoves []Cell
}

// Sides returns, in rising order, those of a database of three dimensions, and otherwise zeros.
func (db *DB) Sides() [3]int { return db.board().Sides }

// SolidIsP is IsP for the heights of the columns over a base, row by row. The position may lie
// any way round, and short rows end in zeros.
func (db *DB) SolidIsP(heights [][]int) (bool, error) {
	return ask(db, func(ctx context.Context, e *query.Engine) (bool, error) {
		p, err := solid(heights)
		if err != nil {
			return false, err
		}
		outcome, err := e.Outcome(ctx, p)
		return outcome == query.P, err
	})
}

// SolidWinningMoves is WinningMoves for heights.
func (db *DB) SolidWinningMoves(heights [][]int) ([]Cell, error) {
	return ask(db, func(ctx context.Context, e *query.Engine) ([]Cell, error) {
		p, err := solid(heights)
		if err != nil {
			return nil, err
		}
		answer, err := query.AnswerOne(ctx, e, p)
		return cells(answer.WinningMoves), err
	})
}

// SolidOpenings is Openings for the boxes inside a database with Sides. Their own sides rise.
func (db *DB) SolidOpenings(fewest int) ([]SolidOpening, error) {
	if !db.board().IsSolid() {
		return nil, failure.Input("the database is %v, which has two dimensions: ask for Openings", db.board())
	}
	return ask(db, func(ctx context.Context, e *query.Engine) (openings []SolidOpening, err error) {
		err = e.Openings(ctx, fewest, func(o query.Opening) error {
			openings = append(openings, SolidOpening{o.Sides, cells(o.WinningMoves)})
			return nil
		})
		return openings, err
	})
}

// SolidSummary is Summary for a box of three dimensions.
func (db *DB) SolidSummary(sides [3]int) (Summary, error) {
	return db.summary(lattice.Board{Sides: sides})
}

// SolidPPositions is PPositions for a box of three dimensions. Each has heights over its whole base.
func (db *DB) SolidPPositions(sides [3]int) iter.Seq2[[][]int, error] {
	return pPositions(db, lattice.Board{Sides: sides}, func(p lattice.Position) [][]int { return slices.Clone(p).Heights() })
}

func solid(rows [][]int) (lattice.Position, error) {
	cols := 0
	for _, row := range rows {
		if slices.ContainsFunc(row, func(height int) bool { return height < 0 }) {
			return nil, failure.Input("a height is negative")
		}
		cols = max(cols, len(row))
	}
	if len(rows)*cols > lattice.MaxSide {
		return nil, failure.Input("the base has more than %d columns", lattice.MaxSide)
	}
	heights := make([]int, len(rows)*cols)
	for i, row := range rows {
		copy(heights[i*cols:], row)
	}
	return lattice.SolidOf(len(rows), cols, heights), nil
}

func cells(moves []lattice.Move) []Cell {
	converted := make([]Cell, len(moves))
	for i, m := range moves {
		converted[i] = m.Cell
	}
	return converted
}
