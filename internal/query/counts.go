package query

import (
	"context"
	"sort"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Measure says what the n of a Count is.
type Measure string

// The measures.
const (
	// ByWidth counts the P-positions within the board's first n columns.
	ByWidth Measure = "width"
	// ByCells counts the board's P-positions of exactly n cells.
	ByCells Measure = "cells"
	// ByCellsWithTransposes adds those that fit the board only when turned.
	ByCellsWithTransposes Measure = "cells-with-transposes"
)

// check refuses a measure that is unknown, or has no meaning for a selection.
func (m Measure) check(s Selection) error {
	switch {
	case m != ByWidth && m != ByCells && m != ByCellsWithTransposes:
		return failure.Input("cannot count by %s", notation.Quote(string(m)))
	case m == ByCellsWithTransposes && s.Board.IsSolid():
		return failure.Input("%v has three dimensions, and transposes are counted only in two", s.Board)
	case m == ByCellsWithTransposes && s.Pattern.hasRows():
		return failure.Input("transposes cannot be counted under a condition on rows, which turning does not keep")
	}
	return nil
}

// A Count is one term of a sequence.
type Count struct {
	N          int    `json:"n"`
	PPositions uint64 `json:"p_positions"`
}

// Counts implements Database.
func (e *Engine) Counts(ctx context.Context, s Selection, by Measure, passed func(positions uint64), visit func(Count) error) error {
	if err := by.check(s); err != nil {
		return err
	}
	w, err := e.walk(s)
	if err != nil {
		return err
	}
	// Of an unfinished search, only the counts by the box's own width can be final.
	unsolved, byBoxWidth := e.solvedTo(ctx, w.width()), by == ByWidth && w.keepsWidth()
	if unsolved != nil && !byBoxWidth {
		return unsolved
	}
	var counts series
	switch width := min(w.width(), e.SolvedWidth()); {
	case byBoxWidth && w.isPrefix():
		counts, err = e.countSlices(ctx, width, passed)
	case s.isOverLowerRows() && unsolved == nil:
		counts = w.noCounts(by, width)
		err = e.eachOverLowerRows(ctx, s, func(p lattice.Position) error {
			if by == ByWidth {
				counts[p[0]]++
			} else {
				counts[p.Cells()]++
			}
			return nil
		})
	default:
		counts, err = e.tally(ctx, w, by, width, passed)
	}
	if err == nil && by == ByCellsWithTransposes {
		err = w.addTransposes(counts, func(symmetric *walk) (series, error) {
			return e.tally(ctx, symmetric, by, symmetric.width(), ignore)
		})
	}
	if err != nil {
		return err
	}
	first := w.cells.Least
	if by == ByWidth {
		first = 1
	}
	for n := first; n < len(counts); n++ {
		if by == ByWidth {
			counts[n] += counts[n-1]
		}
		if err := visit(Count{n, counts[n]}); err != nil {
			return err
		}
	}
	return unsolved
}

// ignore takes progress that nobody watches.
func ignore(uint64) {}

// addTransposes adds to the walk's counts those of the transposes that its board lacks.
func (w *walk) addTransposes(counts series, count func(*walk) (series, error)) error {
	part := w.symmetricPart()
	if part.board == w.board {
		return nil
	}
	symmetric, err := newWalk(w.box, part, w.turn)
	if err != nil {
		return err
	}
	countedTwice, err := count(symmetric)
	counts.doubleLess(countedTwice)
	return err
}

// noCounts returns a zero for each n of the walk's positions up to a width in the box.
func (w *walk) noCounts(by Measure, width int) series {
	switch {
	case by != ByWidth:
		return make(series, min(w.mostCells(), w.cells.Most)+1)
	case w.keepsWidth():
		return make(series, width+1)
	case w.board.IsSolid():
		return make(series, w.turn.Of(w.board.Sides)[2]+1)
	}
	return make(series, w.board.Rows+1)
}

// countSlices counts the box's P-positions of each exact width.
func (e *Engine) countSlices(ctx context.Context, widest int, passed func(uint64)) (series, error) {
	counts := make(series, widest+1)
	for width := 1; width <= widest; width++ {
		slice := e.box.OfWidth(width)
		count, _, err := e.sum(ctx, slice)
		if err != nil {
			return nil, err
		}
		counts[width] = count
		passed(slice.Len())
	}
	return counts, nil
}

// tally counts, on every core, the P-positions of each exact width or number of cells. It goes
// as far as a width in the box.
func (e *Engine) tally(ctx context.Context, w *walk, by Measure, width int, passed func(uint64)) (series, error) {
	var byThread []series
	err := inPieces(ctx, w.own.OfWidth(width).Hi, func() func(lattice.Range) error {
		counts, stored, positions := w.noCounts(by, width), e.newWalker(ctx, w), w.own.Walker()
		byThread = append(byThread, counts)
		return func(piece lattice.Range) error {
			defer passed(piece.Len())
			return stored.each(piece, func(ranks []uint64, cells []int) error {
				for i, rank := range ranks {
					switch {
					case by != ByWidth:
						counts[cells[i]]++
					case w.keepsWidth():
						counts[sort.Search(width, func(n int) bool { return w.own.OfWidth(n).Hi > rank })]++
					default:
						counts[w.turn.Of(positions.At(rank).Sides())[2]]++
					}
				}
				return nil
			})
		}
	})
	total := w.noCounts(by, width)
	for _, counts := range byThread {
		total.add(counts, 1, 0)
	}
	return total, err
}
