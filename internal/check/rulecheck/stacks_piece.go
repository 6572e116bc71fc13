package rulecheck

import (
	"slices"
	"sort"
)

// A source of at most this many ranks is read at one go. A larger one is first cut up, since by
// cells most of it may be of no concern.
const readAtOnce = 1 << 14

// cutStacks is Pieces for the positions that begin with some stacks.
func (b *Box) cutStacks(fixed []int, limit uint64, stored func(lo, hi uint64) uint64, yield func(Piece) bool) bool {
	lo, w := b.after(fixed)
	if stored(lo, lo+w.count()) == 0 {
		return true
	}
	whole := w
	for whole.most >= 0 && (whole.count() > limit || stored(lo, lo+whole.count()) < whole.count()) {
		whole.most--
	}
	if whole.most >= 0 && !yield(Piece{lo, lo + whole.count(), fixed, whole.most}) {
		return false
	}
	for n := whole.most + 1; n <= w.most; n++ {
		if !b.cutStacks(append(slices.Clip(fixed), n), limit, stored, yield) {
			return false
		}
	}
	return true
}

// A span is some ways to finish a position, and the rank of the first.
type span struct {
	ways
	lo uint64
}

func (s span) at(height int) span { return span{s.next[height], s.lo + s.before[height]} }

// checkStacks is checkRows for a board without rows.
func (c *Checker) checkStacks(p Piece, report Report) error {
	_, rest := c.box.after(p.fixed)
	piece := span{ways{rest.fork, p.longest}, p.Lo}
	c.origin = p.Lo
	for bitten, height := range p.fixed {
		for cut := range height {
			c.lengths = c.box.bite(c.lengths, p.fixed, bitten, cut)
			lo, left := c.box.after(c.lengths)
			if err := c.markFromStore(piece, span{left, lo}); err != nil {
				return err
			}
		}
	}
	if err := c.read(p.Lo, p.Hi); err != nil {
		return err
	}
	c.markWithin(piece, c.ranks)
	for _, rank := range c.ranks {
		offset := rank - p.Lo
		if c.wins[offset/64]>>(offset%64)&1 != 0 {
			report(FalseP, rank)
		}
		c.mark(offset)
	}
	return nil
}

func (c *Checker) read(lo, hi uint64) error {
	c.ranks = c.ranks[:0]
	return c.store.Each(lo, hi, func(ranks []uint64) { c.ranks = append(c.ranks, ranks...) })
}

// markFromStore is markParents for all the stored P-positions among the children.
func (c *Checker) markFromStore(parents, children span) error {
	children.most = min(children.most, parents.most)
	if parents.fork == nil {
		children.ways = ways{} // only the first is reached
	}
	if children.count() <= readAtOnce || children.fork == parents.fork && children.most == parents.most {
		err := c.read(children.lo, children.lo+children.count())
		c.markParents(parents, children, c.ranks)
		return err
	}
	for n := range parents.most + 1 {
		if err := c.markFromStore(parents.at(n), children.at(min(n, children.most))); err != nil {
			return err
		}
	}
	return nil
}

// markParents marks the parents that a bite in an earlier stack turns into one of some ranks of
// the children. A stack keeps its height, unless the children have none so high: then the bite
// has cut it to their highest.
func (c *Checker) markParents(parents, children span, ranks []uint64) {
	const few = 4 // are quicker one by one
	if len(ranks) <= few || parents.fork == nil || c.box.isStart(parents.ways, children.ways) {
		for _, rank := range ranks {
			c.markParentsOf(parents, children.ways, rank-children.lo)
		}
		return
	}
	for n := 0; len(ranks) > 0; n++ {
		for children.lo+children.before[n+1] <= ranks[0] {
			n++
		}
		count, highest := countBelow(ranks, children.lo+children.before[n+1]), min(n, parents.most)
		if n == children.most {
			highest = parents.most
		}
		for height := n; height <= highest; height++ {
			c.markParents(parents.at(height), children.at(n), ranks[:count])
		}
		ranks = ranks[count:]
	}
}

// isStart reports whether some ways are the first of some others. Rows of one cell always are.
func (b *Box) isStart(some, others ways) bool {
	return some.most <= others.most && (some.fork == others.fork || some.most == 1 && !b.isSolid())
}

// markParentsOf is markParents for the child at one offset.
func (c *Checker) markParentsOf(parents span, children ways, offset uint64) {
	for parents.fork != nil && !c.box.isStart(parents.ways, children) {
		if children.fork == nil {
			for i := range parents.count() {
				c.mark(parents.lo + i - c.origin)
			}
			return
		}
		n := children.most
		for children.before[n] > offset {
			n--
		}
		if n > parents.most {
			return
		}
		offset -= children.before[n]
		for height := n + 1; n == children.most && height <= parents.most; height++ {
			c.markParentsOf(parents.at(height), children.next[n], offset)
		}
		parents, children = parents.at(n), children.next[n]
	}
	if offset < parents.count() {
		c.mark(parents.lo + offset - c.origin)
	}
}

// markWithin marks the positions of a span that have a move to one of its own P ranks.
func (c *Checker) markWithin(s span, ranks []uint64) {
	for n := 0; s.fork != nil && len(ranks) > 0; n++ {
		for s.lo+s.before[n+1] <= ranks[0] {
			n++
		}
		count := countBelow(ranks, s.lo+s.before[n+1])
		c.markWithin(s.at(n), ranks[:count])
		for higher := n + 1; higher <= s.most; higher++ {
			c.markParents(s.at(higher), s.at(n), ranks[:count])
		}
		ranks = ranks[count:]
	}
}

func countBelow(ranks []uint64, end uint64) int {
	const few = 16
	if len(ranks) > few && ranks[few] < end {
		return sort.Search(len(ranks), func(i int) bool { return ranks[i] >= end })
	}
	count := 0
	for count < len(ranks) && ranks[count] < end {
		count++
	}
	return count
}
