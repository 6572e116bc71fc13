package query

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A MoveCount is how many positions have N cells and so many winning moves.
type MoveCount struct {
	N         int
	Moves     int
	Positions uint64
	// Example is one of them, if no position with as many winning moves has fewer cells.
	Example lattice.Position
}

// RulesOf returns the rule checks' own numbering of a board.
func RulesOf(board lattice.Board) *rulecheck.Box {
	return rulecheck.NewBox(rulecheck.Board{Rows: board.RowLengths(), Sides: board.Sides, Cells: board.Cells})
}

// MoveCounts implements Database.
func (e *Engine) MoveCounts(ctx context.Context, s Selection, by Measure, passed func(uint64), visit func(MoveCount) error) error {
	if err := by.check(s); err != nil {
		return err
	} else if by == ByWidth {
		return failure.Input("winning moves cannot be counted by width")
	}
	w, err := e.walk(s)
	if err != nil {
		return err
	} else if err := e.solvedTo(ctx, w.width()); err != nil {
		return err
	}
	total, err := e.countWins(ctx, w, rulecheck.PieceRanks(w.own.MostCells()), passed)
	if err == nil && by == ByCellsWithTransposes {
		err = w.addTransposes(total.counts, func(symmetric *walk) (series, error) {
			countedTwice, err := e.countWins(ctx, symmetric, rulecheck.PieceRanks(symmetric.own.MostCells()), ignore)
			return countedTwice.counts, err
		})
	}
	if err != nil {
		return err
	}
	for i, positions := range total.counts {
		count := MoveCount{N: i / total.stride, Moves: i % total.stride, Positions: positions}
		if positions == 0 || !w.cells.Holds(count.N) {
			continue
		}
		if smallest := total.smallest[count.Moves]; smallest.cells == count.N {
			count.Example = w.asAsked(w.own.Unrank(smallest.rank))
		}
		if err := visit(count); err != nil {
			return err
		}
	}
	return nil
}

// countWins holds pieces of the walk's board against the rules, on every core. That finds the
// winning moves of all their positions.
func (e *Engine) countWins(ctx context.Context, w *walk, pieceRanks uint64, passed func(uint64)) (*winTally, error) {
	// A position's children may be anywhere on the board, and the rule checks know only its ranks.
	whole, inOwnRanks := *w, *w
	whole.interval = interval{board: w.board, least: lattice.Position{1}, cells: Pattern{}.cells()}
	inOwnRanks.box = w.own
	inOwnRanks.largestList = min(w.largestList, 1<<12) // so that they leave the cache to the piece
	rules := RulesOf(w.board)
	pieces := func(yield func(rulecheck.Piece) bool) {
		var skipped uint64
		wanted := lister{walk: &inOwnRanks}
		for piece := range rules.Pieces(pieceRanks, func(lo, hi uint64) uint64 { return hi - lo }) {
			if !wanted.mayHave(lattice.Range{Lo: piece.Lo, Hi: piece.Hi}) && ctx.Err() == nil {
				skipped += piece.Hi - piece.Lo
				continue
			}
			if skipped > 0 {
				passed(skipped)
				skipped = 0
			}
			if !yield(piece) {
				return
			}
		}
		passed(skipped)
	}
	var tallies []*winTally
	err := InParallel(ctx, runtime.GOMAXPROCS(0), pieces, func() func(rulecheck.Piece) error {
		tally, tables, stored := w.newWinTally(), &lister{walk: &inOwnRanks}, e.newWalker(ctx, &whole)
		tallies = append(tallies, tally)
		checker := rules.NewChecker(func(lo, hi uint64, visit func([]uint64)) error {
			return stored.eachRank(lattice.Range{Lo: lo, Hi: hi}, func(ranks []uint64) error {
				visit(ranks)
				return nil
			})
		})
		return func(piece rulecheck.Piece) error {
			ranks, sound := lattice.Range{Lo: piece.Lo, Hi: piece.Hi}, true
			if err := checker.Check(piece, func(rulecheck.Breach, uint64) { sound = false }); err != nil {
				return err
			} else if !sound {
				return failure.Damaged("the stored outcomes of the ranks %v of %v contradict those of their children", ranks, w.board)
			}
			tally.add(tables, ranks, checker.Wins())
			passed(ranks.Len())
			return nil
		}
	})
	total := w.newWinTally()
	for _, tally := range tallies {
		total.merge(tally)
	}
	return total, err
}

