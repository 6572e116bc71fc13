package sieve

import (
	"math/bits"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A leafRow is the positions of a leaf that have a move to one position, and that one.
type leafRow [diagramLeafBits / 64]uint64

// A step is one slice of a table inside a tile, or else all its first slices that make a
// leaf together. It is immutable.
type step struct {
	size uint32
	// split is where the last of those first slices starts, and otherwise 0.
	split uint32
	rows  []leafRow // if it is a leaf
	inner []step    // if it is neither that nor a last chain
	lift  clampLift // to it from the slice before
}

// leafPrefix returns the longest prefix of a table's family that is a leaf, or nil.
func leafPrefix(t *lattice.Table) *lattice.Table {
	longest := t.Longest()
	if longest.Size <= diagramLeafBits {
		return longest
	} else if v := longest.SliceAt(diagramLeafBits); v > 0 {
		return longest.UpTo(v - 1)
	}
	return nil
}

// fillRows makes the rows of a leaf from clear ones. rowsOf gives those of its slices.
func fillRows(rows []leafRow, t *lattice.Table, rowsOf func(*lattice.Table) []leafRow) {
	for rank := range rows {
		bitset(rows[rank][:]).set(uint64(rank))
	}
	// A bite in the first chain lowers it one cell at a time.
	var runs []bitRun
	for v := t.Last; v > 0; v-- {
		runs = appendRuns(runs[:0], t.Slice(v), t.Slice(v-1), t.Start(v-1))
		parent := t.Start(v)
		for _, run := range runs {
			for child := run.from; child < run.from+run.n; child++ {
				for w, word := range &rows[parent] {
					rows[child][w] |= word
				}
				parent++
			}
		}
	}
	for v := range t.Last + 1 {
		start, size := t.Start(v), t.Slice(v).Size
		for rank, within := range rowsOf(t.Slice(v))[:size] {
			rows[start+uint64(rank)].orAt(start, &within, size)
		}
	}
}

// orAt adds the first n bits of another row, moved up by an offset.
func (r *leafRow) orAt(offset uint64, other *leafRow, n uint64) {
	for at := uint64(0); at < n; at += 64 {
		word := other[at/64]
		if n-at < 64 {
			word &= 1<<(n-at) - 1
		}
		w := (offset + at) / 64
		r[w] |= word << (offset % 64)
		if w+1 < uint64(len(r)) {
			r[w+1] |= word >> (64 - offset%64)
		}
	}
}

// sieveGo sieves a leaf under a shadow and a mask from a bit on. It writes the P ranks, each
// plus start, to found, sets their bits in won, and returns how many. From the bit split on,
// it leaves the shadow of the leaf's last slice, with that slice's own P ranks.
func (s *step) sieveGo(mask bitset, offset uint64, shadow, won bitset, start uint32, found []uint32) (count int) {
	words := (s.size + 63) / 64
	var open leafRow
	for w := range words {
		open[w] = ^(mask.word(offset+64*uint64(w)) | shadow[w])
	}
	open[words-1] &= ^uint64(0) >> (64*words - s.size)
	for w := range words {
		for open[w] != 0 {
			rank := 64*w + uint32(bits.TrailingZeros64(open[w]))
			row := &s.rows[rank]
			for later := w; later < words; later++ {
				open[later] &^= row[later]
			}
			for later := s.split / 64; rank < s.split && later < words; later++ {
				shadow[later] |= row[later]
			}
			shadow.set(uint64(rank))
			won.set(uint64(start + rank))
			found[count] = start + rank
			count++
		}
	}
	return count
}
