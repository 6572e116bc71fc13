package rulecheck

import (
	"iter"
	"math/bits"
	"slices"
)

// A Piece is the positions that begin with some fixed rows and have at most so many
// cells in each row below: the ranks from Lo up to Hi.
type Piece struct {
	Lo, Hi  uint64
	fixed   []int
	longest int
}

// Pieces cuts the box into pieces of at most limit ranks, and yields those that are
// wholly stored. stored counts the ranks of a range that are.
func (b *Box) Pieces(limit uint64, stored func(lo, hi uint64) uint64) iter.Seq[Piece] {
	if b.hasStacks() {
		return func(yield func(Piece) bool) { b.cutStacks(nil, limit, stored, yield) }
	}
	var cut func(fixed []int, longest int, yield func(Piece) bool) bool
	cut = func(fixed []int, longest int, yield func(Piece) bool) bool {
		row, lo := len(fixed), b.rank(fixed)
		if stored(lo, lo+b.fillings(row, longest)) == 0 {
			return true
		}
		if row < b.rows {
			longest = min(longest, b.limits[row])
		}
		whole := longest
		for whole >= 0 && (b.fillings(row, whole) > limit || stored(lo, lo+b.fillings(row, whole)) < b.fillings(row, whole)) {
			whole--
		}
		if whole >= 0 && !yield(Piece{lo, lo + b.fillings(row, whole), fixed, whole}) {
			return false
		}
		for n := whole + 1; n <= longest; n++ {
			if !cut(append(slices.Clip(fixed), n), n, yield) {
				return false
			}
		}
		return true
	}
	return func(yield func(Piece) bool) { cut(nil, b.cols, yield) }
}

// A Checker checks whole pieces. Trying each position's moves would take hundreds
// of look-ups a position, so it takes moves back instead: from each stored
// P-position it marks the positions that have a move to it. The unmarked ones must
// then be exactly the stored P-positions. That is one step for each winning move.
type Checker struct {
	box   *Box
	store Store
	wins  []uint64 // a bit for each position of the piece that has a winning move

	// The latest P-position: its rows, and how much of its offset lies above each.
	lengths []int
	starts  []uint64

	origin uint64   // of a piece of stacks
	ranks  []uint64 // and the P ranks last read for it
}

// NewChecker returns a Checker, for one goroutine.
func (b *Box) NewChecker(store Store) *Checker {
	return &Checker{box: b, store: store, lengths: make([]int, b.rows), starts: make([]uint64, b.rows+1)}
}

// Check reports every breach of the rules in a piece.
func (c *Checker) Check(p Piece, report Report) error {
	size := p.Hi - p.Lo
	c.wins = slices.Grow(c.wins[:0], int(size/64+1))[:size/64+1]
	clear(c.wins)
	c.wins[size/64] = ^uint64(0) << (size % 64)
	if p.Lo == 0 {
		c.mark(0) // whoever is handed the empty board has won
	}
	check := c.checkRows
	if c.box.hasStacks() {
		check = c.checkStacks
	}
	if err := check(p, report); err != nil {
		return err
	}
	for i, word := range c.wins {
		for unmarked := ^word; unmarked != 0; unmarked &= unmarked - 1 {
			report(FalseN, p.Lo+uint64(i*64+bits.TrailingZeros64(unmarked)))
		}
	}
	return nil
}

// checkRows marks the positions that have a move to a stored P-position. It reports the
// stored ones among them, and marks the rest of those too.
func (c *Checker) checkRows(p Piece, report Report) error {
	for row, n := range p.fixed {
		for left := range n {
			if err := c.undoBite(p, row, left); err != nil {
				return err
			}
		}
	}

	clear(c.lengths)
	clear(c.starts)
	return c.store.Each(p.Lo, p.Hi, func(ranks []uint64) {
		for _, rank := range ranks {
			offset := rank - p.Lo
			if c.wins[offset/64]>>(offset%64)&1 != 0 {
				report(FalseP, rank)
			}
			c.mark(offset)
			c.undoOwnBites(p, offset)
		}
	})
}

func (c *Checker) mark(offset uint64) { c.wins[offset/64] |= 1 << (offset % 64) }

// undoBite marks the positions that win by cutting a fixed row to left cells.
func (c *Checker) undoBite(p Piece, bitten, left int) error {
	b, free := c.box, len(p.fixed)
	lo := b.rank(p.fixed[:bitten])
	for row := bitten; row < free; row++ {
		lo += b.before[row][min(p.fixed[row], left)]
	}
	return c.store.Each(lo, lo+b.fillings(free, min(left, p.longest)), func(ranks []uint64) {
		for _, rank := range ranks {
			offset := rank - lo
			c.mark(offset)
			if left >= p.longest {
				continue
			}
			// Free rows that now have left cells may have been longer.
			end := free
			for rest := offset; end < b.rows && left <= b.limits[end] && rest >= b.before[end][left]; end++ {
				rest -= b.before[end][left]
			}
			if end > free {
				c.regrow(offset, free, end, left, p.longest)
			}
		}
	})
}

// undoOwnBites marks the positions that reach the one at offset by a bite in a
// free row. Offsets must rise from call to call.
func (c *Checker) undoOwnBites(p Piece, offset uint64) {
	b, free, lengths, starts := c.box, len(p.fixed), c.lengths, c.starts
	changed := free
	for changed < b.rows && offset-starts[changed] < b.before[changed][lengths[changed]+1] {
		changed++
	}
	for row := changed; row < b.rows; row++ {
		before, rest, n := b.before[row], offset-starts[row], 0
		if row == changed {
			n = lengths[row]
		}
		for before[n+1] <= rest {
			n++
		}
		lengths[row], starts[row+1] = n, starts[row]+before[n]
	}

	for row, above := free, p.longest; row < b.rows; {
		n, end := lengths[row], row+1
		for end < b.rows && lengths[end] == n {
			end++
		}
		c.regrow(offset, row, end, n, above)
		row, above = end, n
	}
}

// regrow marks each position that a bite in row turns into the one at offset, whose
// rows from row up to end have left cells. The row had at most longest.
func (c *Checker) regrow(offset uint64, row, end, left, longest int) {
	before, wins := c.box.before[row], c.wins
	offset -= before[left]
	for i, step := range before[left+1 : min(longest, c.box.limits[row])+1] {
		grown := offset + step
		wins[grown/64] |= 1 << (grown % 64)
		if row+1 < end {
			c.regrow(grown, row+1, end, left, left+1+i)
		}
	}
}
