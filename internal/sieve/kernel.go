// Package sieve finds the P-positions of a block by backward induction on
// bitsets. It does no I/O. docs/method.md explains why it is right.
//
// It tests no moves. Positions are taken in rank order under a mask of those
// already known to be N, and whatever is still clear when its turn comes is P.
// Each row keeps a shadow: the lower rows from which a bite in that row wins.
// The mask of a position is the OR of the shadows above it and of the gathered
// P ranks of other blocks.
//
// Under a shape that is no rectangle, a table's slices stop growing at the next
// row's limit, and end at its own.
//
// The passes over memory, from the largest:
//
//  1. Rows whose tables are larger than a tile only keep their shadows. Each bit
//     is written once by a lift, and read once a slice. A table leaves its last
//     and largest lift to the table below (kernel.go).
//  2. The gather decodes each source once into a window that stays in cache
//     (gather.go).
//  3. The mask of one tile is made by ORing those shadows and the window.
//  4. Inside a tile, each row ORs its shadow into the slice of the mask that it
//     passes down (tile.go).
//  5. A leaf is sieved in registers, from precomputed rows, and a run of leaves
//     keeps its shadow there too (leaf.go).
//
// Where all blocks are runs of whole slices, nothing is gathered, and threads
// follow one another through the first row's shadow (chain.go). Three to five rows
// then keep their shadows in strips, most of which a scan can skip (strip.go).
// Boards of three dimensions, and by cells, are always such chains (diagram.go).
package sieve

