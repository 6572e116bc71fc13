package rulecheck

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A source of at most this many ranks is read at one go. A larger one is first cut up, since by
// cells most of it may be of no concern.
const readAtOnce = 1 << 14

// A Checker checks whole pieces. Trying each position's moves would take hundreds of look-ups a
// position, so it takes moves back instead: each stored P-position adds a win to every position
// that has a move to it. Those with no win must then be exactly the stored P-positions. That is
// one step for each winning move.
type Checker struct {
	box  *Box
	read Reader

	origin uint64  // the first rank of the piece
	wins   []uint8 // for each of its ranks
	bitten []int   // room for a position
}

// NewChecker returns a Checker, for one goroutine.
func (b *Box) NewChecker(read Reader) *Checker { return &Checker{box: b, read: read} }

// Wins returns, for each rank of the piece that has just passed, its number of winning moves.
func (c *Checker) Wins() []uint8 { return c.wins }

// A span is some ways to finish a position, and the rank of the first.
type span struct {
	ways
	lo uint64
}

// at returns the ways of a span in which the next stack has this height.
func (s span) at(height int) span { return span{s.next[height], s.start(height)} }

func (s span) start(height int) uint64 { return s.lo + s.before[height] }

func (s span) end() uint64 { return s.start(s.most + 1) }

// split returns the lowest height, from the given one on, at which a span has any of some
// ranks. It also returns those ranks, and the later ones.
func (s span) split(height int, ranks []uint64) (_ int, within, later []uint64) {
	if s.start(height+1) <= ranks[0] {
		height += countBelow(s.before[height+1:], ranks[0]-s.lo+1)
	}
	count := countBelow(ranks, s.start(height+1))
	return height, ranks[:count], ranks[count:]
}

func countBelow(ranks []uint64, end uint64) (count int) {
	const few = 16 // are quicker one by one
	if len(ranks) > few && ranks[few] < end {
		count, _ = slices.BinarySearch(ranks, end)
	}
	for count < len(ranks) && ranks[count] < end {
		count++
	}
	return count
}

// Check reports every breach of the rules in a piece.
func (c *Checker) Check(p Piece, report Report) error {
	c.origin = p.Lo
	c.wins = slices.Grow(c.wins[:0], int(p.Hi-p.Lo)+8)[:p.Hi-p.Lo]
	clear(c.wins)
	if p.Lo == 0 {
		c.wins[0] = 1 // whoever is handed the empty board has won
	}
	start, rest := c.box.after(p.fixed)
	piece := span{ways{rest.fork, p.last}, start}
	for stack, height := range p.fixed {
		for cut := range height {
			c.bitten = c.box.bite(c.bitten, p.fixed, stack, cut)
			lo, left := c.box.after(c.bitten)
			if err := c.undoStoredBites(piece, p.first, span{left, lo}); err != nil {
				return err
			}
		}
	}
	losers := 0
	err := c.read(start, p.Hi, func(ranks []uint64) {
		c.undoOwnBites(piece, p.first, ranks)
		for _, rank := range ranks[countBelow(ranks, p.Lo):] {
			if c.wins[rank-p.Lo] == 0 {
				losers++
			} else {
				report(FalseP, rank)
			}
		}
	})
	if err != nil || bytes.Count(c.wins, []byte{0}) == losers {
		return err
	}
	return c.reportFalseN(p, report)
}

// reportFalseN reports the positions with no win that are not stored as P.
func (c *Checker) reportFalseN(p Piece, report Report) error {
	err := c.read(p.Lo, p.Hi, func(ranks []uint64) { c.addWins([]uint64{0}, ranks, 0) })
	for offset, wins := range c.wins {
		if wins == 0 && err == nil {
			report(FalseN, p.Lo+uint64(offset))
		}
	}
	return err
}

// undoStoredBites is undoBites for all the stored P-positions among the children.
func (c *Checker) undoStoredBites(parents span, first int, children span) error {
	children.most = min(children.most, parents.most)
	if parents.count() == 1 {
		children.ways = finished // only the first is reached
	}
	if children.count() <= readAtOnce || children.fork == parents.fork {
		undo := func(ranks []uint64) { c.undoBites(parents, first, children, ranks) }
		return c.read(children.start(min(first, children.most)), children.end(), undo)
	}
	for height := first; height <= parents.most; height++ {
		if err := c.undoStoredBites(parents.at(height), 0, children.at(min(height, children.most))); err != nil {
			return err
		}
	}
	return nil
}

// undoOwnBites adds a win for each move within a span that leads to one of some ranks. Here and
// below, only the positions whose next stack is at least first high get any.
func (c *Checker) undoOwnBites(s span, first int, ranks []uint64) {
	for height := 0; s.count() > 1 && len(ranks) > 0; height++ {
		var within []uint64
		height, within, ranks = s.split(height, ranks)
		if height >= first {
			c.undoOwnBites(s.at(height), 0, within)
		}
		c.regrow(s, max(height+1, first), s.at(height), within)
	}
}

