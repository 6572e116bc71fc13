package sealed

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"golang.org/x/sync/singleflight"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/rangecache"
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
)

var (
	le        = binary.LittleEndian
	indexName = regexp.MustCompile(`^` + indexFolder + `/[0-9a-f]{16}\.idx$`)
)

// A Summary is the one file of a store that changes.
type Summary struct {
	shard.Meta
	// Log is the length of the log when this was written, and Renewal makes each
	// summary differ from the last.
	Log     int         `json:"log"`
	Renewal string      `json:"renewal"`
	Runs    []shard.Run `json:"runs"`
	// Index is nil until something has been published.
	Index *indexFile `json:"index"`
	Totals
}

// Totals spare a reader the whole index.
type Totals struct {
	Ranks    uint64            `json:"ranks"`     // that are solved
	SolvedTo uint64            `json:"solved_to"` // the first rank that is not
	Count    uint64            `json:"count"`
	Digest   uint64            `json:"digest"`
	Bytes    uint64            `json:"bytes"` // of the shards in use
	Lost     int               `json:"lost"`  // segments that a repair has yet to compute again
	Produced map[string]uint64 `json:"produced"`
}

// add counts an entry that lies after all the others.
func (t *Totals) add(e Entry) {
	if e.Lo == t.SolvedTo {
		t.SolvedTo = e.Hi
	}
	t.Ranks, t.Count, t.Digest = t.Ranks+e.Len(), t.Count+e.Count, t.Digest+e.Digest
}

type indexFile struct {
	Name      string `json:"name"`
	Entries   int64  `json:"entries"`
	RootBytes int64  `json:"root_bytes"`
}

// The root of an index follows its entries.
type root struct {
	Name      string   `json:"name"`
	Shards    []*Shard `json:"shards"`
	Producers []string `json:"producers"`
	Pages     []page   `json:"pages"`
}

type page struct {
	Lo  uint64 `json:"lo"` // of its first entry
	Sum uint32 `json:"crc32c"`
}

// encodeIndex lays out entries, which come in order, and adds them up.
func encodeIndex(entries iter.Seq[Entry]) (*indexFile, Totals, []byte) {
	top := root{Name: indexFolder + "/" + shard.NewID() + ".idx", Shards: []*Shard{}, Producers: []string{}, Pages: []page{}}
	shardNumbers, producerNumbers := map[string]uint32{}, map[string]uint32{}
	totals := Totals{Produced: map[string]uint64{}}
	var content []byte
	for e := range entries {
		if _, known := shardNumbers[e.Shard.Name]; !known {
			shardNumbers[e.Shard.Name], top.Shards = uint32(len(top.Shards)), append(top.Shards, e.Shard)
			totals.Bytes += uint64(e.Shard.Bytes)
		}
		if _, known := producerNumbers[e.Producer]; !known {
			producerNumbers[e.Producer], top.Producers = uint32(len(top.Producers)), append(top.Producers, e.Producer)
		}
		totals.add(e)
		totals.Produced[e.Producer]++
		for _, field := range [...]uint64{e.Lo, e.Hi, e.Digest, uint64(e.Offset)} {
			content = le.AppendUint64(content, field)
		}
		for _, field := range [...]uint32{uint32(e.Count), uint32(e.Bytes), shardNumbers[e.Shard.Name], producerNumbers[e.Producer]} {
			content = le.AppendUint32(content, field)
		}
	}
	for entries := range slices.Chunk(content, pageEntries*entryLen) {
		top.Pages = append(top.Pages, page{le.Uint64(entries[loAt:]), crc32.Checksum(entries, castagnoli)})
	}
	record := encode(top)
	return &indexFile{top.Name, int64(len(content) / entryLen), int64(len(record))}, totals, append(content, record...)
}

// An index is read a page at a time. Nothing in it is trusted before it is checked.
type index struct {
	place place.Place
	indexFile
	root     root
	end      uint64                    // of the box's ranks
	solvedTo uint64                    // no gap lies below it
	pages    rangecache.Cache[[]Entry] // by number
	flights  singleflight.Group
}

func openIndex(ctx context.Context, p place.Place, summary Summary) (*index, error) {
	box, err := lattice.NewBox(summary.Board)
	x := &index{place: p, indexFile: *summary.Index}
	if err != nil || !indexName.MatchString(x.Name) || x.Entries < 0 || x.Entries > math.MaxInt64/2/entryLen || x.RootBytes < 1 || x.RootBytes > maxRecord {
		return nil, damaged(p, summaryName, "it is impossible")
	}
	x.end, x.solvedTo = box.Ranks().Hi, summary.SolvedTo
	if summary.Ranks > x.end || max(summary.SolvedTo, summary.Count, uint64(x.Entries)) > summary.Ranks || x.Entries == 0 && summary.Ranks > 0 {
		return nil, damaged(p, summaryName, "its totals are impossible")
	}
	x.pages.SetLimit(cacheBytes / 2)
	record := make([]byte, x.RootBytes)
	if err := readAt(ctx, p, x.Name, record, x.Entries*entryLen); err != nil {
		return nil, err
	}
	if err := decode(p, x.Name, record, &x.root); err != nil {
		return nil, err
	}
	sound := x.root.Name == x.Name && int64(len(x.root.Pages)) == (x.Entries+pageEntries-1)/pageEntries &&
		slices.IsSortedFunc(x.root.Pages, func(a, b page) int { return cmp.Compare(a.Lo, b.Lo) }) &&
		!slices.ContainsFunc(x.root.Shards, func(s *Shard) bool { return s == nil || s.Bytes < 0 || !shardName.MatchString(s.Name) })
	if !sound {
		return nil, damaged(p, x.Name, "its root is impossible")
	}
	return x, nil
}

