package catalog

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/record"
)

func TestNoFlipOrTruncationGivesAWrongAnswer(t *testing.T) {
	dir := newDatabase(t, right(t, 0, boxRanks, 1100)...)
	first, _ := inspected(t, dir).At(0)
	for _, name := range []string{SummaryName, summaryOf(t, dir).Index.Name, first.Shard.Name} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
		must(t, err)
		whole, err := os.ReadFile(file.Name())
		must(t, err)
		write := func(p []byte, at int) {
			_, err := file.WriteAt(p, int64(at))
			must(t, err)
		}
		// Most of a small shard is empty pages, which no reader looks at.
		isShard := name == first.Shard.Name
		check := func(at int) {
			err := read(t, dir, wholeBox)
			if err != nil || !isShard && name != SummaryName { // the other files make up for the summary
				wantDamage(t, err, name)
			}
			if at%8 != 0 {
				return
			}
			s := inspected(t, dir)
			chomptest.Value(s.Audit(t.Context(), 1, func(uint64) {}, wholeBox))
			wantDamage(t, errors.Join(faultsOf(s), scan(t, s, wholeBox)), name)
		}
		worthTrying := func(at int) bool {
			return !isShard || at%512 == 0 || slices.Max(whole[max(0, at-4):min(at+4, len(whole))]) > 0
		}
		for at, b := range whole {
			if worthTrying(at) {
				write([]byte{b ^ 1<<(at%7)}, at)
				check(at)
				write([]byte{b}, at)
			}
		}
		for at := range slices.Backward(whole) {
			if worthTrying(at) {
				must(t, file.Truncate(int64(at)))
				check(at)
			}
		}
		write(whole, 0)
		must(t, file.Close())
	}
}

// A forgery is a database's summary and index, to be changed and saved with valid checksums.
type forgery struct {
	summary summary
	root    root
	entries []byte
}

func forge(t testing.TB, dir string) *forgery {
	t.Helper()
	r, err := Open(t.Context(), dir)
	must(t, err)
	f := &forgery{summary: r.summary, root: r.unread.root}
	content, err := os.ReadFile(filepath.Join(dir, f.root.Name))
	must(t, err)
	f.entries = content[:f.summary.Index.Entries*entryLen]
	return f
}

func (f *forgery) set64(entry, field int, value uint64) {
	le.PutUint64(f.entries[entry*entryLen+field:], value)
}

func (f *forgery) set32(entry, field int, value uint32) {
	le.PutUint32(f.entries[entry*entryLen+field:], value)
}

// save writes the index under a name. A root_bytes of 0 is filled in.
func (f *forgery) save(t testing.TB, dir, name string) {
	t.Helper()
	for i, entries := range slices.Collect(slices.Chunk(f.entries, pageEntries*entryLen)) {
		if i < len(f.root.Pages) {
			f.root.Pages[i].Sum = crc32.Checksum(entries, castagnoli)
		}
	}
	encoded := record.Encode(f.root)
	if f.summary.Index != nil && f.summary.Index.RootBytes == 0 {
		f.summary.Index.RootBytes = int64(len(encoded))
	}
	must(t, os.WriteFile(filepath.Join(dir, name), slices.Concat(f.entries, encoded), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, SummaryName), record.Encode(f.summary), 0o644))
}

