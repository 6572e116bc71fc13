package lattice

import "iter"

// A Chain is one row of a position, or one column of a solid, and what bites in it leave.
type Chain struct {
	Index, Height int

	start uint64 // the rank of the chains before it
	table *Table
	later []int
}

// RankAfter returns the rank that is left when the chain is cut to a height.
func (c Chain) RankAfter(height int) uint64 {
	return c.start + c.table.Start(height) + c.table.Slice(height).Clamp(c.later)
}

// NextHeight returns that of the chain after it.
func (c Chain) NextHeight() int {
	if len(c.later) == 0 {
		return 0
	}
	return c.later[0]
}

// Chains yields, in order, the chains that are not empty of a position that fits the box.
func (b *Box) Chains(p Position) iter.Seq[Chain] {
	return func(yield func(Chain) bool) {
		heights, table := b.heights(p), b.Root()
		var start uint64
		for i := 0; i < len(heights) && !table.IsEnding(); i++ {
			if heights[i] > 0 && !yield(Chain{i, heights[i], start, table, heights[i+1:]}) {
				return
			}
			start += table.Start(heights[i])
			table = table.Slice(heights[i])
		}
	}
}

// Cut returns the move that cuts a chain to a height.
func (b *Box) Cut(chain, height int) Move {
	if !b.IsSolid() {
		return Move{Row: chain + 1, Col: height + 1}
	}
	return Move{Cell: [3]int{chain/b.Sides[1] + 1, chain%b.Sides[1] + 1, height + 1}}
}

// heights returns that of each chain of a position that fits the box.
func (b *Box) heights(p Position) []int {
	if !b.IsSolid() {
		return p
	}
	heights, cols := make([]int, b.Sides[0]*b.Sides[1]), b.Sides[1]
	for i, row := range p.Heights() {
		if i < b.Sides[0] {
			copy(heights[i*cols:][:cols], row)
		}
	}
	return heights
}
