package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Export implements Database.
func (e *Engine) Export(ctx context.Context, s Selection, visit func(lattice.Position) error) error {
	if e.isWalked(s.Board) {
		return e.exportWalk(ctx, s, visit)
	}
	between, turned, err := e.placeSelection(s)
	if err != nil {
		return err
	} else if err := e.Solved(ctx, between.most); err != nil {
		return err
	}
	if s.Pattern.IsOverLowerRows() {
		return e.eachOverLowerRows(ctx, s, turned, visit)
	}
	r, err := e.region(between.most)
	if err != nil {
		return err
	}
	if turned {
		return r.eachMatch(ctx, between, r.own.Ranks(), func(p lattice.Position) error { return visit(p.Transpose()) })
	}
	return r.eachMatch(ctx, between, r.own.Ranks(), visit)
}

// placeBoard turns a board if only its transpose fits the box.
func (e *Engine) placeBoard(board lattice.Board) (lattice.Board, error) {
	if err := board.Check(); err != nil {
		return board, err
	}
	switch {
	case e.box.Holds(board):
		return board, nil
	case e.box.Holds(board.Turned()):
		return board.Turned(), nil
	default:
		return board, e.doesNotFit(board)
	}
}

func (e *Engine) doesNotFit(board lattice.Board) error {
	return failure.NotSolved("%v does not fit the database, which is %v", board, e.box.Board)
}
