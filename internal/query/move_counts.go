package query

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A block takes a byte a position, and is quickest while that stays in the cache. But it has a
// source to find for each cell of its head, so a large board needs larger blocks.
const (
	smallestWinBlock = 1 << 20
	largestWinBlock  = 1 << 26
	winBlockPerCell  = 1 << 10
)

// A MoveCount is how many positions have N cells and so many winning moves.
type MoveCount struct {
	N         int
	Moves     int
	Positions uint64
	// Example is one of them, if no position with as many winning moves has fewer cells.
	Example lattice.Position
}

// MoveCounts implements Database.
func (e *Engine) MoveCounts(ctx context.Context, s Selection, by Measure, passed func(uint64), visit func(MoveCount) error) error {
	if err := by.check(s.Pattern); err != nil {
		return err
	} else if by == ByWidth {
		return failure.Input("winning moves cannot be counted by width")
	} else if e.isWalked(s.Board) {
		return e.moveCountsWalk(ctx, s, by, passed, visit)
	}
	between, turned, err := e.placeSelection(s)
	if err != nil {
		return err
	} else if err := e.Solved(ctx, between.most); err != nil {
		return err
	}
	total, err := e.countWins(ctx, between, passed)
	if err != nil {
		return err
	}
	if symmetric := between.symmetricPart(); by == ByCellsWithTransposes && symmetric.most != between.most {
		countedTwice, err := e.countWins(ctx, symmetric, func(uint64) {})
		if err != nil {
			return err
		}
		total.addTransposes(countedTwice)
	}
	if turned {
		return total.each(lattice.Position.Transpose, visit)
	}
	return total.each(slices.Clone, visit)
}

// each visits the counts. asAsked turns an example.
func (t *winTally) each(asAsked func(lattice.Position) lattice.Position, visit func(MoveCount) error) error {
	for n := t.between.cells.Least; n <= min(t.between.cells.Most, t.mostCells); n++ {
		for moves, positions := range t.ofCells(n) {
			count := MoveCount{N: n, Moves: moves, Positions: positions}
			if positions == 0 {
				continue
			}
			if smallest := t.smallest[moves]; smallest.cells == n {
				count.Example = asAsked(t.box.Unrank(smallest.rank))
			}
			if err := visit(count); err != nil {
				return err
			}
		}
	}
	return nil
}

// countWins goes through the blocks of an interval on every core.
func (e *Engine) countWins(ctx context.Context, between interval, passed func(uint64)) (*winTally, error) {
	r, err := e.region(between.most)
	if err != nil {
		return nil, err
	}
	size := min(max(winBlockPerCell*r.own.Position().Cells(), smallestWinBlock), largestWinBlock)
	return r.countWins(ctx, between, lattice.NewPlan(r.own, uint64(size)), passed)
}

func (r *region) countWins(ctx context.Context, between interval, plan *lattice.Plan, passed func(uint64)) (*winTally, error) {
	group, ctx := errgroup.WithContext(ctx)
	blocks := make(chan lattice.Block)
	group.Go(func() error {
		defer close(blocks)
		return offerBlocks(ctx, plan, between, blocks, passed)
	})
	terms := rankTerms(r.own)
	total := newWinTally(r.own, between)
	var merging sync.Mutex
	for range min(uint64(runtime.GOMAXPROCS(0)), plan.Blocks()) {
		group.Go(func() error {
			counter := &winCounter{stored: r.newScan(ctx), terms: terms}
			tally := newWinTally(r.own, between)
			for block := range blocks {
				wins, err := counter.count(block)
				if err != nil {
					return err
				}
				tally.addBlock(block, wins)
				passed(uint64(len(wins)))
			}
			merging.Lock()
			defer merging.Unlock()
			total.merge(tally)
			return nil
		})
	}
	return total, group.Wait()
}

// offerBlocks sends, in rank order, the blocks that may have a position of the interval.
func offerBlocks(ctx context.Context, plan *lattice.Plan, between interval, blocks chan<- lattice.Block, passed func(uint64)) error {
	var skipped uint64
	for block := range plan.BlocksIn(plan.Ranks()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !between.mayMeet(block) {
			skipped += plan.BlockRanks(block).Len()
			continue
		}
		select {
		case blocks <- block:
		case <-ctx.Done():
			return ctx.Err()
		}
		if skipped > 0 {
			passed(skipped)
			skipped = 0
		}
	}
	passed(skipped)
	return nil
}

func (i interval) mayMeet(block lattice.Block) bool {
	top := append(slices.Clip(block.Head), block.Last)
	fewest := block.Head.Cells() + block.First
	most := block.Head.Cells() + block.Last*(i.most.Rows-len(block.Head))
	return top.Holds(i.least[:min(len(top), len(i.least))]) && fewest <= i.cells.Most && most >= i.cells.Least
}
