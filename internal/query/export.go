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
		return e.EachWithin(ctx, placed, visit)
	}
	return e.EachWithin(ctx, placed, func(p lattice.Position) error { return visit(p.Transpose()) })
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

// EachWithin visits, in rank order, the P-positions that fit a board, which must
// fit the box as it lies. visit must not keep the position.
func (e *Engine) EachWithin(ctx context.Context, board lattice.Board, visit func(lattice.Position) error) error {
	return e.eachIn(ctx, lattice.Range{Hi: e.box.Size(e.box.Rows, board.Cols)}, board.Rows, visit)
}

// eachIn visits the P-positions among some ranks that have at most so many rows.
func (e *Engine) eachIn(ctx context.Context, rest lattice.Range, rows int, visit func(lattice.Position) error) error {
	walker, ranks := e.box.Walker(), make([]uint64, 0, ranksPerRead)
	for rest.Lo < rest.Hi {
		if err := ctx.Err(); err != nil {
			return err
		}
		ranks = ranks[:0]
		err := e.Read(ctx, func(cursor *segment.Cursor) error {
			for range ranksPerRead {
				rank, found, err := cursor.Next(rest)
				if !found {
					rest.Lo = rest.Hi
					return err
				}
				if rows < e.box.Rows {
					if p := walker.At(rank); len(p) > rows {
						// So is every later position with the same leading rows.
						rest.Lo = e.box.Rank(p[:rows]) + e.box.Size(e.box.Rows-rows, p[rows-1])
						continue
					}
				}
				ranks, rest.Lo = append(ranks, rank), rank+1
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, rank := range ranks {
			if err := visit(walker.At(rank)); err != nil {
				return err
			}
		}
	}
	return nil
}
