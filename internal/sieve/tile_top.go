package sieve

import (
	"slices"

	"github.com/chomp-cluster/chomp/internal/segment"
)

// A tileTop is the topShadow of a board that is not sieved in strips.
type tileTop struct {
	kernel *Kernel // only for its tables and settings
	bits   bitset
}

func newTileTop(s *Kernel) *tileTop {
	return &tileTop{s, newWords(Words(s.box.Size(s.box.Rows-1, s.box.Cols)))}
}

func (top *tileTop) growTo(v int) {
	if v == 0 {
		top.bits[0] = 0
		return
	}
	top.kernel.lift(top.bits, top.kernel.box.Rows-1, v-1)
}

func (top *tileTop) seed(cursor *segment.Cursor, v int) error {
	box := top.kernel.box
	slice := box.Slices(0, box.Rows, v, v)
	return cursor.Scatter(top.bits, slice.Lo, slice.Hi)
}

func (top *tileTop) newSlicer() func(*turn) error {
	box := top.kernel.box
	s := New(box, top.kernel.use)
	s.tileBits = top.kernel.tileBits
	s.carveShadows(box.Rows-1, box.Cols)
	// From a tile's start: that tile, the next, and what is read past its end.
	lead := 2*max(s.tileBits, box.Size(2, box.Cols)) + 64*uint64(Words(0)+1)
	return func(t *turn) error {
		if err := t.reach(0, lead); err != nil {
			return err
		}
		s.emit = func(base uint64, offsets []uint32) error {
			had := len(t.found[0])
			t.found[0] = slices.Grow(t.found[0], len(offsets))[:had+len(offsets)]
			added := t.found[0][had:]
			for i, offset := range offsets {
				added[i] = base + uint64(offset)
			}
			return t.reach(base-t.start, base-t.start+lead)
		}
		return s.slice(view{bits: top.bits, origin: t.start, grows: true}, box.Rows-1, t.first)
	}
}
