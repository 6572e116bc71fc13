package shard

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
)

var must = chomptest.Must

// numbered returns the i-th of a row of segments. A few overflow a page.
func numbered(t *testing.T, i int) *segment.Segment {
	t.Helper()
	const span = 1 << 16
	var b segment.Builder
	step := uint32(4000 + i)
	if i%16 == 3 {
		step = 13
	}
	for offset := uint32(1); offset < span; offset += step {
		b.Add(uint64(i)*span, []uint32{offset})
	}
	return chomptest.Value(b.Finish(lattice.Range{Lo: uint64(i) * span, Hi: uint64(i+1) * span}, "test"))
}

// filled returns an open shard that was written in several commits.
func filled(t *testing.T, count int) (open *Open, segments []*segment.Segment) {
	t.Helper()
	open, err := In(chomptest.Value(place.Open(t.TempDir()))).Begin(Label{Search: "test", Board: lattice.Board{Rows: 20, Cols: 20}})
	must(t, err)
	t.Cleanup(func() { _ = open.Close() })
	for i := range count {
		segments = append(segments, numbered(t, i))
	}
	for batch := range slices.Chunk(segments, (count+2)/3) {
		chomptest.Value(open.Put(batch))
	}
	return open, segments
}

// countRight counts the entries that read back right. Any other must be damage.
func countRight(t *testing.T, listing Listing, segments []*segment.Segment) (right int) {
	t.Helper()
	for _, e := range listing.Entries {
		got, err := e.Load(t.Context())
		if errors.Is(err, failure.ErrDamaged) {
			continue
		}
		isIt := func(want *segment.Segment) bool { return bytes.Equal(got.Encoded(), want.Encoded()) }
		if err != nil || !slices.ContainsFunc(segments, isIt) {
			t.Fatalf("segment %v reads wrong (%v)", e.Range, err)
		}
		right++
	}
	return right
}

func TestASealedShardIsStillABoltFileAndSealsTheSameAgain(t *testing.T) {
	open, segments := filled(t, 40)
	sealed := chomptest.Value(open.Seal(t.Context())).Shard
	once := chomptest.Value(os.ReadFile(sealed.String()))
	chomptest.Value(open.files.Seal(t.Context(), sealed.Name))
	if !bytes.Equal(once, chomptest.Value(os.ReadFile(sealed.String()))) {
		t.Error("a second seal changed it")
	}
	if right := countRight(t, chomptest.Value(sealed.List(t.Context())), segments); right != len(segments) {
		t.Errorf("%d segments are right", right)
	}

	db := chomptest.Value(bolt.Open(sealed.String(), 0, &bolt.Options{ReadOnly: true}))
	must(t, db.View(func(tx *bolt.Tx) error {
		for _, s := range segments {
			if !bytes.Equal(tx.Bucket([]byte(segmentsBucket)).Bucket(rankKey(s.Lo)).Get([]byte(dataKey)), s.Encoded()) {
				t.Errorf("bbolt misreads segment %v", s.Range)
			}
		}
		return nil
	}))
	must(t, db.Close())
}

func TestEveryPageDamagedInTurn(t *testing.T) {
	open, segments := filled(t, 40) // enough for branch pages
	must(t, open.Close())
	path, sound := open.String(), chomptest.Value(os.ReadFile(open.String()))
	random, size := rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	flip := func(within int) func([]byte, int) []byte {
		return func(content []byte, at int) []byte {
			content[at+random.IntN(within)] ^= 1 << random.IntN(8)
			return content
		}
	}
	harms := []func(content []byte, at int) []byte{
		func(content []byte, at int) []byte { clear(content[at : at+size]); return content },
		func(content []byte, at int) []byte { return content[:at+random.IntN(size)] },
		flip(pageHeaderLen), flip(64), flip(size / 2),
	}
	for at := 0; at+size <= len(sound); at += size {
		for kind, harm := range harms {
			t.Run(fmt.Sprintf("page %d harm %d", at/size, kind), func(t *testing.T) {
				must(t, os.WriteFile(path, harm(slices.Clone(sound), at), 0o644))
				listing, err := open.files.Walk(open.Name)
				if errors.Is(err, failure.ErrDamaged) {
					return
				}
				must(t, err)
				if len(listing.Entries) < len(segments) && listing.Flaw == nil && !listing.Torn {
					t.Fatalf("%d segments vanished without a flaw", len(segments)-len(listing.Entries))
				}
				right := countRight(t, listing, segments)
				sealed := chomptest.Value(open.files.Seal(t.Context(), open.Name))
				if len(sealed.Entries) != right || countRight(t, sealed, segments) != right {
					t.Fatalf("%d segments were right, and %d were sealed", right, len(sealed.Entries))
				}
			})
		}
	}
}