func (l *lister) mayHave(ranks lattice.Range) bool {
	for range l.tables(ranks) {
		return true
	}
	return false
}

// A winTally counts positions by their cells and winning moves.
type winTally struct {
	stride   int    // one more than the most winning moves that a position can have
	counts   series // at cells*stride + moves
	smallest []example
}

// An example is the first position, in rank order, of those with the fewest cells.
type example struct {
	cells int
	rank  uint64
}

func (w *walk) newWinTally() *winTally {
	// A chain has at most one winning bite, and in two dimensions they form a staircase.
	mostWins := int(math.Sqrt(2 * float64(w.box.MostCells())))
	if w.box.IsSolid() {
		mostWins = w.box.Sides[0] * w.box.Sides[1]
	} else if w.box.HasRows() {
		mostWins = min(mostWins, w.box.Rows)
	}
	stride := mostWins + 1
	// The slack is for a count from false answers, whose fault may be in a piece that is not checked.
	counts := make(series, (w.own.MostCells()+1)*stride+math.MaxUint8)
	return &winTally{stride, counts, slices.Repeat([]example{{cells: math.MaxInt}}, stride)}
}

// add takes the winning moves of each of some ranks, which must rise from call to call.
func (t *winTally) add(l *lister, ranks lattice.Range, wins []uint8) {
	for n := range l.tables(ranks) {
		lo, hi := max(n.rank, ranks.Lo), min(n.end(), ranks.Hi)
		countListed(t.counts[n.cells*t.stride:], t.stride, l.list(n)[lo-n.rank:hi-n.rank], wins[lo-ranks.Lo:])
	}
	// A smaller example is so rare that it pays to look for one only when the counts show it.
	if t.hasSmallerExample(l.cells) {
		t.findExamples(l, ranks, wins)
	}
}

// countListed is kept apart, so that its loop has the registers to itself.
//
//go:noinline
func countListed(counts series, stride int, list []listing, wins []uint8) {
	for i, moves := range wins[:len(list)] {
		if cells := list[i].cells; cells != excluded {
			counts[int(cells)*stride+int(moves)]++
		}
	}
}

func (t *winTally) hasSmallerExample(cells Span) bool {
	for moves, smallest := range t.smallest {
		for n := cells.Least; n <= min(smallest.cells-1, cells.Most, len(t.counts)/t.stride-1); n++ {
			if t.counts[n*t.stride+moves] > 0 {
				return true
			}
		}
	}
	return false
}

func (t *winTally) findExamples(l *lister, ranks lattice.Range, wins []uint8) {
	for n := range l.tables(ranks) {
		list := l.list(n)
		for rank := max(n.rank, ranks.Lo); rank < min(n.end(), ranks.Hi); rank++ {
			listed, smallest := list[rank-n.rank], &t.smallest[min(int(wins[rank-ranks.Lo]), t.stride-1)]
			if cells := n.cells + int(listed.cells); cells < smallest.cells && listed.cells != excluded && l.cells.Holds(cells) {
				*smallest = example{cells, rank}
			}
		}
	}
}

func (t *winTally) merge(other *winTally) {
	t.counts.add(other.counts, 1, 0)
	for moves, theirs := range other.smallest {
		ours := t.smallest[moves]
		if theirs.cells < ours.cells || theirs.cells == ours.cells && theirs.rank < ours.rank {
			t.smallest[moves] = theirs
		}
	}
}