// pageAt returns the number of the page that would list a rank.
func (x *index) pageAt(rank uint64) int {
	return max(0, sort.Search(len(x.root.Pages), func(i int) bool { return x.root.Pages[i].Lo > rank })-1)
}

func (x *index) page(ctx context.Context, number int) ([]Entry, error) {
	if entries := x.pages.At(uint64(number)); entries != nil {
		return entries, nil
	}
	return once(ctx, &x.flights, strconv.Itoa(number), func(ctx context.Context) ([]Entry, error) {
		entries, err := x.readPages(ctx, number, number+1)
		if err == nil {
			x.pages.Add(lattice.Range{Lo: uint64(number), Hi: uint64(number) + 1}, entries, uint64(2*entryLen*len(entries)))
		}
		return entries, err
	})
}

func (x *index) readPages(ctx context.Context, from, to int) (entries []Entry, err error) {
	content := make([]byte, (min(int64(to)*pageEntries, x.Entries)-int64(from)*pageEntries)*entryLen)
	if err := readAt(ctx, x.place, x.Name, content, int64(from)*pageEntries*entryLen); err != nil {
		return nil, err
	}
	number := from
	for listed := range slices.Chunk(content, pageEntries*entryLen) {
		if crc32.Checksum(listed, castagnoli) != x.root.Pages[number].Sum {
			return nil, damaged(x.place, x.Name, "a page fails its checksum")
		}
		within := lattice.Range{Lo: x.root.Pages[number].Lo, Hi: x.end}
		number++
		if number < len(x.root.Pages) {
			within.Hi = min(x.end, x.root.Pages[number].Lo)
		}
		for fields := range slices.Chunk(listed, entryLen) {
			e, possible := x.entry(fields)
			if !possible || e.Lo < within.Lo || e.Hi > within.Hi {
				return nil, damaged(x.place, x.Name, "an entry is impossible")
			}
			entries, within.Lo = append(entries, e), e.Hi
		}
	}
	return entries, nil
}

func (x *index) entry(fields []byte) (e Entry, possible bool) {
	shardNumber, producer := int64(le.Uint32(fields[shardAt:])), int64(le.Uint32(fields[producerAt:]))
	if shardNumber >= int64(len(x.root.Shards)) || producer >= int64(len(x.root.Producers)) {
		return e, false
	}
	e.Lo, e.Hi, e.Digest, e.Offset = le.Uint64(fields[loAt:]), le.Uint64(fields[hiAt:]), le.Uint64(fields[digestAt:]), int64(le.Uint64(fields[offsetAt:]))
	e.Count, e.Bytes = uint64(le.Uint32(fields[countAt:])), uint64(le.Uint32(fields[bytesAt:]))
	e.Shard, e.Producer = x.root.Shards[shardNumber], x.root.Producers[producer]
	return e, e.possible()
}

// overlapping yields, in order, the entries that overlap r. An error comes last.
func (x *index) overlapping(ctx context.Context, r lattice.Range) iter.Seq2[Entry, error] {
	const pagesAtOnce = longestRead / (pageEntries * entryLen)
	return func(yield func(Entry, error) bool) {
		if x.Entries == 0 || r.Lo >= r.Hi {
			return
		}
		first, end := x.pageAt(r.Lo), x.pageAt(r.Hi-1)+1
		next, solvedTo := r.Lo, min(r.Hi, x.solvedTo)
	pages:
		for from := first; from < end; from += pagesAtOnce {
			var entries []Entry
			var err error
			if end == first+1 {
				entries, err = x.page(ctx, first)
			} else {
				entries, err = x.readPages(ctx, from, min(from+pagesAtOnce, end))
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, e := range entries[sort.Search(len(entries), func(i int) bool { return entries[i].Hi > r.Lo }):] {
				if e.Lo >= r.Hi || next < min(e.Lo, solvedTo) {
					break pages
				} else if !yield(e, nil) {
					return
				}
				next = e.Hi
			}
		}
		if next < solvedTo {
			yield(Entry{}, damaged(x.place, x.Name, "it lacks ranks that the summary calls solved"))
		}
	}
}

// readAll visits every entry, and holds them against the summary's totals.
func (x *index) readAll(ctx context.Context, want Totals, visit func(Entry)) error {
	var got Totals
	for e, err := range x.overlapping(ctx, lattice.AllRanks) {
		if err != nil {
			return err
		}
		got.add(e)
		visit(e)
	}
	if got.Ranks != want.Ranks || got.SolvedTo != want.SolvedTo || got.Count != want.Count || got.Digest != want.Digest {
		return damaged(x.place, summaryName, "its totals are not those of its index")
	}
	return nil
}
