package sieve

import (
	"sort"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A tile is a table that one lane sieves at one go. Its head is the chains above it.
type tile struct {
	lattice.Range
	table   *lattice.Table
	stored  bool // its P ranks are read, and not found
	shadows []tileShadow
	sources []tileSource
	found   []uint32

	// Under the wave's lock.
	waits       int // for so many sources
	readers     []*tile
	begun, done bool
}

// A tileShadow is a tile's piece of the shadow of one chain of its head.
type tileShadow struct {
	kept                   bitset // nil in the chain's last slice
	firstSource, endSource int    // which are lifted one after another; none in slice 0
}

// A tileSource is a table inside an earlier tile's piece of a shadow.
type tileSource struct {
	to, from *lattice.Table
	bits     bitset
	offset   uint64
	owner    uint64 // the number of that tile
	lift     clampLift
}

// A piece is what one tile keeps of a shadow.
type piece struct {
	start, owner uint64
	bits         bitset
}

// A page holds pieces of one shadow.
type page struct {
	words    bitset
	used     int
	pieces   int
	neededTo uint64 // no tile from this rank on reads them
}

// A pagedShadow is the pieces of one chain's shadow that may still be read, oldest first.
type pagedShadow struct {
	pieces []piece
	pages  []page
}

// A headChain is a table that is larger than a tile, and the slice that the walk is in.
type headChain struct {
	table  *lattice.Table
	start  uint64
	height int
}

// A tiler cuts a diagram into tiles, in rank order, and finds where their shadows are.
type tiler struct {
	root     *lattice.Table
	tileBits uint64
	first    uint64 // the tiles that end by this rank are stored

	next    uint64 // the rank of the next tile
	tiles   uint64 // and its number
	head    []headChain
	shadows []pagedShadow // by chain
	free    []bitset      // pages, the warmest last
}

// restart goes back to rank 0.
func (w *tiler) restart(first uint64) {
	for _, shadow := range w.shadows {
		for _, p := range shadow.pages {
			w.free = append(w.free, p.words)
		}
	}
	*w = tiler{root: w.root, tileBits: w.tileBits, first: first, free: w.free}
}

// cut fills in the next tile. There must be one.
func (w *tiler) cut(t *tile) {
	table := w.descend()
	*t = tile{table: table, shadows: t.shadows[:0], sources: t.sources[:0], found: t.found[:0], readers: t.readers[:0]}
	t.Range = lattice.Range{Lo: w.next, Hi: w.next + table.Size}
	t.stored = t.Hi <= w.first
	for chain, h := range w.head {
		isLast := h.height == h.table.Last
		// Of stored tiles, only the shadows that reach the first new one are of use.
		if t.stored && (isLast || h.start+h.table.Size <= w.first) || h.table.Last == 0 {
			continue
		}
		shadow := tileShadow{firstSource: len(t.sources)}
		if h.height > 0 {
			from, start := w.clampedHead(chain)
			w.addSources(t, chain, table, from, start)
		}
		shadow.endSource = len(t.sources)
		if !isLast {
			shadow.kept = w.keep(t, chain)
		}
		t.shadows = append(t.shadows, shadow)
	}
	w.next = t.Hi
	w.tiles++
}

// descend moves the head to the next tile, and returns its table.
func (w *tiler) descend() *lattice.Table {
	table := w.root
	for len(w.head) > 0 {
		h := &w.head[len(w.head)-1]
		if h.height < h.table.Last {
			h.height++
			table = h.table.Slice(h.height)
			break
		}
		w.head = w.head[:len(w.head)-1]
	}
	for ; table.Size > w.tileBits; table = table.Slice(0) {
		w.head = append(w.head, headChain{table: table, start: w.next})
	}
	for len(w.shadows) < len(w.head) {
		w.shadows = append(w.shadows, pagedShadow{})
	}
	return table
}

// clampedHead returns the table that the tile clamps to when one chain is a cell lower, and its rank.
func (w *tiler) clampedHead(chain int) (*lattice.Table, uint64) {
	h := w.head[chain]
	table, start := h.table.Slice(h.height-1), h.start+h.table.Start(h.height-1)
	for _, later := range w.head[chain+1:] {
		if table.IsEnding() {
			break
		}
		v := min(later.height, table.Last)
		start += table.Start(v)
		table = table.Slice(v)
	}
	return table, start
}

// addSources finds a table in the pieces of a shadow. By cells, a lower chain leaves more for
// the later ones, so the table may be spread over several tiles.
func (w *tiler) addSources(t *tile, chain int, to, from *lattice.Table, start uint64) {
	if from.Size > w.tileBits && !to.IsEnding() {
		for v := range to.Last + 1 {
			clamped := min(v, from.Last)
			w.addSources(t, chain, to.Slice(v), from.Slice(clamped), start+from.Start(clamped))
		}
		return
	}
	pieces := w.shadows[chain].pieces
	p := pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i].start > start })-1]
	t.sources = append(t.sources, tileSource{to: to, from: from, bits: p.bits, offset: start - p.start, owner: p.owner})
}

// neededTo returns a rank past every position that clamps to the tile when one chain is a cell lower.
func (w *tiler) neededTo(chain int) uint64 {
	h := w.head[chain]
	table, start := h.table.Slice(h.height+1), h.start+h.table.Start(h.height+1)
	for _, later := range w.head[chain+1:] {
		if table.IsEnding() {
			break
		}
		v := min(later.height, table.Last)
		if later.height == later.table.Last {
			v = table.Last
		}
		start += table.Start(v)
		table = table.Slice(v)
	}
	return start + table.Size
}

// keep returns room for a tile's piece of a shadow.
func (w *tiler) keep(t *tile, chain int) bitset {
	shadow, words := &w.shadows[chain], Words(t.Len())
	if len(shadow.pages) == 0 || shadow.pages[len(shadow.pages)-1].used+words > w.pageWords() {
		shadow.pages = append(shadow.pages, page{words: w.newPage()})
	}
	p := &shadow.pages[len(shadow.pages)-1]
	bits := p.words[p.used:][:words]
	p.used += words
	p.pieces++
	p.neededTo = max(p.neededTo, w.neededTo(chain), t.Hi)
	shadow.pieces = append(shadow.pieces, piece{start: t.Lo, owner: w.tiles, bits: bits})
	return bits
}

func (w *tiler) pageWords() int { return tilesPerPage * Words(w.tileBits) }

func (w *tiler) newPage() bitset {
	if len(w.free) == 0 {
		words := w.pageWords()
		for slab := newWords(pagesPerSlab * words); len(slab) >= words; slab = slab[words:] {
			w.free = append(w.free, slab[:words:words])
		}
	}
	words := w.free[len(w.free)-1]
	w.free = w.free[:len(w.free)-1]
	return words
}

// release frees the pages that only tiles below a rank read. All those must be done.
func (w *tiler) release(done uint64) {
	for i := range w.shadows {
		shadow := &w.shadows[i]
		for len(shadow.pages) > 0 && shadow.pages[0].neededTo <= done {
			w.free = append(w.free, shadow.pages[0].words)
			shadow.pieces = shadow.pieces[shadow.pages[0].pieces:]
			shadow.pages = shadow.pages[1:]
		}
	}
}