func TestImpossibleIndexesWithValidChecksumsAreDamage(t *testing.T) {
	dir := newDatabase(t, right(t, 0, boxRanks, 10)...)
	sound := forge(t, dir)
	name := sound.root.Name
	for what, change := range map[string]func(f *forgery){
		"index outside":        func(f *forgery) { f.summary.Index.Name = "../" + name },
		"negative entries":     func(f *forgery) { f.summary.Index.Entries = -1 },
		"endless entries":      func(f *forgery) { f.summary.Index.Entries = math.MaxInt64 },
		"one entry more":       func(f *forgery) { f.summary.Index.Entries++ },
		"negative root":        func(f *forgery) { f.summary.Index.RootBytes = -1 },
		"endless root":         func(f *forgery) { f.summary.Index.RootBytes = 1 << 40 },
		"no rows":              func(f *forgery) { f.summary.Rows = 0 },
		"endless box":          func(f *forgery) { f.summary.Cols = math.MaxInt32 },
		"narrower box":         func(f *forgery) { f.summary.Cols-- },
		"solved past the box":  func(f *forgery) { f.summary.SolvedTo++ },
		"more P than ranks":    func(f *forgery) { f.summary.Count = boxRanks + 1 },
		"another's root":       func(f *forgery) { f.root.Name = "index-0000000000000000.idx" },
		"shard outside":        func(f *forgery) { f.root.Shards[0].Name = "../" + f.root.Shards[0].Name },
		"absolute shard":       func(f *forgery) { f.root.Shards[0].Name = filepath.Join(dir, f.root.Shards[0].Name) },
		"null shard":           func(f *forgery) { f.root.Shards[0] = nil },
		"negative shard":       func(f *forgery) { f.root.Shards[0].Bytes = math.MinInt64 },
		"no producers":         func(f *forgery) { f.root.Producers = nil },
		"a page short":         func(f *forgery) { f.root.Pages = f.root.Pages[:1] },
		"pages out of order":   func(f *forgery) { f.root.Pages[0].Lo = math.MaxUint64 },
		"page begins early":    func(f *forgery) { f.root.Pages[1].Lo -= 10 },
		"page begins late":     func(f *forgery) { f.root.Pages[1].Lo += 10 },
		"empty range":          func(f *forgery) { f.set64(5, hiAt, 50) },
		"overlap":              func(f *forgery) { f.set64(5, hiAt, 61) },
		"gap":                  func(f *forgery) { f.set64(5, loAt, 51) },
		"gap at the start":     func(f *forgery) { f.set64(0, loAt, 1) },
		"gap between pages":    func(f *forgery) { f.set64(pageEntries, loAt, pageEntries*10+1) },
		"gap at the end":       func(f *forgery) { f.entries = f.entries[:300*entryLen]; f.summary.Index.Entries-- },
		"past the box":         func(f *forgery) { f.set64(300, hiAt, boxRanks+1) },
		"negative offset":      func(f *forgery) { f.set64(5, offsetAt, math.MaxUint64) },
		"offset past the file": func(f *forgery) { f.set64(5, offsetAt, math.MaxInt64) },
		"another's offset":     func(f *forgery) { f.set64(5, offsetAt, le.Uint64(f.entries[offsetAt:])) },
		"no bytes":             func(f *forgery) { f.set32(5, bytesAt, 0) },
		"endless bytes":        func(f *forgery) { f.set32(5, bytesAt, math.MaxUint32) },
		"endless count":        func(f *forgery) { f.set32(5, countAt, math.MaxUint32) },
		"another digest":       func(f *forgery) { f.set64(5, digestAt, 1) },
		"unknown shard":        func(f *forgery) { f.set32(5, shardAt, 1) },
		"unknown producer":     func(f *forgery) { f.set32(300, producerAt, math.MaxUint32) },
	} {
		t.Run(what, func(t *testing.T) {
			sound.save(t, dir, name)
			f := forge(t, dir)
			f.summary.Index.RootBytes = 0
			change(f)
			f.save(t, dir, name)
			wantDamage(t, read(t, dir, wholeBox), filepath.ToSlash(dir))
			s, err := Inspect(t.Context(), dir, "")
			if err == nil {
				err = errors.Join(faultsOf(s), scan(t, s, wholeBox))
			}
			wantDamage(t, err, filepath.ToSlash(dir))
		})
	}
}

func TestTotalsThatAreNotTheIndexsAreFoundAndMended(t *testing.T) {
	dir := newDatabase(t, right(t, 0, boxRanks, 500)...)
	want := summaryOf(t, dir)
	for _, change := range []func(*Totals){
		func(t *Totals) { t.Count++ }, func(t *Totals) { t.Digest++ }, func(t *Totals) { t.SolvedTo-- },
	} {
		f := forge(t, dir)
		change(&f.summary.Totals)
		f.save(t, dir, f.root.Name)
		wantDamage(t, faultsOf(inspected(t, dir)), SummaryName)
		must(t, claim(t, dir).Close())
		if got := summaryOf(t, dir); got.Count != want.Count || got.Digest != want.Digest || got.SolvedTo != want.SolvedTo {
			t.Errorf("got %+v", got)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := newDatabase(t, right(t, 0, boxRanks, 500)...)
	f := forge(t, dir)
	f.summary.Format = record.Format + 1
	f.save(t, dir, f.root.Name)
	wantError(t, read(t, dir, wholeBox), failure.ErrInput, "newer chomp")
}

// FuzzIndex gives a reader any summary and index that pass their checksums.
func FuzzIndex(f *testing.F) {
	dir := newDatabase(f, right(f, 0, boxRanks, 1100)...)
	sound := forge(f, dir)
	summary, summaryErr := json.Marshal(sound.summary)
	top, rootErr := json.Marshal(sound.root)
	must(f, errors.Join(summaryErr, rootErr))
	f.Add(summary, top, sound.entries)
	f.Fuzz(func(t *testing.T, summary, top, entries []byte) {
		forged := forgery{entries: entries}
		if json.Unmarshal(summary, &forged.summary) != nil || json.Unmarshal(top, &forged.root) != nil {
			return
		}
		if forged.summary.Index != nil {
			forged.summary.Index.RootBytes = 0
		}
		forged.save(t, dir, sound.root.Name)
		for _, part := range []lattice.Range{wholeBox, {Lo: 1500, Hi: 2500}} {
			err := read(t, dir, part)
			if err != nil && !errors.Is(err, failure.ErrDamaged) && !errors.Is(err, failure.ErrNotSolved) && !errors.Is(err, failure.ErrInput) {
				t.Fatal(err)
			}
		}
	})
}
