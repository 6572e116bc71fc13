package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// ranksPerRead keeps each read brief: a running search cannot grow a shard while
// one is open, so none is open while a visitor blocks.
const ranksPerRead = 1 << 14

// Export implements Database.
func (e *Engine) Export(ctx context.Context, board lattice.Board, visit func(lattice.Position) error) error {
	placed, err := e.placeBoard(board)
	if err != nil {
		return err
	} else if width := e.SolvedWidth(); width < placed.Cols {
		return e.whyNotWider(ctx, width)
	} else if placed == board {
		return e.eachWithin(ctx, placed, visit)
	}
	return e.eachWithin(ctx, placed, func(p lattice.Position) error { return visit(p.Transpose()) })
}

// placeBoard turns a board if only its transpose fits the box.
func (e *Engine) placeBoard(board lattice.Board) (lattice.Board, error) {
	switch {
	case min(board.Rows, board.Cols) < 1:
		return board, failure.Input("board %v: each side must be at least 1", board)
	case e.box.Holds(board):
		return board, nil
	case e.box.Holds(board.Wide()):
		return board.Wide(), nil
	default:
		return board, e.doesNotFit(board)
	}
}

func (e *Engine) doesNotFit(board lattice.Board) error {
	return failure.NotSolved("%v does not fit the database, which is %v", board, e.box.Board)
}

// eachWithin visits, in rank order, the P-positions that fit a board, which must
// fit the box as it lies. visit must not keep the position.
func (e *Engine) eachWithin(ctx context.Context, board lattice.Board, visit func(lattice.Position) error) error {
	return e.eachIn(ctx, lattice.Range{Hi: e.box.Size(e.box.Rows, board.Cols)}, board.Rows, visit)
}

// eachIn visits the P-positions among some ranks that have at most so many rows.
func (e *Engine) eachIn(ctx context.Context, rest lattice.Range, rows int, visit func(lattice.Position) error) error {
	walker, ranks := e.box.Walker(), make([]uint64, ranksPerRead)
	for rest.Lo < rest.Hi {
		if err := ctx.Err(); err != nil {
			return err
		}
		var n int
		err := e.Read(ctx, func(cursor *segment.Cursor) (err error) {
			if rows < e.box.Rows {
				n, rest.Lo, err = e.readShort(cursor, rest, rows, ranks)
			} else {
				n, rest.Lo, err = readAll(cursor, rest, ranks)
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, rank := range ranks[:n] {
			if err := visit(walker.At(rank)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readAll fills out with the first P ranks of r, and says where to go on from.
func readAll(cursor *segment.Cursor, r lattice.Range, out []uint64) (n int, next uint64, err error) {
	cursor.Seek(r.Lo)
	for n < len(out) {
		read, err := cursor.Read(out[n:], r.Hi)
		if n += read; read == 0 {
			return n, r.Hi, err
		}
	}
	return n, out[n-1] + 1, nil
}

// readShort is readAll for the positions of at most so many rows. It may stop early.
func (e *Engine) readShort(cursor *segment.Cursor, r lattice.Range, rows int, out []uint64) (n int, next uint64, err error) {
	walker := e.box.Walker()
	for range out {
		rank, found, err := cursor.Next(r)
		if !found {
			return n, r.Hi, err
		}
		if p := walker.At(rank); len(p) > rows {
			// So is every later position with the same leading rows.
			r.Lo = e.box.Rank(p[:rows]) + e.box.Size(e.box.Rows-rows, p[rows-1])
		} else {
			out[n], n, r.Lo = rank, n+1, rank+1
		}
	}
	return n, r.Lo, nil
}
