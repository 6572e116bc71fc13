package query

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var (
	unturned = lattice.Turns[0]
	// transposed turns a board of two dimensions, which is a solid of one row.
	transposed = lattice.Turn{0, 2, 1}
)

// A walk is a selection as it lies in a box. Every answer about many positions comes from one.
type walk struct {
	interval
	box  *lattice.Box
	own  *lattice.Box // of the interval's board, in whose ranks the positions are given
	turn lattice.Turn // that lays them as they were asked for

	// largestList is the most ranks of a table whose positions are listed, not looked into.
	largestList uint64
}

// walk lays a selection in the box, turned if it fits no other way.
func (e *Engine) walk(s Selection) (*walk, error) {
	between, err := s.interval()
	if err != nil {
		return nil, err
	} else if !e.box.HoldsEitherWay(s.Board) {
		return nil, e.doesNotFit(s.Board)
	}
	turn := unturned
	if s.Board.IsSolid() {
		fits := func(turn lattice.Turn) bool { return e.box.Sides.Holds(turn.Of(s.Board.Sides)) }
		turn = lattice.Turns[slices.IndexFunc(lattice.Turns, fits)]
		between.board.Sides = turn.Of(s.Board.Sides)
	} else if !e.box.Holds(s.Board) {
		turn = transposed
		between = interval{between.board.Turned(), between.least.Transpose(), between.most.Transpose(), between.cells}
	}
	return newWalk(e.box, between, turn.Back())
}

func newWalk(box *lattice.Box, between interval, turn lattice.Turn) (w *walk, err error) {
	w = &walk{interval: between, box: box, own: box, turn: turn, largestList: 1 << 13}
	if between.board != box.Board {
		w.own, err = lattice.NewBox(between.board)
	}
	if box.HasRows() && between.board.HasRows() { // there is only one list for each row
		w.largestList = uint64(min(max(mostListed/between.board.Rows, 1<<10), excluded))
	}
	return w, err
}

func (e *Engine) doesNotFit(board lattice.Board) error {
	return failure.NotSolved("%v does not fit the database, which is %v", board, e.box.Board)
}

// Solved returns nil if the whole of a board, which must fit as it lies, can be read.
func (e *Engine) Solved(ctx context.Context, board lattice.Board) error {
	if !e.box.Holds(board) {
		return e.doesNotFit(board)
	}
	return e.solvedTo(ctx, board.Width())
}

// solvedTo returns nil if every position up to a width can be read.
func (e *Engine) solvedTo(ctx context.Context, width int) error {
	if err := e.source.refusal(ctx); err != nil {
		return err
	} else if solved := e.SolvedWidth(); solved < width {
		return e.whyNotWider(ctx, solved)
	}
	return nil
}

// isPrefix reports whether the walk's positions are all the first of the box, and so have its ranks.
func (w *walk) isPrefix() bool { return w.isBoard() && w.board == w.box.Capped(w.board.Width()) }

// keepsWidth reports whether a position has the same width in the box as on the board asked for.
func (w *walk) keepsWidth() bool { return w.turn[2] == 2 }

// asAsked returns a position as it lies on the board that was asked for.
func (w *walk) asAsked(p lattice.Position) lattice.Position {
	switch {
	case w.turn == unturned:
		return p
	case !w.board.IsSolid():
		return p.Transpose()
	}
	sides := w.turn.Of(w.board.Sides)
	return p.Turned(w.turn, sides[0], sides[1])
}
