package lattice

import (
	"iter"
	"slices"
)

// BlocksOf yields, in rank order, blocks whose ranks are exactly r. The range of a
// block of any plan gives one block.
func (b *Box) BlocksOf(r Range) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		if !b.HasRows() && r.Lo < r.Hi {
			yield(Block{Ranks: r})
			return
		}
		for rank := r.Lo; rank < r.Hi; {
			var block Block
			if p := b.Unrank(rank); len(p) > 0 {
				block = Block{Head: p[:len(p)-1], First: p[len(p)-1], Last: p[len(p)-1]}
			}
			if b.BlockRanks(block).Hi > r.Hi {
				block = Block{Head: block.corner()}
			}
			for wider := block; b.HasBlock(wider) && b.BlockRanks(wider).Hi <= r.Hi; wider.Last++ {
				block = wider
			}
			if !yield(block) {
				return
			}
			rank = b.BlockRanks(block).Hi
		}
	}
}

// Reaches reports whether play from a position in one range may lead into an
// earlier range, so that its outcomes depend on that one's. It is exact for the
// ranges of blocks of rows, and otherwise errs towards true.
func (b *Box) Reaches(from, to Range) bool {
	if from.Lo < to.Hi {
		return false
	} else if !b.HasRows() {
		return true
	}
	least, _ := b.extremes(to)
	_, greatest := b.extremes(from)
	for row, length := range least {
		if length > greatest[row] {
			return false
		}
	}
	return true
}

// extremes returns a position that lies inside every position of r, and the Rows
// lengths of one that holds them all.
func (b *Box) extremes(r Range) (least, greatest Position) {
	padded := func(rank uint64) Position {
		p := b.Unrank(rank)
		return slices.Concat(p, make(Position, b.Rows-len(p)))
	}
	least, greatest = padded(r.Lo), padded(r.Hi-1)
	for row := range b.Rows {
		if least[row] != greatest[row] {
			for below := row + 1; below < b.Rows; below++ {
				greatest[below] = min(greatest[row], b.rows[below])
			}
			return least[:row+1], greatest
		}
	}
	return least, greatest
}
