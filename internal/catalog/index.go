package catalog

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// The layout of an index entry.
const (
	loAt       = 0
	hiAt       = 8
	digestAt   = 16
	offsetAt   = 24
	countAt    = 32
	bytesAt    = 36
	shardAt    = 40
	producerAt = 44
	entryLen   = 48

	// pageEntries trades the size of the root against that of a look-up's request.
	pageEntries = 256
	pageLen     = pageEntries * entryLen
	pagesAtOnce = 1 << 20 / pageLen
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type indexFile struct {
	Name      string `json:"name"`
	Entries   int64  `json:"entries"`
	RootBytes int64  `json:"root_bytes"`
}

// The root of an index follows its entries.
type root struct {
	Name      string         `json:"name"`
	Shards    []*shard.Shard `json:"shards"`
	Producers []string       `json:"producers"`
	Pages     []page         `json:"pages"`
}

type page struct {
	Lo  uint64 `json:"lo"` // of its first entry
	Sum uint32 `json:"crc32c"`
}

// numberOf returns an item's place in a list, to which it is added when it is new.
func numberOf[T comparable](item T, list *[]T, numbers map[T]uint32) uint32 {
	if _, known := numbers[item]; !known {
		numbers[item] = uint32(len(*list))
		*list = append(*list, item)
	}
	return numbers[item]
}

// encodeIndex lays out entries, which are in order.
func encodeIndex(entries []*shard.Entry) (*indexFile, []byte) {
	top := root{Name: "index-" + record.NewID() + ".idx"}
	shards, producers := map[*shard.Shard]uint32{}, map[string]uint32{}
	content := make([]byte, len(entries)*entryLen)
	for i, e := range entries {
		fields := content[i*entryLen:]
		le.PutUint64(fields[loAt:], e.Lo)
		le.PutUint64(fields[hiAt:], e.Hi)
		le.PutUint64(fields[digestAt:], e.Digest)
		le.PutUint64(fields[offsetAt:], uint64(e.Offset))
		le.PutUint32(fields[countAt:], uint32(e.Count))
		le.PutUint32(fields[bytesAt:], uint32(e.Bytes))
		le.PutUint32(fields[shardAt:], numberOf(e.Shard, &top.Shards, shards))
		le.PutUint32(fields[producerAt:], numberOf(e.Producer, &top.Producers, producers))
	}
	for listed := range slices.Chunk(content, pageLen) {
		top.Pages = append(top.Pages, page{le.Uint64(listed[loAt:]), crc32.Checksum(listed, castagnoli)})
	}
	encoded := record.Encode(top)
	return &indexFile{top.Name, int64(len(entries)), int64(len(encoded))}, append(content, encoded...)
}

// An index is read a page at a time. Nothing in it is trusted before it is checked.
type index struct {
	indexFile
	place   place.Place
	root    root
	end     uint64        // of the box's ranks
	read    []atomic.Bool // by page
	flights singleflight.Group
}

func (c *Catalog) openIndex(ctx context.Context, s summary) (*index, error) {
	if s.Index == nil {
		return &index{}, nil
	}
	box, err := lattice.NewBox(s.Board)
	if err != nil {
		return nil, err
	}
	x := &index{indexFile: *s.Index, place: c.place, end: box.Ranks().Hi}
	encoded := make([]byte, x.RootBytes)
	err = c.place.ReadAt(ctx, x.Name, encoded, x.Entries*entryLen)
	if err == nil {
		err = record.Decode(encoded, &x.root)
	}
	if err == nil && !x.hasPossibleRoot() {
		err = failure.Damaged("its root is impossible")
	}
	if err != nil {
		return nil, shard.Blame(c.place.String(), x.Name, err)
	}
	for i, listed := range x.root.Shards {
		x.root.Shards[i] = c.files.Shard(listed.Name, listed.Bytes, listed.Stamp)
	}
	x.read = make([]atomic.Bool, len(x.root.Pages))
	return x, nil
}

func (x *index) hasPossibleRoot() bool {
	inOrder := slices.IsSortedFunc(x.root.Pages, func(a, b page) int { return cmp.Compare(a.Lo, b.Lo) })
	impossible := func(s *shard.Shard) bool { return s == nil || s.Bytes < 0 || !shard.IsSealedName(s.Name) }
	pages := (x.Entries + pageEntries - 1) / pageEntries
	return x.root.Name == x.Name && int64(len(x.root.Pages)) == pages && inOrder && !slices.ContainsFunc(x.root.Shards, impossible)
}

// pageAt returns the number of the page that would list a rank.
func (x *index) pageAt(rank uint64) int {
	return max(0, sort.Search(len(x.root.Pages), func(i int) bool { return x.root.Pages[i].Lo > rank })-1)
}

// readPages brings in the entries that overlap r, if the index has any that are unread.
func (c *Catalog) readPages(ctx context.Context, r lattice.Range) error {
	c.mu.RLock()
	x := c.unread
	c.mu.RUnlock()
	if x == nil || x.Entries == 0 || r.Lo >= r.Hi {
		return nil
	}
	end := x.pageAt(r.Hi-1) + 1
	for from := x.pageAt(r.Lo); from < end; from++ {
		if x.read[from].Load() {
			continue
		}
		to := min(from+pagesAtOnce, end)
		entries, err := shard.Once(ctx, &x.flights, fmt.Sprint(from, to), func(ctx context.Context) ([]*shard.Entry, error) {
			return x.pages(ctx, from, to)
		})
		if err != nil {
			return shard.Blame(c.place.String(), x.Name, err)
		}
		c.mu.Lock()
		for _, e := range entries {
			// An entry from an earlier index stays until now, since a look-up may be about to use it.
			if !c.add(e) && c.unread == x {
				c.remove(e.Range)
				c.add(e)
			}
		}
		c.mu.Unlock()
		for number := from; number < to; number++ {
			x.read[number].Store(true)
		}
	}
	return nil
}

func (x *index) pages(ctx context.Context, from, to int) (entries []*shard.Entry, err error) {
	start := int64(from) * pageLen
	content := make([]byte, min(int64(to)*pageLen, x.Entries*entryLen)-start)
	if err := x.place.ReadAt(ctx, x.Name, content, start); err != nil {
		return nil, err
	}
	number := from
	for listed := range slices.Chunk(content, pageLen) {
		if crc32.Checksum(listed, castagnoli) != x.root.Pages[number].Sum {
			return nil, failure.Damaged("a page fails its checksum")
		}
		within := lattice.Range{Lo: x.root.Pages[number].Lo, Hi: x.end}
		number++
		if number < len(x.root.Pages) {
			within.Hi = min(x.end, x.root.Pages[number].Lo)
		}
		for fields := range slices.Chunk(listed, entryLen) {
			e := x.entry(fields)
			if e == nil || !e.Possible() || e.Lo < within.Lo || e.Hi > within.Hi {
				return nil, failure.Damaged("an entry is impossible")
			}
			entries = append(entries, e)
			within.Lo = e.Hi
		}
	}
	return entries, nil
}

// entry returns nil if the fields name a shard or a producer that the root lacks.
func (x *index) entry(fields []byte) *shard.Entry {
	shardNumber, producer := int64(le.Uint32(fields[shardAt:])), int64(le.Uint32(fields[producerAt:]))
	if shardNumber >= int64(len(x.root.Shards)) || producer >= int64(len(x.root.Producers)) {
		return nil
	}
	info := segment.Info{
		Range:    lattice.Range{Lo: le.Uint64(fields[loAt:]), Hi: le.Uint64(fields[hiAt:])},
		Count:    uint64(le.Uint32(fields[countAt:])),
		Digest:   le.Uint64(fields[digestAt:]),
		Bytes:    uint64(le.Uint32(fields[bytesAt:])),
		Producer: x.root.Producers[producer],
	}
	located := shard.Located{Info: info, Offset: int64(le.Uint64(fields[offsetAt:]))}
	return &shard.Entry{Located: located, Shard: x.root.Shards[shardNumber]}
}

// readIndex reads all of the index, less what the log has voided since. A damaged one
// is a fault, and leaves the catalogue to the shards.
func (c *Catalog) readIndex(ctx context.Context) (err error) {
	c.unread, err = c.openIndex(ctx, c.summary)
	if err == nil {
		err = c.readPages(ctx, lattice.AllRanks)
	}
	c.unread = nil
	got, want := c.Totals(), c.summary.Totals
	if err == nil && (got.Ranks != want.Ranks || got.SolvedTo != want.SolvedTo || got.Count != want.Count || got.Digest != want.Digest) {
		err = c.fault(SummaryName, "its totals are not those of its index")
	}
	if err != nil {
		c.remove(lattice.AllRanks)
		c.changed = true
		return c.notePassing(err)
	}
	for _, e := range slices.DeleteFunc(slices.Collect(c.Entries(lattice.AllRanks)), c.log.counts) {
		c.remove(e.Range)
	}
	return nil
}
