package sieve

import (
	"math/bits"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// cellBits is what a shuffle reads and writes: the most that one load of 8 bytes holds,
// in whole bytes, wherever it starts.
const cellBits = 56

// A clampLift gives each position of one table the bit of itself, clamped to another.
// A small one is a list of shuffles, and a large one a list of parts. A part that has
// neither is a copy. It is immutable, and is held by value to spare a cache miss.
type clampLift struct {
	shuffles []shuffle
	parts    []liftPart
}

// A shuffle moves the bits that take picks, from an offset in the source, to those that put
// picks in the current cell of the result.
type shuffle struct {
	take, put uint64
	from      uint32
	advance   uint32 // cellBits after a cell's last shuffle, and otherwise 0
}

// A liftPart makes the next size bits of a result, from an offset in the source.
type liftPart struct {
	from, size uint32
	lift       clampLift
}

// apply writes the lift of src, from a bit on, to dst from a bit on. It keeps the bits before.
func (l *clampLift) apply(use isa.Set, dst bitset, to uint64, src bitset, from uint64) {
	if l.parts == nil {
		shuffleAll(use, dst, to, src, from, l.shuffles)
		return
	}
	for i := range l.parts {
		part := &l.parts[i]
		if i+1 < len(l.parts) {
			l.parts[i+1].lift.prefetch()
		}
		at := from + uint64(part.from)
		switch {
		case part.lift.shuffles != nil:
			shuffleAll(use, dst, to, src, at, part.lift.shuffles)
		case part.lift.parts != nil:
			part.lift.apply(use, dst, to, src, at)
		default:
			copyBits(use, dst, to, src, at, uint64(part.size))
		}
		to += uint64(part.size)
	}
}

// copyBits keeps the bits of dst before to.
func copyBits(use isa.Set, dst bitset, to uint64, src bitset, from, n uint64) {
	used := to % 64
	dst[to/64] = dst[to/64]&(1<<used-1) | src.word(from)<<used
	if done := 64 - used; done < n {
		or(use, dst[to/64+1:], src, from+done, src, from+done, n-done)
	}
}

// shuffleAllGo carries out shuffles that each move one run of bits.
func shuffleAllGo(dst bitset, to uint64, src bitset, from uint64, shuffles []shuffle) {
	var cell uint64
	for i := range shuffles {
		s := &shuffles[i]
		cell |= src.word(from+uint64(s.from)) << (bits.TrailingZeros64(s.put) % 64) & s.put
		if s.advance > 0 {
			used := to % 64
			dst[to/64] = dst[to/64]&(1<<used-1) | cell<<used
			dst[to/64+1] = cell >> 1 >> (63 - used)
			to += cellBits
			cell = 0
		}
	}
}

// A bitRun is bits that a lift copies in one piece.
type bitRun struct{ from, n uint64 }

// appendRuns appends the lift into one table from another, which starts at an offset.
func appendRuns(runs []bitRun, to, from *lattice.Table, offset uint64) []bitRun {
	switch {
	case to == from || to.Size == 1:
		return appendRun(runs, bitRun{offset, to.Size})
	case from.IsEnding():
		for range to.Size {
			runs = append(runs, bitRun{offset, 1})
		}
		return runs
	}
	shared := sharedSlices(to, from)
	if shared > 0 {
		runs = appendRun(runs, bitRun{offset, to.UpTo(shared - 1).Size})
	}
	for v := shared; v <= to.Last; v++ {
		clamped := min(v, from.Last)
		runs = appendRuns(runs, to.Slice(v), from.Slice(clamped), offset+from.Start(clamped))
	}
	return runs
}

func appendRun(runs []bitRun, next bitRun) []bitRun {
	if last := len(runs) - 1; last >= 0 && runs[last].from+runs[last].n == next.from {
		runs[last].n += next.n
		return runs
	}
	return append(runs, next)
}

// sharedSlices counts the leading slices that are the same in two tables.
func sharedSlices(a, b *lattice.Table) int {
	most := min(a.Last, b.Last) + 1
	if a.IsKin(b) {
		return most
	}
	shared := 0
	for shared < most && a.Slice(shared) == b.Slice(shared) {
		shared++
	}
	return shared
}

// appendShuffles turns runs into shuffles. With pack, one shuffle moves all the runs that it can.
func appendShuffles(shuffles []shuffle, runs []bitRun, pack bool) []shuffle {
	first, filled := len(shuffles), uint64(0) // of the current cell
	for _, run := range runs {
		for run.n > 0 {
			n := min(run.n, cellBits-filled)
			ones := uint64(1)<<n - 1
			i := len(shuffles)
			if pack {
				i = first + shuffleWithRoom(shuffles[first:], run.from, n)
			}
			if i == len(shuffles) {
				shuffles = append(shuffles, shuffle{from: uint32(run.from)})
			}
			shuffles[i].take |= ones << (run.from - uint64(shuffles[i].from))
			shuffles[i].put |= ones << filled
			run = bitRun{run.from + n, run.n - n}
			if filled += n; filled == cellBits {
				shuffles[len(shuffles)-1].advance = cellBits
				first, filled = len(shuffles), 0
			}
		}
	}
	shuffles[len(shuffles)-1].advance = cellBits
	return shuffles
}

// shuffleWithRoom returns the first shuffle that can take n bits after those that it has.
func shuffleWithRoom(cell []shuffle, from, n uint64) int {
	for i, s := range cell {
		start := uint64(s.from)
		if start+uint64(bits.Len64(s.take)) <= from && from+n <= start+cellBits {
			return i
		}
	}
	return len(cell)
}