// Left to itself, bbolt overflows the stack on the first, and overwrites results
// after the second.
func TestPagesThatLoopOrAreWronglyFree(t *testing.T) {
	for _, kind := range []uint16{branchPage, freelistPage} {
		open, segments := filled(t, 40)
		must(t, open.Close())
		content, size := chomptest.Value(os.ReadFile(open.String())), os.Getpagesize()
		newest := chomptest.Value(readCommit(bytes.NewReader(content), size))
		for id := range newest.pages {
			if page := content[int(id)*size:]; native.Uint64(page) != id || native.Uint16(page[8:]) != kind {
				continue
			} else if kind == branchPage {
				native.PutUint64(page[pageHeaderLen+8:], id)
			} else {
				native.PutUint64(page[pageHeaderLen:], newest.root)
			}
		}
		must(t, os.WriteFile(open.String(), content, 0o644))
		listing, err := open.files.Walk(open.Name)
		if err != nil || !errors.Is(listing.Flaw, failure.ErrDamaged) || countRight(t, listing, segments) == 0 {
			t.Errorf("page kind %d: got %v, %+v and %d segments", kind, err, listing.Walked, len(listing.Entries))
		}
	}
}

func TestAFileThatIsLostUnderItsWriterIsDamage(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted here")
	}
	for harm, do := range map[string]func(path string) error{
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"cut short": func(path string) error { return os.Truncate(path, int64(2*os.Getpagesize())) },
		"deleted":   os.Remove,
		"replaced": func(path string) error {
			same, err := os.ReadFile(path)
			return errors.Join(err, os.Remove(path), os.WriteFile(path, same, 0o644))
		},
	} {
		open, _ := filled(t, 4)
		must(t, do(open.String()))
		_, putErr := open.Put([]*segment.Segment{numbered(t, 5)})
		_, sealErr := open.Seal(t.Context())
		for _, err := range []error{putErr, sealErr} {
			if !errors.Is(err, failure.ErrDamaged) || !strings.Contains(err.Error(), open.Name) {
				t.Errorf("%s: got %v", harm, err)
			}
		}
	}
}

func TestAReadFromAnEmptiedShardIsDamage(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be emptied here")
	}
	open, _ := filled(t, 4)
	sealed := chomptest.Value(open.Seal(t.Context()))
	large := chomptest.Value(sealed.Entries[3].Find(t.Context(), 0))
	must(t, os.Truncate(sealed.Shard.String(), 0))
	if err := large.Verify(t.Context()); !errors.Is(err, failure.ErrDamaged) || !strings.Contains(err.Error(), sealed.Shard.Name) {
		t.Error(err)
	}
}

// A failing file fails one read, once so many are made.
type failing struct {
	io.ReaderAt
	left int
}

func (f *failing) ReadAt(p []byte, offset int64) (int, error) {
	f.left--
	if f.left == 0 {
		return 0, syscall.ESTALE
	}
	return f.ReaderAt.ReadAt(p, offset)
}

func TestAFailedReadIsNoDamage(t *testing.T) {
	open, _ := filled(t, 4)
	sound := bytes.NewReader(chomptest.Value(os.ReadFile(open.String())))
	for fail := 1; ; fail++ {
		source := &failing{sound, fail}
		newest, err := findCommit(source)
		if err == nil {
			err = walkPages(source, newest, nil, func(Item) error { return nil }).err
		}
		if source.left > 0 {
			must(t, err)
			break
		} else if !errors.Is(err, syscall.ESTALE) || errors.Is(err, failure.ErrDamaged) {
			t.Fatalf("read %d failed, and gave %v", fail, err)
		}
	}
}

func TestAShardInADirectoryThatIsAwayIsNoDamage(t *testing.T) {
	open, _ := filled(t, 4)
	sealed := chomptest.Value(chomptest.Value(open.Seal(t.Context())).Shard.List(t.Context()))
	dir := open.files.place.String()
	if err := os.Rename(dir, dir+"-away"); err != nil {
		t.Skip("a directory with an open file cannot be moved here")
	}
	if _, err := sealed.Entries[0].Find(t.Context(), 0); !errors.Is(err, place.ErrVanished) || errors.Is(err, failure.ErrDamaged) {
		t.Error(err)
	}
}
