package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// SolvedWidth returns the greatest width up to which every position is solved.
func (e *Engine) SolvedWidth() int {
	end := e.source.SolvedTo()
	return sort.Search(e.box.Width(), func(c int) bool { return e.box.OfWidth(c+1).Hi > end })
}

// whyNotWider explains a SolvedWidth that falls short of the box.
func (e *Engine) whyNotWider(ctx context.Context, width int) error {
	var covered lattice.RangeSet
	next := e.box.OfWidth(width + 1)
	for info, err := range e.source.Segments(ctx, next) {
		if err != nil {
			return err
		}
		covered.Add(info.Range)
	}
	// A hole may be damage, which a look for it names.
	var reason error
	for _, hole := range covered.Gaps(next) {
		_, reason = e.source.Find(ctx, hole.Lo)
		if reason != nil && !errors.Is(reason, failure.ErrNotSolved) {
			return reason
		}
	}
	if width == 0 && reason != nil {
		return fmt.Errorf("no board of %v is solved yet: %w", e.box.Board, reason)
	}
	return failure.NotSolved("the boards of %v that are wider than %d are not solved yet", e.box.Board, width)
}

// Openings implements Database.
func (e *Engine) Openings(ctx context.Context, fewest int, visit func(Opening) error) error {
	if stored, err := e.storedOpenings(ctx); err != nil {
		return err
	} else if stored != nil {
		return visitStored(stored, fewest, visit)
	}
	width := e.SolvedWidth()
	if err := e.openings(ctx, e.box.Capped(width), width, fewest, visit); err != nil || width == e.box.Width() {
		return err
	}
	return e.whyNotWider(ctx, width)
}

// OpeningsWithin is Openings for a board that fits the box as it lies, and is solved.
func (e *Engine) OpeningsWithin(ctx context.Context, within lattice.Board, fewest int, visit func(Opening) error) error {
	return e.openings(ctx, within, lattice.MaxSide, fewest, visit)
}

