package sieve

import (
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// A tileLane is the working memory of one thread of a wave.
type tileLane struct {
	use      isa.Set
	routines *routines
	tileBits uint64
	cursor   *segment.Cursor // over the stored ranks

	mask, unkept bitset // of the tile, and a shadow that no later tile reads
	won          bitset // its P ranks so far
	found        []uint32
	count        int
	depths       []*depth
}

// A depth serves the tables that are so far inside a tile. Only one is in progress at a time.
type depth struct{ shadow, spare, mask bitset }

func (l *tileLane) newBits() bitset { return newWords(Words(l.tileBits)) }

// compute lifts a tile's shadows, finds its P ranks under them, and adds those to the shadows.
func (l *tileLane) compute(t *tile) error {
	if l.mask == nil {
		l.mask, l.unkept, l.won = l.newBits(), l.newBits(), l.newBits()
		l.found = make([]uint32, l.tileBits+1)
	}
	n, steps := t.table.Size, l.routines.prepare(t)
	words := (n + 63) / 64
	clear(l.mask[:words])
	clear(l.won[:words])
	for _, shadow := range t.shadows {
		l.lift(t, shadow)
	}
	if t.stored {
		l.cursor.Seek(t.Lo)
		if err := l.cursor.Scatter(l.won, t.Lo, t.Hi); err != nil {
			return err
		}
	} else {
		if t.Lo == 0 {
			l.mask.set(0) // the empty board counts as N
		}
		l.count = 0
		l.sieve(steps, 0, l.mask, 0)
		t.found = append(t.found[:0], l.found[:l.count]...)
	}
	for _, shadow := range t.shadows {
		if shadow.kept != nil {
			or(l.use, shadow.kept, shadow.kept, 0, l.won, 0, n)
		}
	}
	return nil
}

// lift makes a tile's piece of one shadow, and adds it to the mask.
func (l *tileLane) lift(t *tile, shadow tileShadow) {
	n, bits := t.table.Size, shadow.kept
	if shadow.firstSource == shadow.endSource {
		clear(bits[:(n+63)/64])
		return
	}
	if bits == nil {
		bits = l.unkept
	}
	var to uint64
	for _, source := range t.sources[shadow.firstSource:shadow.endSource] {
		source.lift.apply(l.use, bits, to, source.bits, source.offset)
		to += source.to.Size
	}
	or(l.use, l.mask, l.mask, 0, bits, 0, n)
}

// sieve takes the steps of a table that begins start ranks into the tile.
func (l *tileLane) sieve(steps []step, level int, mask bitset, start uint32) {
	if level == len(l.depths) {
		l.depths = append(l.depths, &depth{l.newBits(), l.newBits(), l.newBits()})
	}
	d := l.depths[level]
	shadow, spare := d.shadow, d.spare
	clear(shadow[:(steps[0].size+63)/64])
	var offset uint64
	for i := range steps {
		s := &steps[i]
		n := uint64(s.size)
		if i > 0 {
			s.lift.apply(l.use, spare, 0, shadow, uint64(steps[i-1].split))
			shadow, spare = spare, shadow
		}
		if i+1 < len(steps) {
			steps[i+1].lift.prefetch()
		}
		if s.rows != nil {
			l.count += s.sieve(l.use, mask, offset, shadow, l.won, start, l.found[l.count:])
		} else {
			or(l.use, d.mask, shadow, 0, mask, offset, n)
			if l.descend(s, level, start) && i+1 < len(steps) {
				or(l.use, shadow, shadow, 0, l.won, uint64(start), n)
			}
		}
		offset += n
		start += s.size
	}
}

// descend sieves a slice that is no leaf under its level's mask, and reports whether it has a P.
func (l *tileLane) descend(s *step, level int, start uint32) bool {
	mask, before := l.depths[level].mask, l.count
	switch {
	case mask.isFull(0, uint64(s.size)):
	case s.inner != nil:
		l.sieve(s.inner, level+1, mask, start)
	default: // a last chain holds one P
		l.found[l.count] = start + uint32(mask.nextClear(0))
		l.won.set(uint64(l.found[l.count]))
		l.count++
	}
	return l.count > before
}
