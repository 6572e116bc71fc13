package segment

import (
	"context"
	"slices"
	"sort"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

const (
	// scanBytes are read at once when chunks follow one another, and the next cannot be
	// prefetched. More saves calls, and fewer keeps a block's cursors in the cache.
	scanBytes = 2048
	// maxChunkBytes is more than the encoder ever writes.
	maxChunkBytes = 2 * chunkRanks * 8
)

// A Cursor reads P ranks in rising order, across segments. It is the only way to
// read them, and it fails unless checked segments cover every rank that it
// passes: missing data is never taken for "no P here". It checks and decodes its
// own copy of the bytes, so a file may change or vanish under it at any time.
type Cursor struct {
	ctx    context.Context
	finder Finder
	use    isa.Set
	at     uint64 // every rank below has been passed

	segment *Segment
	mapped  []byte        // of its file, if that can be prefetched
	page    int           // of the segment's index
	paged   lattice.Range // the ranks that entries speak for
	entries [pageChunks * entryLen]byte
	entry   int // of chunk

	data     []byte
	dataFrom int64 // the offset of data among the segment's chunks
	chunk    chunk
	end      uint64 // chunk speaks for the ranks from at to end
}

// NewCursor returns a cursor at rank 0, all of whose reads are under ctx.
func NewCursor(ctx context.Context, finder Finder, use isa.Set) *Cursor {
	return &Cursor{ctx: ctx, finder: finder, use: use}
}

// Reset makes a used cursor as new, without allocating.
func (c *Cursor) Reset(ctx context.Context) {
	c.ctx, c.at, c.end, c.segment, c.mapped = ctx, 0, 0, nil, nil
}

// Seek moves the cursor to a rank. A short step forward is cheapest.
func (c *Cursor) Seek(rank uint64) {
	if rank < c.at || rank >= c.end {
		c.end = 0
	} else if rank > c.at {
		c.chunk.skipTo(rank)
	}
	c.at = rank
}

// load makes chunk speak for the rank at.
func (c *Cursor) load() error {
	if c.at < c.end {
		return nil
	}
	if c.segment == nil || !c.segment.holds(c.at) {
		found, err := c.finder.Find(c.ctx, c.at)
		if err == nil {
			_, err = found.Find(c.ctx, c.at)
		}
		if err != nil {
			return err
		}
		c.segment, c.paged, c.data = found, lattice.Range{}, c.data[:0]
		c.mapped = nil
		if file, isMapped := found.file.(Mapped); isMapped && canPrefetch {
			c.mapped = file.Mapped()
		}
	}
	if c.segment.Count == 0 {
		c.chunk, c.end = chunk{}, c.segment.Hi
		return nil
	}
	if c.at < c.paged.Lo || c.at >= c.paged.Hi {
		if err := c.loadPage(); err != nil {
			return err
		}
	}
	return c.loadChunk()
}

func (c *Cursor) loadPage() error {
	s := c.segment
	c.page = sort.Search(len(s.pages)-1, func(i int) bool { return s.pages[i+1].first > c.at })
	c.paged, c.entry = lattice.Range{}, -1
	entries := c.entries[:c.chunksInPage()*entryLen]
	if err := s.file.ReadAt(c.ctx, entries, s.at+s.indexAt+int64(c.page*len(c.entries))); err != nil {
		return err
	}
	if checksum(entries) != s.pages[c.page].sum {
		return s.damaged("has an index that fails its checksum")
	}
	c.paged = s.Range
	if c.page > 0 {
		c.paged.Lo = s.pages[c.page].first
	}
	if c.page+1 < len(s.pages) {
		c.paged.Hi = min(s.Hi, s.pages[c.page+1].first)
	}
	return nil
}

func (c *Cursor) chunksInPage() int { return min(pageChunks, c.segment.chunks()-c.page*pageChunks) }

func (c *Cursor) first(entry int) uint64 { return le.Uint64(c.entries[entry*entryLen+firstAt:]) }

func (c *Cursor) chunkEnd(entry int) int64 {
	if entry < 0 {
		return int64(c.segment.pages[c.page].start)
	}
	return int64(le.Uint32(c.entries[entry*entryLen+endAt:]))
}

func (c *Cursor) loadChunk() error {
	s, chunks := c.segment, c.chunksInPage()
	c.entry++
	scanning := c.entry < chunks && c.first(c.entry) == c.at
	if !scanning {
		c.entry = sort.Search(chunks-1, func(i int) bool { return c.first(i+1) > c.at })
	}
	encoded, err := c.bytes(c.chunkEnd(c.entry-1), c.chunkEnd(c.entry), scanning)
	if err != nil {
		return err
	}
	if checksum(encoded) != le.Uint32(c.entries[c.entry*entryLen+chunkSumAt:]) {
		return s.damaged("has a chunk that fails its checksum")
	}
	count := min(chunkRanks, s.Count-uint64(c.page*pageChunks+c.entry)*chunkRanks)
	if !c.chunk.reset(encoded, c.first(c.entry), int(count)) {
		return s.damaged("has a malformed chunk")
	}
	end := c.paged.Hi
	if c.entry+1 < chunks {
		end = min(end, c.first(c.entry+1))
	}
	if end <= c.at {
		return s.damaged("has an index out of order")
	}
	c.end = end
	if c.at > c.chunk.first {
		c.chunk.skipTo(c.at)
	}
	return nil
}

// bytes returns a part of the segment's chunks.
func (c *Cursor) bytes(from, to int64, scanning bool) ([]byte, error) {
	s := c.segment
	rest := int64(s.Bytes) - s.dataAt - from
	if to < from || to-from > min(rest, maxChunkBytes) {
		return nil, s.damaged("has a malformed index")
	}
	if from < c.dataFrom || to > c.dataFrom+int64(len(c.data)) {
		length, next := to-from, s.at+s.dataAt+to
		if scanning && next+length <= int64(len(c.mapped)) {
			prefetch(c.mapped[next:][:length])
		} else if scanning {
			length = min(max(length, scanBytes), rest)
		}
		data := slices.Grow(c.data[:0], int(length))[:length]
		c.data = nil
		if err := s.file.ReadAt(c.ctx, data, s.at+s.dataAt+from); err != nil {
			return nil, err
		}
		c.data, c.dataFrom = data, from
	}
	return c.data[from-c.dataFrom : to-c.dataFrom], nil
}

// Scatter passes the ranks below limit, and sets bit rank-origin of set for each
// one that is P. The cursor must not be below origin.
func (c *Cursor) Scatter(set []uint64, origin, limit uint64) error {
	for c.at < limit {
		if err := c.load(); err != nil {
			return err
		}
		// The quickest routine needs a short span, so pass only this chunk's.
		skip, end := (c.at-origin)/64, min(limit, c.end)
		c.chunk.scatter(c.use, set[skip:], origin+64*skip, end-origin-64*skip)
		c.at = end
	}
	return nil
}

// Read fills the front of out with the next P ranks below limit, and may overwrite
// the rest. It returns 0 only when there are no more.
func (c *Cursor) Read(out []uint64, limit uint64) (int, error) {
	for c.at < limit {
		if err := c.load(); err != nil {
			return 0, err
		}
		n := c.chunk.decode(c.use, out, min(limit, c.end))
		at := c.at
		for _, rank := range out[:n] {
			if rank < at {
				return 0, c.segment.damaged("has ranks out of order")
			}
			at = rank + 1
		}
		if c.at = at; n > 0 {
			return n, nil
		}
		c.at = min(limit, c.end)
	}
	return 0, nil
}

// Next returns the lowest P rank in r, if there is one.
func (c *Cursor) Next(r lattice.Range) (rank uint64, found bool, err error) {
	var out [1]uint64
	c.Seek(r.Lo)
	n, err := c.Read(out[:], r.Hi)
	return out[0], n > 0, err
}

// IsP reports whether a rank is a P-position.
func (c *Cursor) IsP(rank uint64) (bool, error) {
	_, found, err := c.Next(lattice.Range{Lo: rank, Hi: rank + 1})
	return found, err
}

// Each passes the P ranks of r to visit, in rising batches that it must not keep.
func (c *Cursor) Each(r lattice.Range, visit func(ranks []uint64) error) error {
	out := make([]uint64, chunkRanks+decodeSlack)
	c.Seek(r.Lo)
	for {
		n, err := c.Read(out, r.Hi)
		if n == 0 {
			return err
		}
		if err := visit(out[:n]); err != nil {
			return err
		}
	}
}
