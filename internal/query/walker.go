package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

const batchRanks = 256

// A walker finds the P-positions of a walk, on one thread.
type walker struct {
	lister
	ctx      context.Context
	cursor   *segment.Cursor
	asStored bool   // the walk isPrefix
	end      uint64 // the box's rank from which none of its positions can be P

	room       [batchRanks]uint64
	ranks      [batchRanks]uint64
	cellsOfAll [batchRanks]int
}

func (e *Engine) newWalker(ctx context.Context, w *walk) *walker {
	width := w.width()
	if w.most != nil && !w.isBoard() {
		// Of the positions over the same lower rows, no two can win by the same bite in those. So
		// if any of them is P, its first row passes the second by no more than there are bites.
		width = min(width, max(1, rowLength(w.most, 1)+w.most[1:].Cells()))
	}
	return &walker{lister: lister{walk: w}, ctx: ctx, cursor: e.cursor(ctx), asStored: w.isPrefix(), end: w.box.OfWidth(width).Hi}
}

// eachRank is each for one who needs no cells.
func (r *walker) eachRank(piece lattice.Range, visit func(ranks []uint64) error) error {
	if !r.asStored {
		return r.each(piece, func(ranks []uint64, _ []int) error { return visit(ranks) })
	}
	for from := piece.Lo; ; {
		ranks, err := r.read(from, piece.Hi)
		if len(ranks) == 0 {
			return err
		}
		from = ranks[len(ranks)-1] + 1
		if err := visit(ranks); err != nil {
			return err
		}
	}
}

// eachPosition is each for the positions, as they were asked for.
func (r *walker) eachPosition(piece lattice.Range, visit func(lattice.Position) error) error {
	positions := r.own.Walker()
	return r.eachRank(piece, func(ranks []uint64) error {
		for _, rank := range ranks {
			if err := visit(r.asAsked(positions.At(rank))); err != nil {
				return err
			}
		}
		return nil
	})
}

// each visits the P-positions among some of the walk's own ranks, which are not none. They come
// with their cells, in rising batches that visit must not keep.
func (r *walker) each(piece lattice.Range, visit func(ranks []uint64, cells []int) error) (err error) {
	inBox := lattice.Range{Lo: r.rankInBox(piece.Lo), Hi: min(r.rankInBox(piece.Hi-1)+1, r.end)}
	var ahead []uint64 // P ranks that are read, and not yet passed
	for n := range r.tables(inBox) {
		for r.left.Lo < n.end() {
			for len(ahead) > 0 && ahead[0] < n.rank {
				ahead = ahead[1:]
			}
			if len(ahead) == 0 {
				ahead, err = r.read(max(r.left.Lo, n.rank), r.left.Hi)
				if len(ahead) == 0 {
					return err
				}
			}
			passed, kept := r.sift(n, ahead)
			if kept > 0 {
				if err := visit(r.ranks[:kept], r.cellsOfAll[:kept]); err != nil {
					return err
				}
			}
			if passed < len(ahead) {
				r.left.Lo = ahead[passed]
			} else {
				r.left.Lo = ahead[passed-1] + 1
			}
			ahead = ahead[passed:]
		}
	}
	return r.ctx.Err()
}

// sift passes over the first of some P ranks, as far as a node has them, and keeps the walk's.
func (r *walker) sift(n *node, ranks []uint64) (passed, kept int) {
	list, start, ownStart, above := r.list(n), n.rank, n.ownRank, n.cells
	fewest, most := r.cells.Least, min(r.cells.Most, above+excluded-1)
	for ; passed < len(ranks) && ranks[passed]-start < uint64(len(list)); passed++ {
		listed := list[ranks[passed]-start]
		cells := above + int(listed.cells)
		r.ranks[kept], r.cellsOfAll[kept] = ownStart+uint64(listed.ownRank), cells
		outside := (cells - fewest) | (most - cells) // is negative; a branch would be a coin's toss
		kept += 1 + outside>>63
	}
	return passed, kept
}

// read returns the next batch of the box's P ranks, which is empty only at the end or an error.
func (r *walker) read(from, end uint64) ([]uint64, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	r.cursor.Seek(from)
	n, err := r.cursor.Read(r.room[:], end)
	return r.room[:n], err
}

func (w *walk) rankInBox(ownRank uint64) uint64 {
	n := w.root()
	for n.ownRank < ownRank {
		w.slice(n, n, n.own.SliceAt(ownRank-n.ownRank))
	}
	return n.rank
}
