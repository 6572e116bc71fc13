package query

import (
	"context"
	"runtime"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

const (
	// ranksPerRead keeps each read brief: a running search cannot grow a shard while
	// one is open, so none is open while a visitor blocks.
	ranksPerRead = 1 << 14

	// lookupRanks is the largest table whose ranks are translated by look-up.
	lookupRanks = 1 << 16
)

// A region is a board inside the box, read in the board's own ranks. Those differ
// from the box's where it has fewer rows. They are translated a table at a time,
// since building each position would take longer than a new search.
type region struct {
	engine   *Engine
	box, own *lattice.Box
	extra    int               // rows that the box has, and the board lacks
	lookups  []func() []uint32 // by the box's rows left: 1 + the board's offset, or 0
}

// region returns a board, which must fit the box as it lies before it is read.
func (e *Engine) region(board lattice.Board) (*region, error) {
	own, err := lattice.NewBox(board)
	if err != nil {
		return nil, err
	}
	r := &region{engine: e, box: e.box, own: own, extra: e.box.Rows - own.Rows}
	for k := range e.box.Rows + 1 {
		// One serves every small table of k rows, since each is a prefix of the next.
		r.lookups = append(r.lookups, sync.OnceValue(func() []uint32 {
			lookup := make([]uint32, min(lookupRanks, r.box.Size(k, own.Cols)))
			r.fill(lookup, k, own.Cols, 0, 0)
			return lookup
		}))
	}
	return r, nil
}

func (r *region) fill(lookup []uint32, k, c int, start, own uint64) {
	if k == r.extra {
		lookup[start] = uint32(own) + 1
		return
	}
	for v := 0; v <= c && start+r.box.Size(k, v-1) < uint64(len(lookup)); v++ {
		r.fill(lookup, k-1, v, start+r.box.Size(k, v-1), own+r.box.Size(k-r.extra, v-1))
	}
}

// inPieces cuts up some of the board's ranks, and reads the pieces on every core.
func inPieces(ctx context.Context, all lattice.Range, read func(context.Context, lattice.Range) error) error {
	const piecesPerThread = 16 // their costs differ
	threads := runtime.GOMAXPROCS(0)
	step := all.Len()/uint64(threads*piecesPerThread) + 1
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(threads)
	for lo := all.Lo; lo < all.Hi; lo += step {
		group.Go(func() error { return read(ctx, lattice.Range{Lo: lo, Hi: min(lo+step, all.Hi)}) })
	}
	return group.Wait()
}

// eachPosition visits, in order, the P-positions among some of the board's ranks.
// visit must not keep the position.
func (r *region) eachPosition(ctx context.Context, piece lattice.Range, visit func(lattice.Position) error) error {
	walker := r.own.Walker()
	return r.eachBatch(ctx, piece, func(ranks []uint64) error {
		for _, rank := range ranks {
			if err := visit(walker.At(rank)); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachBatch visits the P ranks in a range that is not empty, in rising batches that
// visit must not keep.
func (r *region) eachBatch(ctx context.Context, piece lattice.Range, visit func(ranks []uint64) error) error {
	inBox := func(rank uint64) uint64 { return r.box.Rank(r.own.Unrank(rank)) }
	s := scan{region: r, rest: lattice.Range{Lo: inBox(piece.Lo), Hi: inBox(piece.Hi-1) + 1}}
	for s.rest.Len() > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.engine.Read(ctx, s.next); err != nil {
			return err
		}
		if err := visit(s.found); err != nil {
			return err
		}
	}
	return nil
}

// A scan goes through a region in brief reads.
type scan struct {
	*region
	rest   lattice.Range // of the box's ranks; its last is one of the board's
	cursor *segment.Cursor
	work   int      // ranks and tables passed in this read
	found  []uint64 // the board's ranks, from this read
	stored [512]uint64
}

func (s *scan) next(cursor *segment.Cursor) error {
	s.cursor, s.work, s.found = cursor, 0, s.found[:0]
	if s.extra == 0 {
		return s.read(s.rest, func(ranks []uint64) { s.found = append(s.found, ranks...) })
	}
	return s.table(s.box.Rows, s.own.Cols, 0, 0)
}

// table goes through the (k, c) table that starts at the rank start in the box,
// and at own in the board.
func (s *scan) table(k, c int, start, own uint64) error {
	if k == s.extra {
		c = 0 // the rows that are left must be empty
	}
	if size := s.box.Size(k, c); size <= lookupRanks {
		lookup := s.lookups[k]()
		return s.read(lattice.Range{Lo: start, Hi: start + size}, func(ranks []uint64) {
			for _, rank := range ranks {
				if offset := lookup[rank-start]; offset > 0 {
					s.found = append(s.found, own+uint64(offset)-1)
				}
			}
		})
	}
	first := sort.Search(c, func(v int) bool { return start+s.box.Size(k, v) > s.rest.Lo })
	for v := first; v <= c && s.work < ranksPerRead && s.rest.Len() > 0; v++ {
		if err := s.table(k-1, v, start+s.box.Size(k, v-1), own+s.box.Size(k-s.extra, v-1)); err != nil {
			return err
		}
	}
	return nil
}

// read passes what is left of a table, or as much as this read has time for.
func (s *scan) read(table lattice.Range, take func(ranks []uint64)) error {
	s.rest.Lo = max(s.rest.Lo, table.Lo)
	s.cursor.Seek(s.rest.Lo)
	for end := min(table.Hi, s.rest.Hi); s.rest.Lo < end && s.work < ranksPerRead; {
		n, err := s.cursor.Read(s.stored[:], end)
		if err != nil {
			return err
		}
		if s.work, s.rest.Lo = s.work+n+1, end; n > 0 {
			take(s.stored[:n])
			s.rest.Lo = s.stored[n-1] + 1
		}
	}
	return nil
}
