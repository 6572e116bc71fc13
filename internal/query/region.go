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

// lookupRanks is the largest table whose ranks are translated by look-up.
const lookupRanks = 1 << 16

// A region is a board inside the box, read in the board's own ranks. Those differ
// from the box's unless it is a prefix. They are translated a table at a time,
// since building each position would take longer than a new search.
type region struct {
	engine   *Engine
	box, own *lattice.Box
	extra    int // rows that the box has, and the board lacks
	prefix   bool
	lookups  []func() []uint32 // by the box's rows left: 1 + the board's offset, or 0
}

// region returns a board, which must fit the box as it lies before it is read.
func (e *Engine) region(board lattice.Board) (*region, error) {
	own, err := lattice.NewBox(board)
	if err != nil {
		return nil, err
	}
	r := &region{engine: e, box: e.box, own: own, extra: e.box.Rows - own.Rows, prefix: board == e.box.Capped(board.Width())}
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
	for v := 0; v <= min(c, r.own.Limit(k-r.extra)) && start+r.box.Size(k, v-1) < uint64(len(lookup)); v++ {
		r.fill(lookup, k-1, v, start+r.box.Size(k, v-1), own+r.own.Size(k-r.extra, v-1))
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
	s := r.newScan(ctx)
	defer r.engine.cursors.Put(s.cursor)
	return s.each(piece, visit)
}

func (r *region) newScan(ctx context.Context) *scan {
	return &scan{region: r, ctx: ctx, cursor: r.engine.cursor(ctx)}
}

// each is eachBatch, for one who reads many small pieces.
func (s *scan) each(piece lattice.Range, visit func(ranks []uint64) error) error {
	s.piece = s.inBox(piece)
	s.visit = visit
	if s.prefix {
		return s.read(s.piece, nil, 0)
	} else if s.engine.isWalked(s.own.Board) {
		return s.walkBatches(s.ctx, piece, visit)
	}
	return s.table(s.box.Rows, s.own.Cols, 0, 0)
}

// inBox returns the box's ranks from the first of a piece that is not empty to the last.
func (r *region) inBox(piece lattice.Range) lattice.Range {
	if r.prefix {
		return piece
	}
	return lattice.Range{Lo: r.box.Rank(r.own.Unrank(piece.Lo)), Hi: r.box.Rank(r.own.Unrank(piece.Hi-1)) + 1}
}

// A scan goes through a piece of a region.
type scan struct {
	*region
	ctx    context.Context
	piece  lattice.Range // of the box's ranks
	cursor *segment.Cursor
	visit  func(ranks []uint64) error
	ranks  [512]uint64
}

// table goes through the (k, c) table that starts at the rank start in the box,
// and at own in the board.
func (s *scan) table(k, c int, start, own uint64) error {
	c = min(c, s.own.Limit(k-s.extra)) // 0 in the rows that the board lacks
	if size := s.box.Size(k, c); size <= lookupRanks {
		return s.read(lattice.Range{Lo: start, Hi: start + size}, s.lookups[k](), own)
	}
	first := sort.Search(c, func(v int) bool { return start+s.box.Size(k, v) > s.piece.Lo })
	for v := first; v <= c && start+s.box.Size(k, v-1) < s.piece.Hi; v++ {
		if err := s.table(k-1, v, start+s.box.Size(k, v-1), own+s.own.Size(k-s.extra, v-1)); err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

// read visits the P ranks of a table, translated by lookup unless that is nil.
func (s *scan) read(table lattice.Range, lookup []uint32, own uint64) error {
	s.cursor.Seek(max(s.piece.Lo, table.Lo))
	for {
		n, err := s.cursor.Read(s.ranks[:], min(table.Hi, s.piece.Hi))
		if n == 0 {
			return err
		}
		found := s.ranks[:n]
		if lookup != nil {
			kept := 0
			for _, rank := range found { // with no branch, which would be a coin's toss
				offset := lookup[rank-table.Lo]
				found[kept] = own + uint64(offset) - 1
				kept += int(-offset >> 31)
			}
			found = found[:kept]
		} else if err := s.ctx.Err(); err != nil {
			return err
		}
		if err := s.visit(found); err != nil {
			return err
		}
	}
}
