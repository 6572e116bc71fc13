package query

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A winCounter finds how many winning moves each position of a block has. To try its moves
// would take hundreds of look-ups a position, so moves are taken back instead: each stored
// P-position adds one to every position that has a bite to it.
type winCounter struct {
	stored *scan
	terms  [][]uint64 // terms[k][length] is what the first of the last k rows adds to a rank

	block lattice.Block
	free  int     // the rows from the block's own down
	wins  []uint8 // for each rank of the block
	// origin is the offset of the block in the table of its head.
	origin uint64

	// The latest P-position of the block: the lengths of its free rows, and their offsets
	// in the head's table before each.
	lengths []int
	starts  []uint64
}

func rankTerms(box *lattice.Box) [][]uint64 {
	terms := make([][]uint64, box.Rows+1)
	for k := range terms {
		terms[k] = make([]uint64, box.Limit(k)+2)
		for length := range terms[k] {
			terms[k][length] = box.Size(k, length-1)
		}
	}
	return terms
}

// count returns the winning moves of each rank of a block, valid until the next call.
func (w *winCounter) count(block lattice.Block) ([]uint8, error) {
	box := w.stored.own
	ranks := box.BlockRanks(block)
	w.block = block
	w.free = box.Rows - len(block.Head)
	w.origin = w.terms[w.free][block.First]
	w.wins = slices.Grow(w.wins[:0], int(ranks.Len()))[:ranks.Len()]
	clear(w.wins)

	var above uint64
	for row, length := range block.Head {
		for left, base := range box.Cuts(block.Head, row, above) {
			if err := w.undoOuterBite(base, left); err != nil {
				return nil, err
			}
		}
		above += w.terms[box.Rows-row][length]
	}
	for left := range block.First {
		if err := w.undoOuterBite(above, left); err != nil {
			return nil, err
		}
	}
	return w.wins, w.undoInnerBites(ranks)
}

// undoOuterBite takes back a bite that cuts the free rows to left cells, and leads out of the
// block into the table at the rank base.
func (w *winCounter) undoOuterBite(base uint64, left int) error {
	source := w.stored.own.Slices(base, w.free, min(left, w.block.First), min(left, w.block.Last))
	return w.stored.each(source, func(ranks []uint64) error {
		// The positions that have no row as long as left lose nothing to the bite.
		whole := len(ranks)
		if left < w.block.Last {
			whole, _ = slices.BinarySearch(ranks, base+w.terms[w.free][left])
		}
		wins, start := w.wins, base+w.origin
		for _, rank := range ranks[:whole] {
			wins[rank-start]++
		}
		for _, rank := range ranks[whole:] {
			if left >= w.block.First {
				wins[rank-start]++
			}
			run := w.leadingRun(rank-base, left)
			w.regrow(rank-start, w.free, run, left, max(left+1, w.block.First), w.block.Last)
		}
		return nil
	})
}

// leadingRun counts the free rows that have the length of the first, at an offset in their table.
func (w *winCounter) leadingRun(offset uint64, length int) (run int) {
	for k := w.free; k > 0 && length+1 < len(w.terms[k]) && offset >= w.terms[k][length]; k-- {
		offset -= w.terms[k][length]
		run++
	}
	return run
}

// undoInnerBites takes back the bites within a block, and holds the counts against what is stored.
func (w *winCounter) undoInnerBites(block lattice.Range) error {
	w.lengths = slices.Grow(w.lengths[:0], w.free)[:w.free]
	w.starts = slices.Grow(w.starts[:0], w.free+1)[:w.free+1]
	clear(w.lengths)
	clear(w.starts)
	losers := 0
	if block.Lo == 0 {
		losers++ // the empty board has no move either
	}
	var contradicted uint8
	err := w.stored.each(block, func(ranks []uint64) error {
		losers += len(ranks)
		for _, rank := range ranks {
			contradicted |= w.wins[rank-block.Lo]
			w.undoBitesTo(rank - block.Lo)
		}
		return nil
	})
	if err == nil && (contradicted != 0 || bytes.Count(w.wins, []byte{0}) != losers) {
		return failure.Damaged("the stored outcomes of the positions %v contradict those of their children", w.block)
	}
	return err
}

// undoBitesTo takes back each bite of a free row that leaves the position at an offset in the
// block. Offsets must rise from call to call.
func (w *winCounter) undoBitesTo(offset uint64) {
	w.advanceTo(offset + w.origin)
	longest := w.block.Last
	for row := 0; row < w.free; {
		length := w.lengths[row]
		end := row + 1
		for end < w.free && w.lengths[end] == length {
			end++
		}
		if length < longest {
			w.regrow(offset, w.free-row, end-row, length, length+1, longest)
		}
		row, longest = end, length
	}
}

// advanceTo sets lengths for an offset in the head's table.
func (w *winCounter) advanceTo(offset uint64) {
	lengths, starts := w.lengths, w.starts
	changed := 0
	for changed < w.free && offset-starts[changed] < w.terms[w.free-changed][lengths[changed]+1] {
		changed++
	}
	for row := changed; row < w.free; row++ {
		terms, rest := w.terms[w.free-row], offset-starts[row]
		length := 0
		if row == changed {
			length = lengths[row]
		}
		for terms[length+1] <= rest {
			length++
		}
		lengths[row] = length
		starts[row+1] = starts[row] + terms[length]
	}
}

// regrow adds a win to each position that a bite turns into the one at offset. That one has a
// run of rows of left cells, from the first of its last k. The first of them had from shortest
// to longest cells, which is more than left, and the others any length.
func (w *winCounter) regrow(offset uint64, k, run, left, shortest, longest int) {
	terms, wins := w.terms[k], w.wins
	offset -= terms[left]
	longest = min(longest, len(terms)-2)
	if shortest > longest {
		return
	}
	grown := terms[shortest : longest+1]
	switch {
	case k == 1:
		addOneToEach(wins[offset+grown[0]:][:len(grown)])
	case run == 1:
		for _, term := range grown {
			wins[offset+term]++
		}
	case run == 2 && k > 2: // the commonest, so it makes no calls
		below := w.terms[k-1][left : len(w.terms[k-1])-1]
		for i, term := range grown {
			start := offset + term - below[0]
			for _, term := range below[:min(shortest+i+1-left, len(below))] {
				wins[start+term]++
			}
		}
	default:
		for i, term := range grown {
			wins[offset+term]++
			w.regrow(offset+term, k-1, run-1, left, left+1, shortest+i)
		}
	}
}

// addOneToEach takes eight counts at a time. None is near enough to 255 to carry.
func addOneToEach(counts []uint8) {
	for ; len(counts) >= 8; counts = counts[8:] {
		binary.LittleEndian.PutUint64(counts, binary.LittleEndian.Uint64(counts)+0x0101010101010101)
	}
	for i := range counts {
		counts[i]++
	}
}
