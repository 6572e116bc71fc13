package check

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// otherPlan returns a plan whose blocks differ from those of the stored one.
func otherPlan(box *lattice.Box, storedSize uint64) *lattice.Plan {
	const tinyBlock = 1 << 12 // halving these would only multiply the reads
	stored := lattice.NewPlan(box, min(max(storedSize, 1), box.Ranks().Hi))
	blocks, other := stored.Blocks(), stored
	for other.Blocks() == blocks {
		if blocks > 1 && stored.BlockSize < tinyBlock {
			other = lattice.NewPlan(box, other.BlockSize*4)
		} else {
			other = lattice.NewPlan(box, other.BlockSize/2)
		}
	}
	return other
}

// recompute sieves each block of another plan from its stored sources, and compares
// it with what is stored. If all agree then, by induction on the rank, a whole new
// search under that plan would too; so this needs no disk, and no order.
func (c *checker) recompute(ctx context.Context) error {
	plan := otherPlan(c.box, c.db.Identity().BlockSize)
	choice, err := cost.Choose(c.box, cost.Resources{Threads: c.Threads, Memory: machine.AvailableMemory(), BlockSize: plan.BlockSize})
	if err != nil {
		return err
	}
	c.Threads = choice.Threads
	c.note("computing %v again, in %s", c.box.Board, notation.Plural(choice.Blocks, "block"))

	blocks := func(yield func(lattice.Block) bool) {
		for part := range c.sound.Within(c.box.Ranks()) {
			for whole := range plan.BlocksIn(part) {
				r := plan.BlockRanks(whole)
				for block := range plan.BlocksOf(lattice.Range{Lo: max(r.Lo, part.Lo), Hi: min(r.Hi, part.Hi)}) {
					if !yield(block) {
						return
					}
				}
			}
		}
	}
	pool := compute.NewPool(c.box, plan.BlockSize, c.Threads)
	if !c.box.HasRows() {
		c.Threads = 1 // the pool's share each block, and one out of turn would read all before it
	}
	check := func(block lattice.Block, record rulecheck.Report) error {
		fresh, err := pool.Compute(ctx, compute.Job{Ranks: c.box.BlockRanks(block), Sources: c})
		if err != nil {
			return err
		}
		return c.compare(ctx, fresh, record)
	}
	start := func() func(lattice.Block, rulecheck.Report) error { return check }
	c.report.Recompute, err = checkEach(ctx, c, c.resume("recompute"), blocks, c.box.BlockRanks, start)
	return err
}

// compare records each rank that is P in only one of fresh and the database.
func (c *checker) compare(ctx context.Context, fresh *segment.Segment, record rulecheck.Report) error {
	stored := segment.NewCursor(ctx, c, isa.Best())
	var old []uint64
	from := fresh.Lo
	compareTo := func(end uint64, again []uint64) error {
		old = old[:0]
		err := stored.Each(lattice.Range{Lo: from, Hi: end}, func(ranks []uint64) error {
			old = append(old, ranks...)
			return nil
		})
		if err == nil && !slices.Equal(old, again) {
			recordMissing(old, again, record)
			recordMissing(again, old, record)
		}
		from = end
		return err
	}
	err := segment.NewCursor(ctx, fresh, isa.Best()).Each(fresh.Range, func(ranks []uint64) error {
		return compareTo(ranks[len(ranks)-1]+1, ranks)
	})
	if err != nil {
		return err
	}
	return compareTo(fresh.Hi, nil)
}

func recordMissing(ranks, from []uint64, record rulecheck.Report) {
	for _, rank := range ranks {
		if _, found := slices.BinarySearch(from, rank); !found {
			record(notReproduced, rank)
		}
	}
}
