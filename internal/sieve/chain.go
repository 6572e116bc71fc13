package sieve

import (
	"context"
	"sort"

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

// ChainedStart returns the first columns of a box, whose slices fit a block. Every other block
// waits for those, so threads share them as a chain. It returns nil if they are too small to share.
func ChainedStart(box *lattice.Box, blockSize uint64) *lattice.Box {
	width := sort.Search(box.Cols, func(c int) bool { return box.Size(box.Rows-1, c+1) > blockSize })
	if box.Rows <= 3 || box.Size(box.Rows-1, width) < fewestSharedBits {
		return nil
	}
	start, _ := lattice.NewBox(box.Capped(width)) // it is part of a box
	return start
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

// SlicesPerTurn returns how many slices a lane of a chain sieves side by side. On four rows
// the scan waits for memory, and the later ones find the top shadow's sheet in cache.
func SlicesPerTurn(box *lattice.Box) int {
	if InStrips(box) && box.Rows == 4 {
		return 4
	}
	return 1
}

// ChainMemory returns the bytes of a chain's top shadow, and those of each lane
// apart from the P ranks of a turn's slices.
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
	// newSlicer returns a function, for one thread, that sieves a turn's slices under
	// this shadow. It fails only with the error of reach.
	newSlicer() func(*turn) error
}

// A lane is one thread of a chain.
type lane struct {
	sieve func(*turn) error
	found [][]uint64 // room for its turns'
}

// A chain sieves the slices of a long board in order. Each lane takes the next
// turn, and follows the lane before it through the top shadow, a safe way behind.
type chain struct {
	*conveyor
	use    isa.Set
	top    topShadow
	latest *turn // under the conveyor's mu
}

func newChain(s *Kernel) *conveyor {
	c := &chain{conveyor: newConveyor(s.chainPlan), use: s.use}
	c.restart = c.beginAt
	if InStrips(s.box) {
		c.top = newStripTop(s.box, s.use)
	} else {
		c.top = newTileTop(s)
	}
	for range min(s.threads, Lanes(s.box)) {
		l := &lane{sieve: c.top.newSlicer(), found: make([][]uint64, SlicesPerTurn(s.box))}
		c.idle = append(c.idle, func() { c.takeTurn(l) })
	}
	return c.conveyor
}

// beginAt makes the top shadow of a block's first slice from the stored ranks before it.
func (c *chain) beginAt(ctx context.Context, block lattice.Block, finder segment.Finder, progress func(uint64)) error {
	cursor := segment.NewCursor(ctx, finder, c.use)
	c.top.growTo(0)
	for v := range block.First {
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
	c.latest = &turn{last: block.First - 1, passed: encoded}
	return nil
}

// takeTurn sieves and encodes the next slices. It is called under the lock, and lets go of it meanwhile.
func (c *chain) takeTurn(l *lane) {
	t := c.latest.next(c, c.queue[0], l.found)
	c.latest = t
	if t.last == t.run.block.Last {
		c.dequeue()
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	_ = t.take(l) // it fails only when the chain has stopped
}