import (
	"context"
	"math"
	"sort"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// Tuning, in bits.
const (
	// A larger tile has fewer shadows ORed into it; a smaller one keeps its own rows
	// in a nearer cache.
	blockTileBits = 1 << 19

	// TileBits is the most ranks between two calls of Sieve's Emit, unless they form
	// a two-row table. Its smaller tiles let one pass follow another closely.
	TileBits = 1 << 17

	// A larger window visits each source less often; a smaller one takes the
	// scattered writes in the first-level cache.
	defaultWindowBits = 1 << 18

	// Larger leaves need fewer lifts, but their rows grow with the square and
	// spill the second-level cache. The assembly depends on this value.
	leafBits = 1024

	// Slices that have stopped growing soon hold few P ranks. The first are quicker
	// as leaves, and the rest under a scan that passes over those with none.
	mostEqualLeaves = 32
)

// Emit receives P ranks, base+offsets[i], in rising order, and must not keep the
// slice. It is called about once a tile, also when there are none, with base
// showing how far the sieve has come. An error stops the sieve.
type Emit func(base uint64, offsets []uint32) error

// A Kernel is the working memory of one thread. It is not safe for concurrent use.
type Kernel struct {
	box                  *lattice.Box
	use                  isa.Set
	tileBits, windowBits uint64
	plannedWords         uint64 // the least that an arena is made with

	levels   []level    // by the number of rows left
	tails    [][]uint64 // by c, for each row from the second that is longer: its part in a lift
	arena    bitset     // holds the outer shadows
	above    []view     // the masks over the table being sieved, outermost first
	mask     bitset     // of the current tile
	found    []uint32
	count    int // of found: the P ranks of the current tile, from its start
	emptyRow bitset
	gather   gather
	emit     Emit
	builder  segment.Builder
	carried  carried

	chainPlan *lattice.Plan // if a chain is expected
	threads   int
	conveyor  *conveyor // of a chain or, unless the board HasRows, of a wave
}

// A level serves the tables that have k rows. Only one is in progress at a time.
type level struct {
	// The shadow is over (k-1, v) while slice v is sieved. It is outer for a table
	// that is larger than a tile.
	shadow, outer bitset
	mask          bitset
	leaf          *leaf
	leafSlices    []uint64 // the sizes of the first slices, which are sieved as a run of leaves
	limit         int      // Limit(k)
	sizes         []uint64 // sizes[c] is Size(k, c), up to the limit
}

func (l *level) size(c int) uint64 { return l.sizes[min(c, l.limit)] }

// A view is a mask whose bit 0 stands for the rank origin.
type view struct {
	bits   bitset
	origin uint64
	grows  bool // the P ranks found under it are added to it
	// An unlifted view lacks the last slice of its table, which is the lift of the one before.
	unlifted bool
}

// New returns a kernel for the blocks of a box, on a supported instruction set.
func New(box *lattice.Box, use isa.Set) *Kernel {
	if !box.HasRows() {
		return newWaveKernel(box, use)
	}
	s := &Kernel{box: box, use: use, tileBits: blockTileBits, windowBits: defaultWindowBits, levels: make([]level, box.Rows+1)}
	s.emptyRow.reserve(uint64(max(box.Rows, box.Cols)) + 1)
	s.tails = make([][]uint64, box.Limit(box.Rows-1))
	for k := box.Rows; k >= 0; k-- {
		l := &s.levels[k]
		l.limit, l.sizes = box.Limit(k), make([]uint64, box.Limit(k)+1)
		for c := range l.sizes {
			l.sizes[c] = box.Size(k, c)
			if k < box.Rows && c < l.limit {
				s.tails[c] = append(s.tails[c], box.Size(k-1, c))
			}
		}
	}
	return s
}

// Memory returns an upper bound on the bytes that a Kernel takes for blocks of at
// most blockSize positions, apart from their segments.
func Memory(box *lattice.Box, blockSize uint64) uint64 {
	// A two-row table is one tile, however large: a mask, and a window of sources.
	twoRows := 2 * min(blockSize, box.Size(min(2, box.Rows-1), box.Cols), math.MaxUint32) / 7
	if box.Rows <= 3 && blockSize >= box.Size(box.Rows-1, box.Cols) {
		twoRows = 0 // one shadow is the whole mask
	}
	return 8*arenaWordsForBlocks(box, blockSize) + tableBytes(box) + twoRows + levelBytes(box, blockSize)
}

// levelBytes bounds what the rows take within a tile. A single column takes nothing.
func levelBytes(box *lattice.Box, blockSize uint64) uint64 {
	const ownLeaf = 2 * leafBits * leafBits / 8
	masks := 2 * min(max(blockSize, TileBits), blockTileBits) / 8
	rows := uint64(box.Rows + 1 - sort.Search(box.Rows+1, func(k int) bool { return box.Limit(k) > 1 }))
	if box.IsRectangle() {
		return (rows + 2) * masks
	}
	return (rows+2)*masks + uint64(min(box.Rows, mostLeafRows))*ownLeaf
}

// tableBytes bounds the tables of sizes.
func tableBytes(box *lattice.Box) uint64 {
	return 32*uint64(box.Position().Cells()+box.Cols) + 256*uint64(box.Rows)
}

// ExpectBlocks lets the kernel make room once for all blocks of a plan, where it
// would otherwise outgrow its shadows again and again. Call it before the first block.
func (s *Kernel) ExpectBlocks(blockSize uint64) {
	s.plannedWords = arenaWordsForBlocks(s.box, blockSize)
}

// ExpectChain is ExpectBlocks for a plan whose blocks are all runs of whole slices. The
// kernel computes each on so many threads.
func (s *Kernel) ExpectChain(blockSize uint64, threads int) {
	s.chainPlan, s.threads = lattice.NewPlan(s.box, blockSize), threads
}

func arenaWordsForBlocks(box *lattice.Box, blockSize uint64) (words uint64) {
	for k := 1; k <= box.Rows; k++ {
		if k < box.Rows && box.Size(k, box.Cols) <= blockSize {
			continue // these rows are never cut
		}
		widest := sort.Search(box.Cols, func(c int) bool { return box.Size(k-1, c+1) > blockSize })
		words = max(words, arenaWords(box, k, widest))
	}
	return words
}

// arenaWords returns the room for the shadows of a (k, c) table and those below.
func arenaWords(box *lattice.Box, k, c int) (words uint64) {
	for ; k >= 1; k-- {
		words += uint64(Words(box.Size(k-1, c)))
	}
	return words
}

// carveShadows shares the arena among the rows of a (k, c) table, and reports
// whether the first row's shadow has kept its bits.
func (s *Kernel) carveShadows(k, c int) (kept bool) {
	words := arenaWords(s.box, k, c)
	if kept = words <= uint64(len(s.arena)); !kept {
		for i := range s.levels {
			s.levels[i].outer = nil // or the old arena could not be freed
		}
		if words > s.plannedWords {
			s.plannedWords = words + words/8
		}
		s.arena = newWords(int(s.plannedWords))
	}
	for rest := s.arena; k >= 1; k-- {
		words := Words(s.box.Size(k-1, c))
		s.levels[k].outer, rest = rest[:words], rest[words:]
	}
	return kept
}

// keepsShadow reports whether a block leaves a whole shadow for the next run of slices.
// Under a head that run seldom comes next, and the last slice is quicker without.
func (s *Kernel) keepsShadow(block lattice.Block) bool {
	return len(block.Head) == 0 || !s.leavesLastLift(s.box.Rows-len(block.Head), block.Last)
}

// block finds the P ranks of a block, reading its sources from finder. With carry,
// it starts from the shadow that the block before left.
func (s *Kernel) block(ctx context.Context, block lattice.Block, carry bool, finder segment.Finder, emit Emit) error {
	s.emit, s.above, s.carried = emit, s.above[:0], carried{}
	lastLifted := block.Last
	if !s.keepsShadow(block) {
		lastLifted--
	}
	s.gather.start(ctx, s.box, block, lastLifted, finder, s.use, s.windowBits)
	defer s.gather.release()
	k, base := s.box.Rows-len(block.Head), s.box.Rank(block.Head)
	kept := s.carveShadows(k, block.Last)
	shadow, first := s.levels[k].outer, block.First
	if !carry || !kept {
		shadow, first = s.emptyShadow(k), 0
	}
	for v := first; v <= block.Last; v++ {
		over := view{bits: shadow, origin: base + s.box.Size(k, v-1), grows: v <= lastLifted, unlifted: v > lastLifted}
		if !over.unlifted {
			if v > 0 {
				s.lift(shadow, k-1, v-1)
			}
			if err := s.gather.seed(shadow, v); err != nil {
				return err
			}
		}
		// Rank 0, the empty board, counts as N.
		if v >= block.First && over.origin > 0 {
			if err := s.slice(over, k-1, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// Words returns the length of a mask of n bits, with the slack that Sieve reads.
// It is whole vectors, which keeps masks aligned.
func Words(n uint64) int { return int(n/vectorBits+1)*(vectorBits/64) + slackWords }

// Sieve finds the P ranks of the whole box in the game where the positions set in
// mask count as N whatever their moves. The mask is Words(box.Ranks().Hi) long.
// Its bit 0, the empty board, is not special. Emit may set the bits of the ranks
// that it is given.
func (s *Kernel) Sieve(mask []uint64, emit Emit) error {
	s.emit, s.above = emit, append(s.above[:0], view{bits: mask[:Words(s.box.Ranks().Hi)]})
	s.carried, s.tileBits = carried{}, min(s.tileBits, TileBits)
	s.carveShadows(s.box.Rows, s.box.Cols)
	return s.slices(s.box.Rows, s.box.Cols, 0)
}

// slice sieves the (k, c) table at the origin of one more shadow.
func (s *Kernel) slice(shadow view, k, c int) error {
	outside := len(s.above)
	s.above = append(s.above, shadow)
	defer func() { s.above = s.above[:outside] }()
	if s.isTile(k, c) {
		return s.tile(k, c, shadow.origin)
	}
	return s.slices(k, c, shadow.origin)
}

// isTile includes two rows while their ranks fit an offset: they are sieved fastest in one piece.
func (s *Kernel) isTile(k, c int) bool {
	n := s.box.Size(k, c)
	return n <= s.tileBits || k <= 2 && n <= math.MaxUint32
}

// leavesLastLift reports whether the last slice of a (k, c) table can be sieved under
// an unlifted view: it is itself sieved by slices, which all grow.
func (s *Kernel) leavesLastLift(k, c int) bool {
	return k > 2 && 0 < c && c <= s.levels[k-2].limit && !s.isTile(k-1, c)
}

// slices sieves a (k, c) table one slice at a time.
func (s *Kernel) slices(k, c int, start uint64) error {
	shadow := s.emptyShadow(k)
	c = min(c, s.levels[k].limit)
	for v := 0; v <= c; v++ {
		// A lift distributes over OR, so the last lifts of nested tables can be made as one.
		if over := s.above[len(s.above)-1]; v == c && over.unlifted {
			or(s.use, shadow, shadow, 0, over.bits, s.box.Size(k, c-2), s.box.Size(k-1, c-1))
			s.above = s.above[:len(s.above)-1]
		}
		unlifted := v == c && s.leavesLastLift(k, c)
		if v > 0 && !unlifted {
			s.lift(shadow, k-1, v-1)
		}
		if below := &s.levels[k-1]; k > 1 && v > below.limit && 2*below.size(v) <= s.tileBits {
			return s.equalSlices(k, v, c, start, shadow)
		}
		// No slice reads what the last one would add.
		if err := s.slice(view{shadow, start + s.box.Size(k, v-1), v < c, unlifted}, k-1, v); err != nil {
			return err
		}
	}
	return nil
}

// equalSlices sieves slices first to c of the table at start, which have stopped
// growing, as many at a time as fill a tile.
func (s *Kernel) equalSlices(k, first, c int, start uint64, shadow bitset) error {
	n := s.box.Size(k-1, c)
	for step := int(s.tileBits / n); first <= c; first += step {
		last := min(first+step-1, c)
		tile := s.box.Slices(start, k, first, last)
		mask, offset, err := s.beginTile(tile.Lo, tile.Len(), n)
		if err != nil {
			return err
		}
		if mask != nil {
			s.slicesInTile(k, first, last, mask, offset, 0, shadow)
		}
		if err := s.endTile(tile.Lo); err != nil {
			return err
		}
	}
	return nil
}

// tile makes the mask of a (k, c) table, sieves it, and hands on its P ranks.
func (s *Kernel) tile(k, c int, start uint64) error {
	// Positions that differ only in the first row hold at most one P.
	mask, offset, err := s.beginTile(start, s.box.Size(k, c), s.box.Size(max(k-1, 0), c))
	if err != nil {
		return err
	}
	if mask != nil {
		s.table(k, c, mask, offset, 0)
	}
	return s.endTile(start)
}

// beginTile makes room for mostP ranks, and returns the mask of the n from start, or
// nil if it leaves no position.
func (s *Kernel) beginTile(start, n, mostP uint64) (bitset, uint64, error) {
	if most := int(mostP) + leafBits; len(s.found) < most {
		s.found = make([]uint32, most+most/2)
	}
	s.count = 0
	mask, offset := s.above[0].bits, start-s.above[0].origin
	masks := s.above[1:]
	if s.gather.reaches(start) {
		window, err := s.gather.window(start, n)
		if err != nil {
			return nil, 0, err
		}
		mask, offset, masks = window.bits, start-window.origin, s.above
	}
	// Many tiles have no P, and often the first few masks show it.
	for i := 0; n <= leafBits || !mask.isFull(offset, n); i++ {
		if i == len(masks) {
			return mask, offset, nil
		}
		s.mask.reserve(n)
		or(s.use, s.mask, mask, offset, masks[i].bits, start-masks[i].origin, n)
		mask, offset = s.mask, 0
	}
	return nil, 0, nil
}

// endTile hands on the P ranks of the tile at start.
func (s *Kernel) endTile(start uint64) error {
	found := s.found[:s.count]
	for _, v := range s.above {
		if v.grows && len(found) > 0 {
			setAll(s.use, v.bits, found, start-v.origin)
		}
	}
	return s.emit(start, found)
}

// emptyShadow returns the shadow for slice 0 of a table with k rows.
func (s *Kernel) emptyShadow(k int) bitset {
	s.levels[k].outer[0] = 0
	return s.levels[k].outer
}

// lift turns a table over (k, c) into one over (k, c+1), in which a position has
// the bit of itself capped at c. Only the rows that are longer than c grow.
func (s *Kernel) lift(table bitset, k, c int) {
	if l := &s.levels[k]; c < l.limit {
		appendTails(s.use, table, l.sizes[c], s.tails[c][s.box.Rows-1-k:])
	}
}
