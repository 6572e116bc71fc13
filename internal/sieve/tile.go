package sieve

// table sieves a (k, c) table whose mask starts at bit offset, and appends its P
// ranks to found. The table starts at the rank start of the tile.
func (s *Kernel) table(k, c int, mask bitset, offset uint64, start uint32) {
	l := &s.levels[k]
	if k < 2 {
		if bit := firstClear(s.use, mask, offset, s.emptyRow, 0, l.sizes[c]); bit < l.sizes[c] {
			s.found[s.count] = start + uint32(bit)
			s.count++
		}
		return
	}

	leaf, first := s.leaf(k), s.count
	s.count += leaf.sieve(s.use, mask, offset, noBits, l.sizes[min(c, leaf.cols)], start, s.found[first:])
	if c <= leaf.cols {
		return
	}
	below := &s.levels[k-1]
	l.shadow.reserve(below.sizes[c])
	shadow := l.shadow
	leaf.shadow(s.use, shadow, s.found[first:s.count], start)
	if k == 2 {
		s.lastRows(leaf.cols+1, c, mask, offset, start, shadow)
		return
	}

	belowLeaf := s.leaf(k - 1)
	for v := leaf.cols + 1; ; v++ {
		at, n, first := l.sizes[v-1], below.sizes[v], s.count
		sliceStart := start + uint32(at)
		if v <= belowLeaf.cols {
			s.count += belowLeaf.sieve(s.use, mask, offset+at, shadow, n, sliceStart, s.found[first:])
		} else {
			below.mask.reserve(n)
			or(s.use, below.mask, mask, offset+at, shadow, 0, n)
			s.table(k-1, v, below.mask, 0, sliceStart)
		}
		if v == c {
			return
		}
		shadow.setAll(s.found[first:s.count], -uint64(sliceStart))
		s.lift(shadow, k-1, v)
	}
}

// lastRows sieves slices from to c of a two-row table. A slice is one row, whose
// only P is its first clear bit, so no mask is built.
func (s *Kernel) lastRows(from, c int, mask bitset, offset uint64, start uint32, shadow bitset) {
	full := uint64(0) // leading words of shadow that have no clear bit
	at := s.levels[2].sizes[from-1]
	for v := uint64(from); v <= uint64(c); v++ {
		for full < v/64 && shadow[full] == ^uint64(0) {
			full++
		}
		if bit := firstClear(s.use, mask, offset+at, shadow, full, v+1); bit <= v {
			s.found[s.count] = start + uint32(at+bit)
			s.count++
			shadow[bit/64] |= 1 << (bit % 64)
		}
		last := shadow[v/64] >> (v % 64) & 1
		if last == 1 && full == v/64 && ^shadow[full]<<(63-v%64) == 0 {
			return // a full shadow lifts to a full shadow
		}
		at += v + 1
		next := (v + 1) % 64
		shadow[(v+1)/64] = shadow[(v+1)/64]&(1<<next-1) | last<<next
	}
}

func (s *Kernel) leaf(k int) *leaf {
	l := &s.levels[k]
	if l.leaf == nil {
		l.leaf = leafFor(k)
	}
	return l.leaf
}
