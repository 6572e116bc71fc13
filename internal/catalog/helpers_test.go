package catalog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/shard"
)

const boxRanks = 3003 // of 6x8

var (
	must       = chomptest.Must
	testSearch = Identity{Label: shard.Label{Search: "test", Board: lattice.Board{Rows: 6, Cols: 8}, BlockSize: 500}}
	wholeBox   = lattice.Range{Hi: boxRanks}
	// truth stands in for the P ranks: a catalogue does not know the rules.
	truth = slices.Sorted(slices.Values(rand.New(rand.NewPCG(1, 2)).Perm(boxRanks)[:100]))
)

func init() {
	place.Register("lagging", func(u *url.URL) (place.Place, error) {
		p, _ := laggingPlaces.Load(u.Host)
		return p.(place.Place), nil
	})
}

func truthIn(r lattice.Range) (ranks []uint64) {
	for _, rank := range truth {
		if r.Lo <= uint64(rank) && uint64(rank) < r.Hi {
			ranks = append(ranks, uint64(rank))
		}
	}
	return ranks
}

func build(t testing.TB, r lattice.Range, producer string, ranks []uint64) *segment.Segment {
	t.Helper()
	var b segment.Builder
	for _, rank := range ranks {
		b.Add(rank, []uint32{0})
	}
	s, err := b.Finish(r, producer)
	must(t, err)
	return s
}

// right returns true segments of a length that cover the ranks from lo to hi.
func right(t testing.TB, lo, hi, length uint64) (segments []*segment.Segment) {
	t.Helper()
	for ; lo < hi; lo += length {
		r := lattice.Range{Lo: lo, Hi: min(lo+length, hi)}
		segments = append(segments, build(t, r, "right", truthIn(r)))
	}
	return segments
}

// wrong returns a segment that lacks its P ranks.
func wrong(t testing.TB, lo, hi uint64) *segment.Segment {
	t.Helper()
	return build(t, lattice.Range{Lo: lo, Hi: hi}, "wrong", nil)
}

// claim takes over from any writer that a test has left running.
func claim(t testing.TB, address string) *Writer {
	t.Helper()
	return claimWith(t, address, Options{})
}

func claimWith(t testing.TB, address string, options Options) *Writer {
	t.Helper()
	options.TakeOver, options.Runs = true, []Run{{Version: "test", Started: time.Now()}}
	w, err := Claim(t.Context(), address, testSearch, options)
	must(t, err)
	t.Cleanup(func() {
		select {
		case <-w.pulse.stop:
		default:
			w.pulse.end(w.ctx)
		}
	})
	return w
}

// newDatabase publishes some segments, in one shard.
func newDatabase(t testing.TB, segments ...*segment.Segment) string {
	t.Helper()
	dir := t.TempDir()
	w := claim(t, dir)
	must(t, w.Put(segments...))
	must(t, w.Close())
	return dir
}

func sealAside(t testing.TB, w *Writer, search string, segments ...*segment.Segment) *shard.Shard {
	t.Helper()
	label := w.Identity().Label
	label.Search = search
	open, err := shard.BeginScratch(label)
	must(t, err)
	chomptest.Value(open.Put(segments))
	sealed, err := open.SealInto(t.Context(), w.files)
	must(t, err)
	return sealed.Shard
}

func inspected(t testing.TB, address string) *Catalog {
	t.Helper()
	s, err := Inspect(t.Context(), address, "")
	must(t, err)
	return s
}

func summaryOf(t testing.TB, dir string) summary {
	t.Helper()
	s, err := readSummary(t.Context(), chomptest.Value(place.Open(dir)))
	must(t, err)
	return s
}

func faultsOf(c *Catalog) (err error) {
	for _, fault := range c.Faults() {
		err = errors.Join(err, fault)
	}
	return err
}

// scan fails the test on a wrong answer, and returns any refusal to answer.
func scan(t testing.TB, finder segment.Finder, r lattice.Range) error {
	t.Helper()
	var got []uint64
	err := segment.NewCursor(t.Context(), finder, isa.Best()).Each(r, func(ranks []uint64) error {
		got = append(got, ranks...)
		return nil
	})
	want := truthIn(r)
	if err != nil {
		want = want[:min(len(got), len(want))]
	}
	if !slices.Equal(got, want) {
		t.Fatalf("ranks %v: got %v, want %v (%v)", r, got, want, err)
	}
	return err
}

// read is scan, by a new reader.
func read(t testing.TB, address string, r lattice.Range) error {
	t.Helper()
	reader, err := Open(t.Context(), address)
	if err != nil {
		return err
	}
	return scan(t, reader, r)
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(filepath.ToSlash(err.Error()), text) {
		t.Fatalf("got %v, want %q with %q", err, kind, text)
	}
}

func wantDamage(t testing.TB, err error, file string) {
	t.Helper()
	wantError(t, err, failure.ErrDamaged, file)
}

// rebuild removes the summary and every index, and has a new writer publish.
func rebuild(t testing.TB, dir string) {
	t.Helper()
	must(t, removeFiles(dir, func(name string) bool { return name == SummaryName || indexName.MatchString(name) }))
	must(t, claim(t, dir).Close())
}

var laggingPlaces sync.Map

// A lagging place is a directory as another host sees it.
type lagging struct {
	place.Place
	host     string
	unlisted string // the names that listings leave out begin so

	mu          sync.Mutex
	reads       map[string]int
	spoilWrites int // so many shards more get a wrong bit
	keepsFiles  bool
}

func lag(t testing.TB, dir, unlisted string) (address string, l *lagging) {
	t.Helper()
	l = &lagging{Place: chomptest.Value(place.Open(dir)), host: record.NewID(), unlisted: unlisted, reads: map[string]int{}}
	laggingPlaces.Store(l.host, l)
	return l.String(), l
}

func (l *lagging) String() string { return "lagging://" + l.host }

func (l *lagging) List(ctx context.Context, folder string) ([]place.File, error) {
	files, err := l.Place.List(ctx, folder)
	return slices.DeleteFunc(files, func(f place.File) bool { return l.unlisted != "" && strings.HasPrefix(f.Name, l.unlisted) }), err
}

func (l *lagging) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reads[name]++
	return l.Place.ReadAt(ctx, name, p, offset)
}

func (l *lagging) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	if l.spoilWrites > 0 && shard.IsSealedName(name) {
		l.spoilWrites--
		spoiled := chomptest.Value(io.ReadAll(io.NewSectionReader(content, 0, size)))
		spoiled[size*int64(l.spoilWrites)/8] ^= 1
		content = bytes.NewReader(spoiled)
	}
	return l.Place.Create(ctx, name, content, size)
}

func (l *lagging) Delete(ctx context.Context, name string) error {
	if l.keepsFiles {
		return fs.ErrPermission
	}
	return l.Place.Delete(ctx, name)
}
