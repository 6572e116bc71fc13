package search

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// A Result describes a solved board, as it was asked for.
type Result struct {
	lattice.Board
	Shape lattice.Position `json:"shape,omitempty"` // also of a rectangle
	query.Totals
	WinningMoves   []lattice.Move `json:"winning_moves,omitzero"` // a board by cells has no first position
	Blocks         uint64         `json:"blocks"`
	BlocksComputed uint64         `json:"blocks_computed"` // by this run
	Layers         int            `json:"layers"`
	Seconds        float64        `json:"seconds"`
}

// Result reads off the result from a database that holds the board. passed is as
// for Engine.Totals.
func (s *Setup) Result(ctx context.Context, db *query.Engine, passed func(positions uint64)) (Result, error) {
	board := s.Request.Board
	result := Result{Board: board, Shape: board.RowLengths(), Blocks: s.Plan.Blocks(), Layers: s.Plan.Layers()}
	var err error
	result.Totals, err = db.Totals(ctx, board, passed)
	if err != nil || board.Cells > 0 {
		return result, err
	}
	answers, err := db.Answer(ctx, []lattice.Position{board.Position()})
	if err != nil {
		return Result{}, err
	}
	result.WinningMoves = answers[0].WinningMoves
	return result, answers[0].Err
}

// SmallerMultiWinners returns the other boards inside a solved one that have more
// than one winning opening.
func SmallerMultiWinners(ctx context.Context, db *query.Engine, board lattice.Board) ([]query.Opening, error) {
	var found []query.Opening
	placed := board.Wide()
	if !db.Box().Holds(placed) {
		placed = placed.Turned()
	}
	err := db.OpeningsWithin(ctx, placed, 2, func(opening query.Opening) error {
		if opening.Board != board.Wide() {
			found = append(found, opening)
		}
		return nil
	})
	return found, err
}
