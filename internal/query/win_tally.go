package query

import (
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// leafRanks is the largest table whose positions' cells are listed.
const leafRanks = 1 << 12

// A winTally counts the positions of an interval by their cells and winning moves.
type winTally struct {
	box       *lattice.Box
	between   interval
	mostCells int
	stride    int      // one more than the most winning moves that a position can have
	counts    []uint64 // at cells*stride + moves
	smallest  []example

	// leaves[k] lists cells*stride for the positions of the last k rows, in rank order. Each
	// (k, c) table is a prefix of it, and it grows as they are needed.
	leaves [][]uint32
}

// An example is the first position, in rank order, of those with the fewest cells.
type example struct {
	cells int
	rank  uint64
}

func newWinTally(box *lattice.Box, between interval) *winTally {
	rows := box.Position()
	t := &winTally{box: box, between: between, mostCells: rows.Cells(), stride: largestStaircase(rows) + 1}
	// The slack is for a count from false data, whose fault may be in a block that is not read.
	t.counts = make([]uint64, (t.mostCells+1)*t.stride+math.MaxUint8)
	t.smallest = slices.Repeat([]example{{cells: math.MaxInt}}, t.stride)
	t.leaves = make([][]uint32, box.Rows+1)
	t.leaves[0] = []uint32{0}
	return t
}

// largestStaircase bounds the winning bites of a position, none of which lies beyond another.
func largestStaircase(rows lattice.Position) int {
	steps := len(rows)
	for row, length := range rows {
		steps = min(steps, length+row)
	}
	return steps
}

func (t *winTally) ofCells(n int) []uint64 { return t.counts[n*t.stride:][:t.stride] }

// addBlock takes the winning moves of each rank of a block. Blocks must come in rank order.
func (t *winTally) addBlock(block lattice.Block, wins []uint8) {
	t.eachLeaf(block, func(offset uint64, cells int, leaf []uint32) {
		counts := t.counts[cells*t.stride:]
		for i, moves := range wins[offset:][:len(leaf)] {
			counts[leaf[i]+uint32(moves)]++
		}
	})
	// A smaller example is so rare that it pays to look for one only when the counts show it.
	if !t.hasSmallerExample() {
		return
	}
	start := t.box.BlockRanks(block).Lo
	t.eachLeaf(block, func(offset uint64, above int, leaf []uint32) {
		for i, moves := range wins[offset:][:len(leaf)] {
			cells := above + int(leaf[i])/t.stride
			if int(moves) < t.stride && cells < t.smallest[moves].cells && t.between.cells.Holds(cells) {
				t.smallest[moves] = example{cells, start + offset + uint64(i)}
			}
		}
	})
}

func (t *winTally) hasSmallerExample() bool {
	for moves, smallest := range t.smallest {
		for n := t.between.cells.Least; n <= min(smallest.cells-1, t.between.cells.Most, t.mostCells); n++ {
			if t.ofCells(n)[moves] > 0 {
				return true
			}
		}
	}
	return false
}

// eachLeaf cuts the part of a block that holds the interval's least position into runs of
// ranks. It visits each with its offset in the block, the cells that its positions share, and
// the list of their others.
func (t *winTally) eachLeaf(block lattice.Block, visit func(offset uint64, cells int, leaf []uint32)) {
	var descend func(row, first, last int, start uint64, cells int)
	descend = func(row, first, last int, start uint64, cells int) {
		k := t.box.Rows - row
		first = max(first, rowLength(t.between.least, row))
		last = min(last, t.box.Limit(k))
		switch {
		case first > last:
		case last == 0:
			visit(start, cells, t.leaves[0])
		case k == 1 || t.box.Size(k, last) <= leafRanks && row+1 >= len(t.between.least):
			skipped := t.box.Size(k, first-1)
			visit(start+skipped, cells, t.leaf(k, last)[skipped:])
		default:
			for length := first; length <= last; length++ {
				descend(row+1, 0, length, start+t.box.Size(k, length-1), cells+length)
			}
		}
	}
	row := len(block.Head)
	descend(row, block.First, block.Last, -t.box.Size(t.box.Rows-row, block.First-1), block.Head.Cells())
}

// leaf returns the list for a (k, c) table.
func (t *winTally) leaf(k, c int) []uint32 {
	size := t.box.Size(k, c)
	if uint64(len(t.leaves[k])) >= size {
		return t.leaves[k][:size]
	}
	for length := range min(c, t.box.Limit(k)) + 1 {
		if t.box.Size(k, length) <= uint64(len(t.leaves[k])) {
			continue
		}
		for _, below := range t.leaf(k-1, length) {
			t.leaves[k] = append(t.leaves[k], below+uint32(length*t.stride))
		}
	}
	return t.leaves[k]
}

func (t *winTally) merge(other *winTally) {
	for i, count := range other.counts {
		t.counts[i] += count
	}
	for moves, theirs := range other.smallest {
		ours := t.smallest[moves]
		if theirs.cells < ours.cells || theirs.cells == ours.cells && theirs.rank < ours.rank {
			t.smallest[moves] = theirs
		}
	}
}

// addTransposes adds the transpose of each position, less those that were there already.
func (t *winTally) addTransposes(symmetric *winTally) {
	for i := range t.counts {
		t.counts[i] *= 2
	}
	for n := range symmetric.mostCells + 1 {
		for moves, count := range symmetric.ofCells(n) {
			t.ofCells(n)[moves] -= count
		}
	}
}
