package sieve

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

const progressEvery = 100 * time.Millisecond

// A conveyor feeds the blocks of a Chained plan, in order, to the lanes of a chain or a
// wave. While the caller saves one block, the lanes go on with the plan's next.
type conveyor struct {
	plan *lattice.Plan
	// restart readies the stopped lanes for a block that follows none of theirs.
	restart func(ctx context.Context, block lattice.Block, finder segment.Finder, progress func(uint64)) error
	builder segment.Builder // for the one lane that is encoding
	ahead   *run            // the block after the one last returned
	working sync.WaitGroup

	mu      sync.Mutex
	moved   sync.Cond
	idle    []func() // one step of each idle lane; it is called under mu
	queue   []*run   // those that still need a step
	stopped bool
}

// A run is a block on its way through the lanes.
type run struct {
	block    lattice.Block
	ranks    lattice.Range
	producer string
	reached  atomic.Uint64 // about the rank that the lanes have come to

	done   chan struct{}
	solved *segment.Segment
	err    error
}

func newConveyor(plan *lattice.Plan) *conveyor {
	c := &conveyor{plan: plan}
	c.moved.L = &c.mu
	return c
}

// segment is Kernel.Segment. With carry, the block follows the one last returned.
func (c *conveyor) segment(
	ctx context.Context, block lattice.Block, carry bool, finder segment.Finder, producer string, progress func(uint64),
) (*segment.Segment, error) {
	this, ranks := c.ahead, c.plan.BlockRanks(block)
	if !carry || this != nil && (this.ranks != ranks || this.producer != producer) {
		c.stop()
		if err := c.restart(ctx, block, finder, progress); err != nil {
			return nil, err
		}
		c.builder.Reset()
		c.stopped, this = false, nil
	}
	if this == nil {
		this = c.enqueue(block, producer)
	}
	c.ahead = nil
	isPlanned := c.plan.BlockRanks(c.plan.BlockAt(ranks.Lo)) == ranks
	if isPlanned && ranks.Hi < c.plan.Ranks().Hi {
		c.ahead = c.enqueue(c.plan.BlockAt(ranks.Hi), producer)
	}
	return c.await(ctx, this, progress)
}

func (c *conveyor) await(ctx context.Context, r *run, progress func(uint64)) (*segment.Segment, error) {
	ticks := time.NewTicker(progressEvery)
	defer ticks.Stop()
	for {
		if reached := r.reached.Load(); reached >= r.ranks.Lo {
			progress(reached - r.ranks.Lo)
		} else { // so that a wave's long read of stored ranks is not taken for a stall
			progress(min(reached/diagramTileBits, r.ranks.Len()))
		}
		if err := ctx.Err(); err != nil {
			c.stop()
			return nil, err
		}
		select {
		case <-r.done:
			return r.solved, r.err
		case <-ctx.Done():
		case <-ticks.C:
		}
	}
}

// stop ends the lanes' work, and leaves the shadows of no use.
func (c *conveyor) stop() {
	c.mu.Lock()
	c.stopped = true
	c.mu.Unlock()
	c.moved.Broadcast()
	c.working.Wait()
	c.queue, c.ahead = nil, nil
}

// enqueue starts the block after the last one queued.
func (c *conveyor) enqueue(block lattice.Block, producer string) *run {
	r := &run{block: block, ranks: c.plan.BlockRanks(block), producer: producer, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, r)
	for _, step := range c.idle {
		c.working.Go(func() { c.work(step) })
	}
	c.idle = c.idle[:0]
	c.moved.Broadcast()
	return r
}

// work runs a lane until the queue is empty.
func (c *conveyor) work(step func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.stopped && len(c.queue) > 0 {
		step()
	}
	c.idle = append(c.idle, step)
	c.moved.Broadcast()
}

// dequeue drops the first run, which needs no more steps. The caller holds mu.
func (c *conveyor) dequeue() {
	c.queue[0] = nil // or its segment would be kept
	c.queue = c.queue[1:]
}

// finish hands the caller a run whose ranks are all in the builder.
func (c *conveyor) finish(r *run) {
	r.solved, r.err = c.builder.Finish(r.ranks, r.producer)
	close(r.done)
}
