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

// A wave sieves a diagram in rank order, on several threads.
type wave struct {
	*conveyor
	use   isa.Set
	lanes []*tileLane

	// Under the conveyor's mu.
	tiler    tiler
	window   []*tile // those that are cut, and not yet encoded
	spare    []*tile
	encoding bool
}

func newWaveKernel(box *lattice.Box, use isa.Set) *Kernel {
	tileBits := max(diagramTileBits, uint64(box.Width())+1) // a last chain is never cut up
	return &Kernel{box: box, use: use, tileBits: tileBits, chainPlan: lattice.NewPlan(box, box.Ranks().Hi), threads: 1}
}

func newWave(s *Kernel) *conveyor {
	w := &wave{conveyor: newConveyor(s.chainPlan), use: s.use, tiler: tiler{root: s.box.Root(), tileBits: s.tileBits}}
	w.restart = w.beginAt
	shared := &routines{pack: packsShuffles(s.use), flatBits: min(diagramFlatBits, s.tileBits/2+1)}
	for range min(s.threads, Lanes(s.box)) {
		l := &tileLane{use: s.use, routines: shared, tileBits: s.tileBits}
		w.lanes = append(w.lanes, l)
		w.idle = append(w.idle, func() { w.step(l) })
	}
	return w.conveyor
}

// beginAt has the lanes make the shadows of a block from the stored ranks before it.
func (w *wave) beginAt(ctx context.Context, block lattice.Block, finder segment.Finder, _ func(uint64)) error {
	w.window = nil
	w.tiler.restart(block.Ranks.Lo)
	for _, l := range w.lanes {
		l.cursor = segment.NewCursor(ctx, finder, w.use)
	}
	return nil
}

// step encodes a tile, computes one, or waits until it can.
func (w *wave) step(l *tileLane) {
	if !w.encoding && len(w.window) > 0 && w.window[0].done {
		w.encodeFirst()
	} else if t := w.readyTile(); t != nil {
		w.compute(l, t)
	} else {
		w.moved.Wait()
	}
}

// readyTile returns the first tile that can begin, or nil.
func (w *wave) readyTile() *tile {
	for _, t := range w.window {
		if !t.begun && t.waits == 0 {
			return t
		}
	}
	for len(w.window) < tilesPerLane*len(w.lanes) && w.tiler.next < w.queue[len(w.queue)-1].ranks.Hi {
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
	ranks := r.ranks
	w.encoding = true
	w.mu.Unlock()
	below := func(rank uint64) int {
		return sort.Search(len(t.found), func(i int) bool { return t.Lo+uint64(t.found[i]) >= rank })
	}
	w.builder.Add(t.Lo, t.found[below(ranks.Lo):below(ranks.Hi)])
	r.reached.Store(min(t.Hi, ranks.Hi))
	if t.Hi >= ranks.Hi {
		w.finish(r)
	}
	w.mu.Lock()
	w.encoding = false
	if t.Hi >= ranks.Hi {
		w.dequeue()
	}
	if t.Hi <= ranks.Hi {
		w.window = w.window[1:]
		w.spare = append(w.spare, t)
		w.tiler.release(t.Hi)
	}
	w.moved.Broadcast()
}
