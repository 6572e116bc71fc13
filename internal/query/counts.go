package query

import (
	"context"
	"sync/atomic"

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

// check refuses a measure that is unknown, or has no meaning for a pattern.
func (m Measure) check(p Pattern) error {
	switch {
	case m != ByWidth && m != ByCells && m != ByCellsWithTransposes:
		return failure.Input("cannot count by %s", notation.Quote(string(m)))
	case m == ByCellsWithTransposes && p.hasRows():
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
	if err := by.check(s.Pattern); err != nil {
		return err
	} else if e.isWalked(s.Board) {
		return e.countWalk(ctx, s, by, passed, visit)
	}
	between, turned, err := e.placeSelection(s)
	if err != nil {
		return err
	}
	placed := between.most
	solved := between
	solved.most = placed.Capped(e.SolvedWidth())
	var counts []uint64
	switch {
	case solved.most != placed && (by != ByWidth || turned), solved.most.Cols == 0: // every term could still grow
	case by == ByWidth && !turned && solved.isBoard() && solved.most == e.box.Capped(solved.most.Cols):
		counts, err = e.countSlices(ctx, solved.most.Cols, passed)
	case s.Pattern.IsOverLowerRows() && !turned && solved.most == placed:
		scale := by.scale(solved, turned)
		counts = make([]uint64, scale.most+1)
		err = e.eachOverLowerRows(ctx, s, turned, func(p lattice.Position) error {
			n, weight := scale.weigh(p)
			counts[n] += weight
			return nil
		})
	default:
		counts, err = e.tally(ctx, solved, by.scale(solved, turned), passed)
	}
	if err != nil {
		return err
	}
	first := between.cells.Least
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
	if solved.most != placed {
		return e.whyNotWider(ctx, solved.most.Cols)
	}
	return nil
}

// A scale gives each position, as it lies in the box, a weight at some n up to most.
type scale struct {
	most  int
	weigh func(lattice.Position) (n int, weight uint64)
}

func (m Measure) scale(between interval, turned bool) scale {
	switch {
	case m == ByWidth && turned:
		return scale{between.most.Rows, func(p lattice.Position) (int, uint64) { return len(p), 1 }}
	case m == ByWidth:
		return scale{between.most.Cols, func(p lattice.Position) (int, uint64) { return p[0], 1 }}
	}
	transpose := between.most.Turned().Position()
	return scale{min(transpose.Cells(), between.cells.Most), func(p lattice.Position) (int, uint64) {
		if m == ByCellsWithTransposes && !transpose.Holds(p) {
			return p.Cells(), 2
		}
		return p.Cells(), 1
	}}
}

// countSlices counts the box's P-positions of each exact width.
func (e *Engine) countSlices(ctx context.Context, widest int, passed func(uint64)) ([]uint64, error) {
	counts := make([]uint64, widest+1)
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

// tally sums, on every core, the weights of an interval's P-positions at each n.
func (e *Engine) tally(ctx context.Context, between interval, scale scale, passed func(uint64)) ([]uint64, error) {
	r, err := e.region(between.most)
	if err != nil {
		return nil, err
	}
	counts := make([]uint64, scale.most+1)
	if !r.own.Fits(between.least) {
		return counts, nil // the matches are all wider than what is solved
	}
	ranks := lattice.Range{Lo: r.own.Rank(between.least), Hi: r.own.Ranks().Hi}
	passed(ranks.Lo)
	return counts, inPieces(ctx, ranks, func(ctx context.Context, piece lattice.Range) error {
		const reportEvery = 1 << 22 // P-positions
		own, seen, reported := make([]uint64, len(counts)), 0, piece.Lo
		defer func() { passed(piece.Hi - reported) }()
		err := r.eachMatch(ctx, between, piece, func(p lattice.Position) error {
			n, weight := scale.weigh(p)
			own[n] += weight
			seen++
			if seen%reportEvery == 0 {
				rank := r.own.Rank(p)
				passed(rank - reported)
				reported = rank
			}
			return nil
		})
		for n, count := range own {
			atomic.AddUint64(&counts[n], count)
		}
		return err
	})
}
