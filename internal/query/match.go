package query

import (
	"context"
	"sort"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// A table of up to this many ranks for each cell of the box has about thirty P-positions,
// and to read them all is quicker than to look into it.
const siftedRanksPerCell = 16

// eachMatch visits, in order, the P-positions of an interval that lie in a piece of its
// region's ranks. visit must not keep the position.
func (r *region) eachMatch(ctx context.Context, between interval, piece lattice.Range, visit func(lattice.Position) error) error {
	if between.isBoard() {
		return r.eachPosition(ctx, piece, visit)
	}
	m := matcher{
		interval: between,
		ctx:      ctx,
		box:      r.box,
		longest:  between.most.Position(),
		sifted:   siftedRanksPerCell * uint64(r.box.Position().Cells()),
		piece:    r.inBox(piece),
		cursor:   r.engine.cursor(ctx),
		walker:   r.box.Walker(),
		visit:    visit,
	}
	defer r.engine.cursors.Put(m.cursor)
	// Of the positions over the same lower rows, no two can win by the same bite in those. So
	// if any of them is P, its first row passes the second by no more than there are bites.
	m.longest[0] = min(m.longest[0], max(1, rowLength(m.longest, 1)+m.longest[1:].Cells()))
	return m.table(0, m.longest[0], 0, 0)
}

// A matcher goes down the rows, and passes over each table that cannot hold a match.
type matcher struct {
	interval
	ctx     context.Context
	box     *lattice.Box
	longest lattice.Position // for each row
	sifted  uint64           // the most ranks that are read without looking into them
	piece   lattice.Range    // of the box's ranks
	cursor  *segment.Cursor
	walker  *lattice.Walker
	visit   func(lattice.Position) error
	ranks   [512]uint64
}

// table goes through the positions that share the rows before row. Those have the rank
// start and so many cells, and the last of them has the length above.
func (m *matcher) table(row, above int, start uint64, cells int) error {
	k := m.box.Rows - row
	first := rowLength(m.least, row)
	last := min(above, rowLength(m.longest, row), m.cells.Most-cells)
	if first > last || cells+last*(len(m.longest)-row) < m.cells.Least {
		return nil
	}
	ranks := m.box.Slices(start, k, first, last)
	if !ranks.Overlaps(m.piece) {
		return nil
	}
	if k == 1 || last == 0 || ranks.Len() <= m.sifted && row+1 >= len(m.least) {
		return m.sift(ranks)
	}
	first += sort.Search(last-first, func(i int) bool { return start+m.box.Size(k, first+i) > m.piece.Lo })
	for length := first; length <= last && start+m.box.Size(k, length-1) < m.piece.Hi; length++ {
		if err := m.table(row+1, length, start+m.box.Size(k, length-1), cells+length); err != nil {
			return err
		}
	}
	return m.ctx.Err()
}

func (m *matcher) sift(ranks lattice.Range) error {
	m.cursor.Seek(max(ranks.Lo, m.piece.Lo))
	for {
		n, err := m.cursor.Read(m.ranks[:], min(ranks.Hi, m.piece.Hi))
		if n == 0 {
			return err
		}
		for _, rank := range m.ranks[:n] {
			p := m.walker.At(rank)
			matches := m.longest.Holds(p) && p.Holds(m.least) && m.cells.Holds(p.Cells())
			if !matches {
				continue
			}
			if err := m.visit(p); err != nil {
				return err
			}
		}
	}
}
