package rulecheck

import (
	"encoding/binary"
	"slices"
	"sort"
)

// A board of three dimensions, or by cells, is numbered by stacks. A position is the height of
// each: the columns over the base row by row, or else the rows.

// A fork counts the ways to finish a position, by the height of its next stack.
type fork struct {
	before []uint64 // before[n] counts those in which it is lower than n
	next   []ways
}

// ways are those of a fork in which the next stack is at most so high. With no fork, every
// stack has its height, and there is one way.
type ways struct {
	*fork
	most int
}

func (w ways) count() uint64 {
	if w.fork == nil {
		return 1
	}
	return w.before[w.most+1]
}

func newFork(highest int, after func(height int) ways) *fork {
	f := &fork{before: make([]uint64, highest+2), next: make([]ways, highest+1)}
	for n := range f.next {
		f.next[n] = after(n)
		f.before[n+1] = f.before[n] + f.next[n].count()
	}
	return f
}

// NewCells returns the Box of all positions of at most so many cells, whose ranks fit 63 bits.
func NewCells(cells int) *Box {
	byCellsLeft := make([]*fork, cells+1)
	for left := 1; left <= cells; left++ {
		byCellsLeft[left] = newFork(left, func(length int) ways {
			if length == 0 {
				return ways{}
			}
			return ways{byCellsLeft[left-length], min(length, left-length)}
		})
	}
	return &Box{all: ways{byCellsLeft[cells], cells}}
}

// NewSolid returns the Box of three dimensions with these sides, whose ranks fit 63 bits.
func NewSolid(sides [3]int) *Box {
	rows, cols, height := sides[0], sides[1], sides[2]
	forks := map[string]*fork{}
	// roofs are how high the stacks from place on can be, for the next row's worth of them.
	var from func(place int, roofs []int) ways
	from = func(place int, roofs []int) ways {
		if place == rows*cols {
			return ways{}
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
	return &Box{sides: sides, all: from(0, slices.Repeat([]int{height}, cols))}
}

func (b *Box) hasStacks() bool { return b.all.fork != nil }

func (b *Box) isSolid() bool { return b.sides[0] > 0 }

// after returns the rank of a position's first stacks, and the ways to finish it.
func (b *Box) after(stacks []int) (rank uint64, rest ways) {
	rest = b.all
	for _, n := range stacks {
		if rest.fork == nil {
			break
		}
		rank += rest.before[n]
		rest = rest.next[n]
	}
	return rank, rest
}

func (b *Box) stacksOf(rank uint64) (stacks []int) {
	for w := b.all; w.fork != nil; {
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
		if !b.isSolid() || i%b.sides[1] >= bitten%b.sides[1] {
			left[i] = min(left[i], height)
		}
	}
	return left
}

// mirror returns a mirror image of a position that lies in the box, or nil. Where there are two
// mirrors to use, pick chooses.
func (b *Box) mirror(stacks []int, pick bool) []int {
	if !b.isSolid() {
		return columnsOf(stacks, stacks[0])
	}
	rows, cols := b.sides[0], b.sides[1]
	squareBase := rows == cols || rows < cols && stacks[rows] == 0
	lowEnough := stacks[0] <= cols && cols <= b.sides[2]
	var image []int
	switch {
	case lowEnough && (pick || !squareBase):
		for row := range slices.Chunk(stacks, cols) {
			image = append(image, columnsOf(row, cols)...)
		}
	case squareBase:
		image = make([]int, len(stacks))
		for row := range rows {
			for col := range rows {
				image[row*cols+col] = stacks[col*cols+row]
			}
		}
	}
	return image
}

// columnsOf returns the first n columns of some rows.
func columnsOf(rows []int, n int) []int {
	columns := make([]int, n)
	for _, length := range rows {
		for col := range length {
			columns[col]++
		}
	}
	return columns
}

// askAroundStacks asks for the children of a position, and for a mirror image.
func (s *Sampler) askAroundStacks(rank uint64) {
	b, stacks := s.box, s.box.stacksOf(rank)
	var left []int
	for bitten, height := range stacks {
		for cut := range height {
			if bitten+cut > 0 { // not the poison
				left = b.bite(left, stacks, bitten, cut)
				bittenRank, _ := b.after(left)
				s.ask(child, bittenRank)
			}
		}
	}
	if image := b.mirror(stacks, rank%2 == 0); image != nil {
		imageRank, _ := b.after(image)
		s.ask(transpose, imageRank)
	}
}
