package query

// Answers and openings from a box without rows, whose children are found by clamping.

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// placeSolid lays a checked position in a box of three dimensions. Of the ways that fit it takes
// the one of lowest rank, which is the first to be solved.
func (e *Engine) placeSolid(p lattice.Position) (placed lattice.Position, turn lattice.Turn, err error) {
	sides := p.Sides()
	if !e.box.IsSolid() {
		return nil, turn, About(p, failure.NotSolved("it has three dimensions, and the database is %v", e.box.Board))
	}
	var lowest uint64
	for _, other := range lattice.Turns {
		if !e.box.Sides.Holds(other.Of(sides)) {
			continue
		}
		turned := p.Turned(other, e.box.Sides[0], e.box.Sides[1])
		if rank := e.box.Rank(turned); placed == nil || rank < lowest {
			placed, turn, lowest = turned, other, rank
		}
	}
	if placed == nil {
		return nil, turn, About(p, failure.NotSolved("it needs a box of %v, and the database is %v", sides.Sorted(), e.box.Board))
	}
	return placed, turn, nil
}

// answerSolid gives the moves as the position was asked. Row lengths get rows and columns.
func (e *Engine) answerSolid(cursor *segment.Cursor, p lattice.Position) (Answer, error) {
	if err := checkPosition(p); err != nil {
		return Answer{}, err
	}
	placed, turn, err := e.placeSolid(p)
	if err != nil {
		return Answer{}, err
	}
	moves, err := e.winningMoves(cursor, placed)
	if err != nil {
		return Answer{}, About(p, err)
	}
	for i := range moves {
		moves[i].Cell = turn.Back().Of(moves[i].Cell)
	}
	slices.SortFunc(moves, func(a, b lattice.Move) int { return slices.Compare(a.Cell[:], b.Cell[:]) })
	for i := 0; i < len(moves) && !p.IsSolid(); i++ {
		moves[i] = lattice.Move{Row: moves[i].Cell[1], Col: moves[i].Cell[2]}
	}
	return Answer{Position: p, Outcome: outcomeOf(len(moves) == 0), WinningMoves: moves}, nil
}

// winningBites is winningMoves for a box without rows. The caller has found those in the chains
// before first.
func (e *Engine) winningBites(cursor *segment.Cursor, p lattice.Position, first int, moves []lattice.Move) ([]lattice.Move, error) {
	isP, err := cursor.IsP(e.box.Rank(p))
	if err != nil {
		return nil, err
	}
	for chain := range e.box.Chains(p) {
		if chain.Index < first {
			continue
		}
		height, err := winningHeight(cursor, chain)
		if err != nil {
			return nil, err
		} else if height < chain.Height {
			moves = append(moves, e.box.Cut(chain.Index, height))
		}
	}
	if isP != (len(moves) == 0) {
		return nil, failure.Damaged("the stored outcome of %s contradicts those of its children", notation.Quote(notation.Format(p)))
	}
	return moves, nil
}

// winningHeight returns the height to which cutting a chain wins, or else the one that it has.
// No two win, since one would have a move to the other. It passes over the children that lie
// before the next P rank, which in a long last chain is all of them.
func winningHeight(cursor *segment.Cursor, chain lattice.Chain) (int, error) {
	const near = 1 << 16 // ranks; a look further might take segments that no child is in
	last := chain.RankAfter(chain.Height - 1)
	for height := 0; height < chain.Height; {
		child := chain.RankAfter(height)
		end := min(child+near, last+1)
		next, found, err := cursor.Next(lattice.Range{Lo: child, Hi: end})
		if err != nil || found && next == child {
			return height, err
		} else if !found {
			next = end
		}
		if height++; height < chain.Height && chain.RankAfter(height) < next {
			height += sort.Search(chain.Height-height, func(i int) bool { return chain.RankAfter(height+i) >= next })
		}
	}
	return chain.Height, nil
}

// fullBoards yields in order the boxes, or the rectangles, inside a board. Their
// sides rise, and the last is at most widest.
func fullBoards(within lattice.Board, widest int) iter.Seq[lattice.Board] {
	return func(yield func(lattice.Board) bool) {
		fits := func(rows, cols int) bool {
			return cols <= widest && within.HoldsEitherWay(lattice.Board{Rows: rows, Cols: cols})
		}
		for rows := 1; fits(rows, rows); rows++ {
			for cols := rows; fits(rows, cols); cols++ {
				if !yield(lattice.Board{Rows: rows, Cols: cols}) {
					return
				}
			}
		}
		for rows := 1; rows <= within.Sides[0]; rows++ {
			for cols := rows; cols <= within.Sides[1]; cols++ {
				for height := cols; height <= min(within.Sides[2], widest); height++ {
					if !yield(lattice.Board{Sides: lattice.Sides{rows, cols, height}}) {
						return
					}
				}
			}
		}
	}
}

// diagramOpenings is openings where the box, or the board, has no rows.
func (e *Engine) diagramOpenings(ctx context.Context, within lattice.Board, widest, fewest int, visit func(Opening) error) error {
	cursor := e.cursor(ctx)
	defer e.cursors.Put(cursor)
	var narrowings []lattice.Move // the winning bite, if any, in the first chain
	var last lattice.Board
	for board := range fullBoards(within, widest) {
		p := board.Position()
		e.askAheadFor(ctx, p)
		// Such a bite leaves a narrower board, so it wins on one exactly where it won on the last.
		first := 1
		if board.Capped(board.Width()-1) != last {
			first, narrowings = 0, []lattice.Move{}
		}
		moves, err := e.winningBites(cursor, p, first, slices.Clone(narrowings))
		if err == nil && len(moves) >= fewest {
			err = visit(Opening{board, moves})
		}
		if err != nil {
			return err
		} else if err := ctx.Err(); err != nil {
			return err
		}
		if len(moves) == 0 {
			narrowings = []lattice.Move{e.box.Cut(0, board.Width())}
		} else if isNarrowing := p.Bite(moves[0])[0] < p[0]; isNarrowing {
			narrowings = moves[:1]
		}
		last = board
	}
	return nil
}
