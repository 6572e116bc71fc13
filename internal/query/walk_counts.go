package query

// The answers about many positions that come from a walk.

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// exportWalk is Export.
func (e *Engine) exportWalk(ctx context.Context, s Selection, visit func(lattice.Position) error) error {
	w, err := e.walk(s)
	if err != nil {
		return err
	} else if err := w.checkSolved(ctx); err != nil {
		return err
	}
	positions := e.box.Walker()
	return w.each(ctx, w.ranks(), func(rank uint64, _ int) error { return visit(w.asAsked(positions.At(rank))) })
}

// walkBatches is eachBatch.
func (r *region) walkBatches(ctx context.Context, piece lattice.Range, visit func(ranks []uint64) error) error {
	w, err := r.engine.walk(All(r.own.Board))
	if err != nil {
		return err
	}
	positions, batch := r.box.Walker(), make([]uint64, 0, 512)
	err = w.each(ctx, r.inBox(piece), func(rank uint64, _ int) error {
		if batch = append(batch, r.own.Rank(positions.At(rank))); len(batch) < cap(batch) {
			return nil
		}
		full := batch
		batch = batch[:0]
		return visit(full)
	})
	if err != nil {
		return err
	}
	return visit(batch)
}

// countWalk is Counts.
func (e *Engine) countWalk(ctx context.Context, s Selection, by Measure, passed func(uint64), visit func(Count) error) error {
	if err := s.checkSolid(by); err != nil {
		return err
	}
	w, err := e.walk(s)
	if err != nil {
		return err
	}
	// Of an unfinished search, only the counts by the box's own width can be final.
	unsolved, isBoxWidth := w.checkSolved(ctx), by == ByWidth && (!s.Board.IsSolid() || w.turn[2] == 2)
	if w.width = min(w.width, e.SolvedWidth()); unsolved != nil && (!isBoxWidth || w.width < w.least[0]) {
		return unsolved
	}
	var counts []uint64
	if isBoxWidth && w.most == nil && s.Pattern.IsAll() && s.Board.Cells == e.box.Cells {
		counts, err = e.countSlices(ctx, w.width, passed)
	} else {
		counts, err = w.tally(ctx, by, passed)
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

// tally counts, on every core, the P-positions of each exact width or number of cells.
func (w *walk) tally(ctx context.Context, by Measure, passed func(uint64)) ([]uint64, error) {
	counts := make([]uint64, w.mostCells+1)
	if by == ByWidth {
		counts = make([]uint64, w.width+1)
	}
	if by == ByWidth && w.board.IsSolid() && w.turn[2] != 2 {
		counts = make([]uint64, w.board.Width()+1)
	}
	return counts, inPieces(ctx, w.ranks(), func(ctx context.Context, piece lattice.Range) error {
		defer passed(w.share(piece.Len()))
		own, weigh := make([]uint64, len(counts)), w.scale(by)
		err := w.each(ctx, piece, func(rank uint64, cells int) error {
			n, weight := weigh(rank, cells)
			own[n] += weight
			return nil
		})
		for n, count := range own {
			atomic.AddUint64(&counts[n], count)
		}
		return err
	})
}

// scale returns a function, for one thread, that gives a position its weight at some n.
func (w *walk) scale(by Measure) func(rank uint64, cells int) (n int, weight uint64) {
	box, positions := w.engine.box, w.engine.box.Walker()
	switch {
	case by == ByWidth && box.IsSolid() && w.turn[2] != 2:
		return func(rank uint64, _ int) (int, uint64) { return w.turn.Of(positions.At(rank).Sides())[2], 1 }
	case by == ByWidth:
		return func(rank uint64, _ int) (int, uint64) {
			return sort.Search(box.Width(), func(width int) bool { return box.OfWidth(width).Hi > rank }), 1
		}
	case by == ByCellsWithTransposes && w.board.HasRows():
		transpose := w.board.Turned().Position()
		return func(rank uint64, cells int) (int, uint64) {
			if transpose.Holds(positions.At(rank)) {
				return cells, 1
			}
			return cells, 2
		}
	}
	return func(_ uint64, cells int) (int, uint64) { return cells, 1 }
}

// insideBox counts the positions of a box of three dimensions by their cells. It is MacMahon's
// product, over the columns of the base, of (1 - q^(height+k)) / (1 - q^k).
func insideBox(sides lattice.Sides) series {
	s := make(series, sides.Cells()+1)
	s[0] = 1
	sides = sides.Sorted()
	for place := range sides[0] * sides[1] {
		k := place/sides[1] + place%sides[1] + 1
		for n := len(s) - 1; n >= sides[2]+k; n-- {
			s[n] -= s[n-sides[2]-k]
		}
		for n := k; n < len(s); n++ {
			s[n] += s[n-k]
		}
	}
	return s
}
