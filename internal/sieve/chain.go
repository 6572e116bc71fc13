package sieve

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

const (
	// Past this many lanes, they wait for their turns to encode.
	mostLanes = 8

	// mostStripRows is the tallest board that is sieved in strips. On a taller one the
	// two-row tables are too small.
	mostStripRows = 5

	// A lane keeps two tiles behind the one before, so a smaller slice has no room for another.
	fewestSharedBits = 2 * blockTileBits

	progressEvery = 100 * time.Millisecond
)

// Chained reports whether the blocks of a plan are runs of whole slices, on a board
// that is long enough for neighbouring slices to be of a size. One kernel then
// computes them all, on up to Lanes threads. So it does on any board without rows.
func Chained(box *lattice.Box, blockSize uint64) bool {
	if !box.HasRows() {
		return true
	}
	slice := box.Size(box.Rows-1, box.Cols)
	long := InStrips(box) || box.Rows > 3 && box.Cols >= 7*box.Rows && slice >= fewestSharedBits
	return long && blockSize >= slice
}

// InStrips reports whether a chain over a box is sieved in strips, or else in tiles.
// Strips are laid out for rows that all grow together.
func InStrips(box *lattice.Box) bool {
	return box.IsRectangle() && 3 <= box.Rows && box.Rows <= mostStripRows
}

// Lanes returns the most threads that a chain can use. A slice of three rows is
// too short to share.
func Lanes(box *lattice.Box) int {
	if box.Rows == 3 {
		return 1
	}
	return mostLanes
}

// ChainMemory returns the bytes of a chain's top shadow, and those of each lane
// apart from the P ranks of a slice.
func ChainMemory(box *lattice.Box) (top, lane uint64) {
	if InStrips(box) {
		return stripMemory(box)
	}
	return 8 * uint64(Words(box.Size(box.Rows-1, box.Cols))), Memory(box, box.Size(box.Rows-2, box.Cols))
}

// A topShadow is the first row's shadow, which is all that one slice hands to the next.
type topShadow interface {
	// growTo makes the shadow of slice v from that of the slice before.
	growTo(v int)
	// seed adds the stored P ranks of slice v.
	seed(cursor *segment.Cursor, v int) error
	// newSlicer returns a function, for one thread, that sieves a turn's slice under
	// this shadow. It fails only with the error of reach.
	newSlicer() func(*turn) error
}

// A lane is one thread of a chain.
type lane struct {
	slice func(*turn) error
	ranks []uint64 // room for its turns'
}

// A chain sieves the slices of a long board in order. Each lane takes the next
// slice, and follows the lane before it through the top shadow, a safe way behind.
// While the caller saves one block, the lanes go on with the plan's next.
type chain struct {
	plan    *lattice.Plan
	use     isa.Set
	top     topShadow
	builder segment.Builder // for the lane whose turn it is to encode
	ahead   *run            // the block after the one last returned
	working sync.WaitGroup

	mu      sync.Mutex
	moved   sync.Cond
	idle    []*lane
	queue   []*run // those with slices that no lane has taken
	latest  *turn
	stopped bool
}

// A run is a block on its way through the lanes.
type run struct {
	block    lattice.Block
	producer string
	reached  atomic.Uint64 // about the rank that the lanes have come to

	done   chan struct{}
	solved *segment.Segment
	err    error
}

func newChain(s *Kernel) *chain {
	c := &chain{plan: s.chainPlan, use: s.use}
	c.moved.L = &c.mu
	if InStrips(s.box) {
		c.top = newStripTop(s.box, s.use)
	} else {
		c.top = newTileTop(s)
	}
	for range min(s.threads, Lanes(s.box)) {
		c.idle = append(c.idle, &lane{slice: c.top.newSlicer()})
	}
	return c
}

// segment is Kernel.Segment for a block with no head. With carry, the block follows
// the one last returned.
func (c *chain) segment(ctx context.Context, block lattice.Block, carry bool, finder segment.Finder, producer string, progress func(uint64)) (*segment.Segment, error) {
	this := c.ahead
	if !carry || this != nil && (this.block.Last != block.Last || this.producer != producer) {
		c.stop()
		if err := c.restart(ctx, block.First, finder, progress); err != nil {
			return nil, err
		}
		this = nil
	}
	if this == nil {
		this = c.enqueue(block, producer)
	}
	ranks := c.plan.BlockRanks(block)
	c.ahead = nil
	if planned := c.plan.BlockAt(ranks.Lo); planned.First == block.First && planned.Last == block.Last && block.Last < c.plan.Cols {
		c.ahead = c.enqueue(c.plan.BlockAt(ranks.Hi), producer)
	}

	ticks := time.NewTicker(progressEvery)
	defer ticks.Stop()
	for {
		progress(max(this.reached.Load(), ranks.Lo) - ranks.Lo)
		if err := ctx.Err(); err != nil {
			c.stop()
			return nil, err
		}
		select {
		case <-this.done:
			return this.solved, this.err
		case <-ctx.Done():
		case <-ticks.C:
		}
	}
}

// stop ends the lanes' work, and leaves the top shadow of no use.
func (c *chain) stop() {
	c.mu.Lock()
	c.stopped, c.queue, c.ahead = true, nil, nil
	c.mu.Unlock()
	c.moved.Broadcast()
	c.working.Wait()
}

// restart makes the top shadow of a slice from the stored ranks before it.
func (c *chain) restart(ctx context.Context, first int, finder segment.Finder, progress func(uint64)) error {
	cursor := segment.NewCursor(ctx, finder, c.use)
	c.top.growTo(0)
	for v := range first {
		// Each slice counts as a position, so that a long read is not taken for a stall.
		progress(uint64(v))
		if err := ctx.Err(); err != nil {
			return err
		}
		cursor.Seek(c.plan.Size(c.plan.Rows, v-1))
		if err := c.top.seed(cursor, v); err != nil {
			return err
		}
		c.top.growTo(v + 1)
	}
	c.builder.Reset()
	c.stopped, c.latest = false, &turn{slice: first - 1, passed: encoded}
	return nil
}

// enqueue starts the block after the last one queued.
func (c *chain) enqueue(block lattice.Block, producer string) *run {
	r := &run{block: block, producer: producer, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, r)
	for _, l := range c.idle {
		c.working.Go(func() {
			for c.takeTurn(l) {
			}
		})
	}
	c.idle = c.idle[:0]
	return r
}

// takeTurn sieves and encodes the next slice, or idles the lane if there is none.
func (c *chain) takeTurn(l *lane) bool {
	c.mu.Lock()
	if len(c.queue) == 0 {
		c.idle = append(c.idle, l)
		c.mu.Unlock()
		return false
	}
	t := c.latest.next(c, c.queue[0], l.ranks[:0])
	c.latest = t
	if t.slice == t.run.block.Last {
		c.queue = c.queue[1:]
	}
	c.mu.Unlock()

	_ = t.take(l) // it fails only when the chain has stopped, which empties the queue
	l.ranks = t.ranks
	return true
}