// undoBites adds a win to each of the parents that a bite in an earlier stack turns into one of
// some ranks of the children. A stack keeps its height, unless the children have none so high:
// then the bite has cut it to their highest.
func (c *Checker) undoBites(parents span, first int, children span, ranks []uint64) {
	const few = 4 // are quicker one by one
	switch {
	case len(ranks) <= few && first == 0 && c.box.Rows == nil:
		for _, rank := range ranks {
			c.undoBitesTo(parents, children.ways, rank-children.lo)
		}
	case children.count() == 1:
		c.addWinToAll(parents.start(first), parents.end())
	case c.box.beginAlike(parents.ways, children.ways):
		if first <= children.most {
			c.addWins([]uint64{parents.lo}, ranks[:countBelow(ranks, children.lo+parents.count())], -children.lo)
		}
		highest := children.at(children.most)
		c.regrow(parents, max(children.most+1, first), highest, ranks[countBelow(ranks, highest.lo):])
	default:
		for height := 0; len(ranks) > 0; height++ {
			var within []uint64
			height, within, ranks = children.split(height, ranks)
			if first <= height && height <= parents.most {
				c.undoBites(parents.at(height), 0, children.at(height), within)
			}
			if height == children.most {
				c.regrow(parents, max(height+1, first), children.at(height), within)
			}
		}
	}
}

// beginAlike reports whether two lists of ways are the same as far as the shorter goes. Rows of
// one cell begin every list in two dimensions.
func (b *Box) beginAlike(parents, children ways) bool {
	return parents.fork == children.fork || parents.isFinished() || parents.most == 1 && !b.isSolid()
}

// undoBitesTo is undoBites for the child at one offset.
func (c *Checker) undoBitesTo(parents span, children ways, offset uint64) {
	for parents.most > children.most || !c.box.beginAlike(parents.ways, children) {
		if children.isFinished() {
			c.addWinToAll(parents.lo, parents.end())
			return
		}
		height := children.most
		for children.before[height] > offset {
			height--
		}
		if height > parents.most {
			return
		}
		offset -= children.before[height]
		for higher := height + 1; height == children.most && higher <= parents.most; higher++ {
			c.undoBitesTo(parents.at(higher), children.next[height], offset)
		}
		parents, children = parents.at(height), children.next[height]
	}
	if offset < parents.count() {
		addWin(&c.wins[parents.lo+offset-c.origin])
	}
}

// regrow is undoBites from each height of a span's next stack to the same children.
func (c *Checker) regrow(s span, first int, children span, ranks []uint64) {
	switch {
	case first > s.most || len(ranks) == 0:
	case children.count() == 1:
		c.addWinToAll(s.start(first), s.end())
	case c.box.Rows != nil: // the next row has one fork, so a child has the same offset under every length
		c.addWins(s.before[first:s.most+1], ranks, s.lo-children.lo)
		for _, rank := range ranks[countBelow(ranks, children.start(children.most)):] {
			offset := rank - children.lo
			c.regrowBelow(s.fork, s.lo+offset-c.origin, children.runAt(offset), children.most, first, s.most)
		}
	default:
		for height := first; height <= s.most; height++ {
			c.undoBites(s.at(height), 0, children, ranks)
		}
	}
}

// runAt counts the first rows that are as long as they can be, at an offset among some ways.
func (w ways) runAt(offset uint64) (run int) {
	for left := w.most; w.most == left && offset >= w.before[left]; run++ {
		offset -= w.before[left]
		w = w.next[left]
	}
	return run
}

// regrowBelow is the rest of regrow for a child that begins with a run of rows of left cells,
// which the bite may have cut too. The row above them had from first to last cells, and start
// is the offset in the piece that it adds to.
func (c *Checker) regrowBelow(row *fork, start uint64, run, left, first, last int) {
	below, wins := row.next[last].fork, c.wins
	longer := below.before[left+1 : len(below.next)]
	start -= below.before[left]
	if below.next[left].isFinished() {
		for i, term := range row.before[first : last+1] {
			addWinToFirst(wins[start+term+uint64(left+1):], uint64(min(first+i-left, len(longer))))
		}
		return
	}
	for i, term := range row.before[first : last+1] {
		start := start + term
		for _, term := range longer[:min(first+i-left, len(longer))] {
			addWin(&wins[start+term])
		}
	}
	for length := first; run > 1 && length <= last; length++ {
		c.regrowBelow(below, start+row.before[length], run-1, left, left+1, min(length, left+len(longer)))
	}
}

// No true count of wins is near 128. One from false answers keeps this bit once it has it, so
// that it never wraps round to none.
const many = 0x80

func addWin(count *uint8) { *count = (*count + 1) | *count&many }

// addWins adds one at each rank that is the sum of a shift and a term from each list.
func (c *Checker) addWins(some, others []uint64, shift uint64) {
	if len(some) > len(others) {
		some, others = others, some
	}
	for _, term := range some {
		addWinAt(c.wins, term+shift-c.origin, others)
	}
}

// addWinAt is kept apart, so that its loop has the registers to itself.
//
//go:noinline
func addWinAt(wins []uint8, start uint64, terms []uint64) {
	for _, term := range terms {
		addWin(&wins[start+term])
	}
}

// addWinToAll adds one to a range of ranks.
func (c *Checker) addWinToAll(lo, hi uint64) { addWinToFirst(c.wins[lo-c.origin:], hi-lo) }

// addWinToFirst takes eight counts at a time, so wins needs that much spare capacity.
func addWinToFirst(wins []uint8, count uint64) {
	const ones = 0x0101010101010101
	for done := uint64(0); done < count; done += 8 {
		eight := wins[done : done+8]
		counts := binary.LittleEndian.Uint64(eight)
		kept := counts & (many * ones)
		added := uint64(ones) >> ((64 - 8*min(count-done, 8)) % 64)
		binary.LittleEndian.PutUint64(eight, (counts-kept+added)|kept)
	}
}
