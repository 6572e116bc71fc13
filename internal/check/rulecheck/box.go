package rulecheck

import (
	"encoding/binary"
	"slices"
	"sort"
)

// A Board has one of these. Its ranks must fit 63 bits.
type Board struct {
	Rows  []int  // the lengths that the positions lie under
	Sides [3]int // of a box of three dimensions
	Cells int    // the most that a position has
}

func (b *Board) isSolid() bool { return b.Sides[0] > 0 }

// A Box numbers the positions of a board in lexicographic order, from the empty board at 0.
// A position is the heights of its stacks: the columns over the base row by row, or else the rows.
type Box struct {
	Board
	all ways
}

// NewBox returns the Box of a board.
func NewBox(board Board) *Box {
	switch {
	case board.isSolid():
		return &Box{board, waysInside(board.Sides)}
	case board.Cells > 0:
		return &Box{board, waysByCells(board.Cells)}
	}
	return &Box{board, waysUnder(board.Rows)}
}

// A fork counts the ways to finish a position, by the height of its next stack.
type fork struct {
	before []uint64 // before[n] counts those in which it is lower than n
	next   []ways
}

// ways are those of a fork in which the next stack is at most so high.
type ways struct {
	*fork
	most int
}

// finished is the one way to finish a position that has no more stacks.
var finished = ways{fork: &fork{before: []uint64{0, 1}}}

func (w ways) isFinished() bool { return w.next == nil }

func (w ways) count() uint64 { return w.before[w.most+1] }

func newFork(highest int, after func(height int) ways) *fork {
	f := &fork{before: make([]uint64, highest+2), next: make([]ways, highest+1)}
	for n := range f.next {
		f.next[n] = after(n)
		f.before[n+1] = f.before[n] + f.next[n].count()
	}
	return f
}

// waysUnder returns the positions under some row lengths. Each row has one fork.
func waysUnder(rows []int) ways {
	below := finished
	for _, limit := range slices.Backward(rows) {
		row := newFork(limit, func(length int) ways {
			if length == 0 {
				return finished
			}
			return ways{below.fork, min(length, below.most)}
		})
		below = ways{row, limit}
	}
	return below
}

// waysByCells returns the positions of at most so many cells.
func waysByCells(cells int) ways {
	byCellsLeft := []*fork{finished.fork}
	for left := 1; left <= cells; left++ {
		byCellsLeft = append(byCellsLeft, newFork(left, func(length int) ways {
			if length == 0 {
				return finished
			}
			return ways{byCellsLeft[left-length], min(length, left-length)}
		}))
	}
	return ways{byCellsLeft[cells], cells}
}

// waysInside returns the positions inside a box of three dimensions.
func waysInside(sides [3]int) ways {
	rows, cols, height := sides[0], sides[1], sides[2]
	forks := map[string]*fork{}
	// roofs are how high the stacks from place on can be, for the next row's worth of them.
	var from func(place int, roofs []int) ways
	from = func(place int, roofs []int) ways {
		if place == rows*cols {
			return finished
		}
		later, highest := roofs[1:], height
		if rows == 1 {
			later = slices.Repeat([]int{height}, len(later)) // nothing but this stack bounds them
		} else if place%cols > 0 && len(roofs) == cols && place/cols < rows-1 {
			highest = roofs[cols-1] // the stack before
		}
		key := binary.AppendUvarint(nil, uint64(place))
		for _, roof := range later {
			key = binary.AppendUvarint(key, uint64(roof))
		}
		if forks[string(key)] == nil {
			forks[string(key)] = newFork(highest, func(n int) ways {
				next := slices.Clone(later)
				for i := range cols - 1 - place%cols {
					next[i] = min(next[i], n) // the rest of its row
				}
				if place+cols < rows*cols {
					next = append(next, n) // the stack in the row below
				}
				return from(place+1, next)
			})
		}
		return ways{forks[string(key)], roofs[0]}
	}
	return from(0, slices.Repeat([]int{height}, cols))
}

// after returns the rank of a position's first stacks, and the ways to finish it.
func (b *Box) after(stacks []int) (rank uint64, rest ways) {
	rest = b.all
	for _, n := range stacks {
		if rest.isFinished() {
			break
		}
		rank += rest.before[n]
		rest = rest.next[n]
	}
	return rank, rest
}

// position returns the stacks of a rank. The last may be empty.
func (b *Box) position(rank uint64) []int {
	stacks := make([]int, 0, len(b.Rows))
	for w := b.all; !w.isFinished(); {
		n := sort.Search(w.most, func(n int) bool { return w.before[n+1] > rank })
		stacks = append(stacks, n)
		rank -= w.before[n]
		w = w.next[n]
	}
	return stacks
}

// bite returns, in left's memory, what is left when a stack is cut to a height.
func (b *Box) bite(left, stacks []int, bitten, height int) []int {
	left = append(left[:0], stacks...)
	for i := bitten; i < len(left); i++ {
		if !b.isSolid() || i%b.Sides[1] >= bitten%b.Sides[1] {
			left[i] = min(left[i], height)
		}
	}
	return left
}
