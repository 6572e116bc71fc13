package rulecheck

import (
	"iter"
	"slices"
	"sort"
)

// A Piece is the positions that begin with some fixed stacks, and whose next is from first to
// last high: the ranks from Lo up to Hi.
type Piece struct {
	Lo, Hi      uint64
	fixed       []int
	first, last int
}

// PieceRanks returns a good limit for Pieces. A piece takes a byte a position, and is quickest
// while that stays in the cache. But it has a source to read for each cell of its fixed stacks,
// so a large board needs larger pieces.
func PieceRanks(mostCells int) uint64 {
	const fewest, most, perCell = 1 << 20, 1 << 26, 1 << 10
	return uint64(min(max(perCell*mostCells, fewest), most))
}

// Pieces cuts the box into pieces of at most limit ranks, and yields in order those that are
// wholly stored. stored counts the ranks of a range that are.
func (b *Box) Pieces(limit uint64, stored func(lo, hi uint64) uint64) iter.Seq[Piece] {
	var cut func(fixed []int, yield func(Piece) bool) bool
	cut = func(fixed []int, yield func(Piece) bool) bool {
		start, w := b.after(fixed)
		if stored(start, start+w.count()) == 0 {
			return true
		}
		for first := 0; first <= w.most; {
			lo := start + w.before[first]
			heights := sort.Search(w.most+1-first, func(i int) bool {
				hi := start + w.before[first+i+1]
				// Over different forks, the lower stacks would be a large source of little concern.
				alike := first == 0 || w.next[first+i].fork == w.next[first-1].fork
				return !alike || hi-lo > limit || stored(lo, hi) < hi-lo
			})
			if heights == 0 && !cut(append(slices.Clip(fixed), first), yield) {
				return false
			} else if heights > 0 && !yield(Piece{lo, start + w.before[first+heights], fixed, first, first + heights - 1}) {
				return false
			}
			first += max(heights, 1)
		}
		return true
	}
	return func(yield func(Piece) bool) { cut(nil, yield) }
}
