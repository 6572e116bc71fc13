package sieve

// A board of three dimensions, or by cells, is sieved over its diagram of tables. The method
// is that of kernel.go, with chains for rows, and with lifts that are found by clamping.
//
//  1. The diagram is cut into tiles. A tile has a piece of the shadow of each chain above it,
//     lifted from the pieces of the tiles that it clamps to. A piece is freed once its last
//     reader is done, so a shadow takes little more than one slice (diagram_tiler.go).
//  2. Lanes take any tile whose sources are done, so they move through the diagram as a wave.
//     The P ranks are encoded in order, and a block may end anywhere (this file).
//  3. Inside a tile, each chain lifts its shadow and ORs it into the mask that it passes
//     down (diagram_lane.go).
//  4. A lift is compiled once, to copies and shuffles of bits (diagram_lift.go). A leaf is
//     sieved in registers, from rows that are also made once (diagram_leaf.go).

import (
	"context"
	"sort"
	"sync"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

const (
	// Larger tiles are fewer to hand out; smaller ones stay in a nearer cache.
	diagramTileBits = 1 << 19

	// Larger leaves need fewer lifts, but each family of tables has rows of its own. The
	// assembly depends on this value.
	diagramLeafBits = 256

	// Larger lists of shuffles take fewer calls; smaller ones are shared by more lifts.
	diagramFlatBits = 2048

	// Past this, routines are forgotten and made again. Only flat boxes get so far.
	mostRoutineBytes = 512 << 20

	// A lane that finds no tile ready looks up to this much further.
	tilesPerLane = 128

	// Larger pages waste less at their ends; smaller ones are reused while they are cached.
	tilesPerPage = 4
	pagesPerSlab = 32
)

// WaveMemory returns the bytes that the lanes share on a board without rows, and those of each.
func WaveMemory(box *lattice.Box) (shared, lane uint64) {
	const routineBytesPerTable, bytesPerTable = 3000, 80
	const laneBytes = 12 << 20 // its masks, and its share of the window's pieces
	var slice uint64
	for width := range box.Width() + 1 {
		slice = max(slice, box.OfWidth(width).Len())
	}
	// The lower chains' shadows add to the first one's. By cells, they shrink slowly.
	shadows := slice / 8 * 5 / 4
	if box.Cells > 0 {
		shadows = slice / 8 * 3 / 2
	}
	tables := min(box.Tables(), 1e16)
	return shadows + uint64(tables*bytesPerTable+min(tables*routineBytesPerTable, mostRoutineBytes)) + laneBytes, laneBytes
}

// A wave sieves a diagram in rank order, on several threads. While the caller saves one
// block, it goes on with the plan's next.
type wave struct {
	plan    *lattice.Plan
	use     isa.Set
	lanes   []*tileLane
	builder segment.Builder // for the lane that is encoding
	ahead   *run            // the block after the one last returned
	working sync.WaitGroup

	mu       sync.Mutex
	moved    sync.Cond
	tiler    tiler
	idle     []*tileLane
	queue    []*run  // the blocks that are not yet encoded
	window   []*tile // those that are cut, and not yet encoded
	spare    []*tile
	encoding bool
	stopped  bool
}

func newWaveKernel(box *lattice.Box, use isa.Set) *Kernel {
	tileBits := max(diagramTileBits, uint64(box.Width())+1) // a last chain is never cut up
	return &Kernel{box: box, use: use, tileBits: tileBits, chainPlan: lattice.NewPlan(box, box.Ranks().Hi), threads: 1}
}

func newWave(s *Kernel) *wave {
	w := &wave{plan: s.chainPlan, use: s.use, tiler: tiler{root: s.box.Root(), tileBits: s.tileBits}}
	w.moved.L = &w.mu
	shared := &routines{pack: packsShuffles(s.use), flatBits: min(diagramFlatBits, s.tileBits/2+1)}
	for range min(s.threads, Lanes(s.box)) {
		w.lanes = append(w.lanes, &tileLane{use: s.use, routines: shared, tileBits: s.tileBits})
	}
	w.idle = append(w.idle, w.lanes...)
	return w
}

// segment is Kernel.Segment. With carry, the block follows the one last returned.
func (w *wave) segment(ctx context.Context, block lattice.Block, carry bool, finder segment.Finder, producer string,
	progress func(uint64),
) (*segment.Segment, error) {
	this, ranks := w.ahead, block.Ranks
	if !carry || this != nil && (this.block.Ranks != ranks || this.producer != producer) {
		w.restart(ctx, ranks.Lo, finder)
		this = nil
	}
	if this == nil {
		this = w.enqueue(block, producer)
	}
	w.ahead = nil
	if ranks.Hi < w.plan.Ranks().Hi && w.plan.BlockAt(ranks.Lo).Ranks == ranks {
		w.ahead = w.enqueue(w.plan.BlockAt(ranks.Hi), producer)
	}

	ticks := time.NewTicker(progressEvery)
	defer ticks.Stop()
	for {
		if reached := this.reached.Load(); reached >= ranks.Lo {
			progress(reached - ranks.Lo)
		} else { // so that a long read of stored ranks is not taken for a stall
			progress(min(reached/diagramTileBits, ranks.Len()))
		}
		if err := ctx.Err(); err != nil {
			w.stop()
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

// stop ends the lanes' work, and leaves the shadows of no use.
func (w *wave) stop() {
	w.mu.Lock()
	w.stopped = true
	w.mu.Unlock()
	w.moved.Broadcast()
	w.working.Wait()
}

// restart has the lanes make the shadows of a rank from the stored ranks before it.
func (w *wave) restart(ctx context.Context, first uint64, finder segment.Finder) {
	w.stop()
	w.stopped, w.queue, w.window = false, nil, nil
	w.tiler.restart(first)
	w.builder.Reset()
	for _, l := range w.lanes {
		l.cursor = segment.NewCursor(ctx, finder, w.use)
	}
}

// enqueue starts the block after the last one queued.
func (w *wave) enqueue(block lattice.Block, producer string) *run {
	r := &run{block: block, producer: producer, done: make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, r)
	for _, l := range w.idle {
		w.working.Go(func() { w.work(l) })
	}
	w.idle = w.idle[:0]
	w.moved.Broadcast()
	return r
}

// work runs a lane until the queue is empty.
func (w *wave) work(l *tileLane) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.stopped && len(w.queue) > 0 {
		if !w.encoding && len(w.window) > 0 && w.window[0].done {
			w.encodeFirst()
		} else if t := w.readyTile(); t != nil {
			w.compute(l, t)
		} else {
			w.moved.Wait()
		}
	}
	w.idle = append(w.idle, l)
	w.moved.Broadcast()
}

// readyTile returns the first tile that can begin, or nil.
func (w *wave) readyTile() *tile {
	for _, t := range w.window {
		if !t.begun && t.waits == 0 {
			return t
		}
	}
	for len(w.window) < tilesPerLane*len(w.lanes) && w.tiler.next < w.queue[len(w.queue)-1].block.Ranks.Hi {
		if t := w.admit(); t.waits == 0 {
			return t
		}
	}
	return nil
}

// admit adds the next tile to the window.
func (w *wave) admit() *tile {
	if len(w.spare) == 0 {
		w.spare = append(w.spare, &tile{})
	}
	t := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	oldest := w.tiler.tiles - uint64(len(w.window))
	w.tiler.cut(t)
	for _, source := range t.sources {
		if source.owner < oldest {
			continue
		}
		if owner := w.window[source.owner-oldest]; !owner.done {
			owner.readers = append(owner.readers, t)
			t.waits++
		}
	}
	w.window = append(w.window, t)
	return t
}

// compute is called under the lock, and lets go of it meanwhile.
func (w *wave) compute(l *tileLane, t *tile) {
	t.begun = true
	w.mu.Unlock()
	err := l.compute(t)
	w.mu.Lock()
	if err != nil && !w.stopped { // only the first block reads stored ranks
		w.stopped = true
		w.queue[0].err = err
		close(w.queue[0].done)
	}
	t.done = true
	for _, reader := range t.readers {
		reader.waits--
	}
	w.moved.Broadcast()
}

// encodeFirst gives the first block its part of the first tile. It is called under the
// lock, and lets go of it meanwhile.
func (w *wave) encodeFirst() {
	t, r := w.window[0], w.queue[0]
	ranks := r.block.Ranks
	w.encoding = true
	w.mu.Unlock()
	below := func(rank uint64) int {
		return sort.Search(len(t.found), func(i int) bool { return t.Lo+uint64(t.found[i]) >= rank })
	}
	w.builder.Add(t.Lo, t.found[below(ranks.Lo):below(ranks.Hi)])
	r.reached.Store(min(t.Hi, ranks.Hi))
	if t.Hi >= ranks.Hi {
		r.solved, r.err = w.builder.Finish(ranks, r.producer)
		close(r.done)
	}
	w.mu.Lock()
	w.encoding = false
	if t.Hi >= ranks.Hi {
		w.queue[0] = nil // or its segment would be kept
		w.queue = w.queue[1:]
	}
	if t.Hi <= ranks.Hi {
		w.window = w.window[1:]
		w.spare = append(w.spare, t)
		w.tiler.release(t.Hi)
	}
	w.moved.Broadcast()
}