// openings visits the rectangles of up to widest columns that fit within either way round.
func (e *Engine) openings(ctx context.Context, within lattice.Board, widest, fewest int, visit func(Opening) error) error {
	if !e.box.HasRows() || !within.HasRows() {
		return e.diagramOpenings(ctx, within, widest, fewest, visit)
	}
	lengths, heights := within.Position(), within.Turned().Position()
	cursor := e.cursor(ctx)
	defer e.cursors.Put(cursor)
	for rows := 1; rows <= within.Rows && rows <= lengths[rows-1]; rows++ {
		e.askAhead(ctx, lengths[rows-1]*rows, func(cursor *segment.Cursor, i int) (err error) {
			board, row := lattice.Board{Rows: rows, Cols: i/rows + 1}, i%rows
			if row == 0 {
				_, err = cursor.IsP(e.equalRows(0, board.Rows, board.Cols))
			} else {
				_, _, err = e.winningCut(cursor, board, row, 0)
			}
			return err
		})
		if err := e.openingsOfHeight(ctx, rows, lengths[rows-1], fewest, visit); err != nil {
			return err
		}
		for cols := lengths[rows-1] + 1; cols <= min(heights[rows-1], widest); cols++ {
			moves, err := e.winningMoves(cursor, lattice.Board{Rows: cols, Cols: rows}.Position())
			if err == nil && len(moves) >= fewest {
				err = visit(Opening{lattice.Board{Rows: rows, Cols: cols}, lattice.Transposed(moves)})
			}
			if err != nil {
				return err
			} else if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

// openingsOfHeight visits the rectangles of so many rows, as they lie in the box. It looks
// at a batch of widths on all cores, with what the batches before have ruled out.
func (e *Engine) openingsOfHeight(ctx context.Context, rows, widest, fewest int, visit func(Opening) error) error {
	const batch = 256
	firstRow := []lattice.Move{} // bites that leave a narrower rectangle
	cuts := make([]wonCuts, rows)
	for first := 1; first <= widest; first += batch {
		found := make([]lowerBites, min(batch, widest+1-first))
		err := inPieces(ctx, uint64(len(found)), func() func(lattice.Range) error {
			return func(piece lattice.Range) error {
				cursor := e.cursor(ctx)
				defer e.cursors.Put(cursor)
				for i := piece.Lo; i < piece.Hi; i++ {
					found[i] = e.lowerBites(cursor, lattice.Board{Rows: rows, Cols: first + int(i)}, cuts)
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
		for i, lower := range found {
			opening := Opening{lattice.Board{Rows: rows, Cols: first + i}, append(slices.Clone(firstRow), lower.moves...)}
			err := lower.err
			if err == nil && lower.isP != (len(opening.WinningMoves) == 0) {
				err = failure.Damaged("the stored outcome of %v contradicts those of its children", opening.Board)
			}
			if err == nil && opening.Cols >= rows && len(opening.WinningMoves) >= fewest {
				err = visit(opening)
			}
			if err != nil {
				return err
			}
			for _, move := range lower.moves {
				cuts[move.Row-1].add(move.Col - 1)
			}
			if lower.isP {
				firstRow = append(firstRow, lattice.Move{Row: 1, Col: opening.Cols + 1})
			}
		}
	}
	return nil
}

// wonCuts holds the lengths to which cutting one row won on narrower rectangles. None
// wins on a wider one, where the opponent would answer by narrowing it.
type wonCuts struct {
	won          map[int]bool // those past shortestLeft
	shortestLeft int
}

func (w *wonCuts) add(length int) {
	if w.won == nil {
		w.won = map[int]bool{}
	}
	w.won[length] = true
	for ; w.won[w.shortestLeft]; w.shortestLeft++ {
		delete(w.won, w.shortestLeft)
	}
}

// lowerBites are a rectangle's winning bites below its first row, and its stored outcome.
type lowerBites struct {
	moves []lattice.Move
	isP   bool
	err   error
}

func (e *Engine) lowerBites(cursor *segment.Cursor, board lattice.Board, cuts []wonCuts) (bites lowerBites) {
	// From what a winning cut leaves, a higher row can still be cut as short. So that loses.
	shortest := 0
	for row := board.Rows - 1; row > 0 && shortest < board.Cols; row-- {
		length, found, err := e.winningCut(cursor, board, row, max(shortest, cuts[row].shortestLeft))
		if err != nil {
			return lowerBites{err: err}
		} else if found {
			bites.moves, shortest = slices.Insert(bites.moves, 0, lattice.Move{Row: row + 1, Col: length + 1}), length+1
		}
	}
	bites.isP, bites.err = cursor.IsP(e.equalRows(0, board.Rows, board.Cols))
	return bites
}

// equalRows returns what rows from up to to add to a rank when all have one length.
func (e *Engine) equalRows(from, to, length int) uint64 {
	return e.box.Size(e.box.Rows-from, length) - e.box.Size(e.box.Rows-to, length)
}

// winningCut finds the length, if any from the given one on, to which cutting a row
// of a rectangle wins. It leapfrogs between the children and the P ranks: a thin
// board has far more of the first, and a square one of the second.
func (e *Engine) winningCut(cursor *segment.Cursor, board lattice.Board, row, length int) (int, bool, error) {
	base := e.equalRows(0, row, board.Cols)
	child := func(length int) uint64 { return base + e.equalRows(row, board.Rows, length) }
	end := child(board.Cols-1) + 1
	if row == e.box.Rows-2 && board.Rows == e.box.Rows {
		return winningCutOfTwoRows(cursor, lattice.Range{Lo: child(length), Hi: end}, length)
	}
	for {
		rank, found, err := cursor.Next(lattice.Range{Lo: child(length), Hi: end})
		if !found {
			return 0, false, err
		}
		step := 1
		for length+step < board.Cols && child(length+step) < rank {
			step *= 2
		}
		length += sort.Search(min(step, board.Cols-1-length), func(i int) bool { return child(length+i) >= rank })
		if child(length) == rank {
			return length, true, nil
		}
	}
}

// winningCutOfTwoRows is winningCut for the last two rows of the box, in ranks that begin with the
// child of that length. Each length ends in a child, so no P can be leapt.
func winningCutOfTwoRows(cursor *segment.Cursor, ranks lattice.Range, length int) (int, bool, error) {
	var batch [256]uint64
	child := ranks.Lo
	cursor.Seek(child)
	for {
		n, err := cursor.Read(batch[:], ranks.Hi)
		if n == 0 {
			return 0, false, err
		}
		for _, rank := range batch[:n] {
			for child < rank {
				length++
				child += uint64(length) + 1
			}
			if child == rank {
				return length, true, nil
			}
		}
	}
}
