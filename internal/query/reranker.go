package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// lookupRanks is the largest table that a reranker translates by look-up.
const lookupRanks = 1 << 16

// A reranker finds the ranks that a box's P-positions have in a board with fewer
// rows. It never builds a position, which would take longer than a new search.
type reranker struct {
	box     *lattice.Box
	extra   int // rows that the box has, and the board lacks
	cursor  *segment.Cursor
	visit   func(rank uint64)
	lookups [][]uint32 // by the box's rows left: 1 + the board's offset, or 0
	ranks   []uint64
}

// rerank visits the board's own rank of each P-position that fits it.
func (e *Engine) rerank(ctx context.Context, board lattice.Board, visit func(rank uint64)) error {
	return e.Read(ctx, func(cursor *segment.Cursor) error {
		r := reranker{
			box: e.box, extra: e.box.Rows - board.Rows, cursor: cursor, visit: visit,
			lookups: make([][]uint32, e.box.Rows+1), ranks: make([]uint64, 512),
		}
		return r.table(ctx, e.box.Rows, board.Cols, 0, 0)
	})
}

// table goes through the (k, c) table that starts at the rank start in the box,
// and at own in the board.
func (r *reranker) table(ctx context.Context, k, c int, start, own uint64) error {
	if k == r.extra {
		c = 0 // the rows that are left must be empty
	}
	if size := r.box.Size(k, c); size <= lookupRanks {
		return r.translate(r.lookup(k), lattice.Range{Lo: start, Hi: start + size}, own)
	}
	for v := 0; v <= c; v++ {
		if err := r.table(ctx, k-1, v, start+r.box.Size(k, v-1), own+r.box.Size(k-r.extra, v-1)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *reranker) translate(lookup []uint32, table lattice.Range, own uint64) error {
	r.cursor.Seek(table.Lo)
	for {
		n, err := r.cursor.Read(r.ranks, table.Hi)
		if n == 0 {
			return err
		}
		for _, rank := range r.ranks[:n] {
			if offset := lookup[rank-table.Lo]; offset > 0 {
				r.visit(own + uint64(offset) - 1)
			}
		}
	}
}

// lookup serves every small table of k rows, since each is a prefix of the next.
func (r *reranker) lookup(k int) []uint32 {
	if r.lookups[k] == nil {
		r.lookups[k] = make([]uint32, min(lookupRanks, r.box.Size(k, r.box.Cols)))
		r.fill(r.lookups[k], k, r.box.Cols, 0, 0)
	}
	return r.lookups[k]
}

func (r *reranker) fill(lookup []uint32, k, c int, start, own uint64) {
	if k == r.extra {
		lookup[start] = uint32(own) + 1
		return
	}
	for v := 0; v <= c && start+r.box.Size(k, v-1) < uint64(len(lookup)); v++ {
		r.fill(lookup, k-1, v, start+r.box.Size(k, v-1), own+r.box.Size(k-r.extra, v-1))
	}
}
