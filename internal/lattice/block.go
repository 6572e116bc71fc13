package lattice

import (
	"fmt"
	"iter"
	"slices"
)

// A Block is the positions that begin with the rows Head and whose next row has
// from First to Last cells. The rows below that are free, so a block is one
// contiguous range of ranks: slices First to Last of one table.
//
// Unless the board HasRows, a block is any range, and has only Ranks.
type Block struct {
	Head        Position
	First, Last int
	Ranks       Range
}

func (b Block) String() string {
	if b.Ranks.Len() > 0 {
		return b.Ranks.String()
	} else if len(b.Head) == 0 {
		return fmt.Sprintf("(%d..%d)", b.First, b.Last)
	}
	return fmt.Sprintf("(%v,%d..%d)", b.Head, b.First, b.Last)
}

// HasBlock reports whether block is well formed and lies in the box.
func (b *Box) HasBlock(block Block) bool {
	if !b.HasRows() {
		return block.Ranks.Lo < block.Ranks.Hi && block.Ranks.Hi <= b.Ranks().Hi
	}
	rows, longest := append(slices.Clip(block.Head), block.Last), b.Cols
	for _, length := range rows {
		if length > longest {
			return false
		}
		longest = length
	}
	return b.Fits(rows) && !slices.Contains(block.Head, 0) && 0 <= block.First && block.First <= block.Last
}

// Slices returns the ranks of slices first to last of the table that has k rows
// and starts at the rank base.
func (b *Box) Slices(base uint64, k, first, last int) Range {
	return Range{base + b.Size(k, first-1), base + b.Size(k, last)}
}

// BlockRanks returns the ranks of a block.
func (b *Box) BlockRanks(block Block) Range {
	if !b.HasRows() {
		return block.Ranks
	}
	return b.Slices(b.Rank(block.Head), b.Rows-len(block.Head), block.First, block.Last)
}

// Sources yields the ranges outside a block that its moves reach. The block's
// outcomes are a function of the P ranks in them.
func (b *Box) Sources(block Block) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		if !b.HasRows() {
			if block.Ranks.Lo > 0 {
				yield(Range{0, block.Ranks.Lo})
			}
			return
		}
		k := b.Rows - len(block.Head)
		for row, length := range block.Head {
			for t := range length {
				if !yield(b.Slices(b.RankAfter(block.Head, row, t), k, min(t, block.First), min(t, block.Last))) {
					return
				}
			}
		}
		if block.First > 0 {
			yield(b.Slices(b.Rank(block.Head), k, 0, block.First-1))
		}
	}
}

// corner returns the rows of the block's lowest position, down to its own row.
func (b Block) corner() Position { return append(slices.Clip(b.Head), b.First) }
