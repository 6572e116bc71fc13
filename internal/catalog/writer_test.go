package catalog

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/shard"
)

func TestRoundTripOverSeveralIndexPages(t *testing.T) {
	segments := right(t, 0, boxRanks, 4)
	dir := newDatabase(t, segments...)
	r, err := Open(t.Context(), dir)
	must(t, err)
	must(t, scan(t, r, wholeBox))
	got := r.summary
	if got.Index.Entries <= 2*pageEntries || got.SolvedTo != boxRanks || got.Count != uint64(len(truth)) || uint64(got.Digest) != segment.Digest(truthIn(wholeBox)) || len(got.Runs) != 1 {
		t.Errorf("got %+v", got)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		lo := random.Uint64N(boxRanks)
		part := lattice.Range{Lo: lo, Hi: lo + 1 + random.Uint64N(boxRanks-lo)}
		rest := segments[part.Lo/4 : (part.Hi+3)/4]
		for info, err := range r.Segments(t.Context(), part) {
			if err != nil || len(rest) == 0 || info != rest[0].Info {
				t.Fatalf("in %v: got %+v, %v", part, info, err)
			}
			rest = rest[1:]
		}
		if len(rest) > 0 {
			t.Fatalf("in %v: %d segments are left out", part, len(rest))
		}
	}
	if s := inspected(t, dir); len(s.Faults())+len(s.Unused())+len(s.Gaps(wholeBox)) > 0 {
		t.Errorf("got faults %v, unused %v, gaps %v", s.Faults(), s.Unused(), s.Gaps(wholeBox))
	}
}

func TestReadersSeeOnlyWhatIsPublished(t *testing.T) {
	dir := t.TempDir()
	wantError(t, read(t, dir, wholeBox), ErrNoDatabase, "")
	w := claim(t, dir)
	must(t, w.Put(slices.Concat(right(t, 0, 1000, 500), right(t, 2000, 2500, 500))...))
	wantError(t, read(t, dir, wholeBox), failure.ErrNotSolved, "not reached")
	must(t, w.Publish())
	must(t, read(t, dir, lattice.Range{Hi: 1000}))
	must(t, read(t, dir, lattice.Range{Lo: 2000, Hi: 2500}))
	wantError(t, read(t, dir, wholeBox), failure.ErrNotSolved, "not reached")
}

func TestAReaderOutlivesTheIndexThatItBeganWith(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	w := claim(t, dir)
	r, err := Open(t.Context(), dir)
	must(t, err)
	must(t, errors.Join(w.Put(right(t, 1000, boxRanks, 500)...), w.Close()))
	if exists(dir, r.summary.Index.Name) {
		t.Error("the old index is still there")
	}
	must(t, scan(t, r, wholeBox))
}

func TestAReaderNeverMixesAnswersFromBeforeAndAfterARepair(t *testing.T) {
	bad := wrong(t, 0, boxRanks)
	dir := newDatabase(t, bad)
	r, err := Open(t.Context(), dir)
	must(t, err)
	w := claim(t, dir)
	must(t, errors.Join(w.Withdraw(bad.Info), w.Put(right(t, 0, boxRanks, 500)...), w.Close()))
	wantError(t, scan(t, r, wholeBox), ErrReplaced, "")
}

func TestWidestCoverIsAsWideAsAnyChoice(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// covered returns -1 for entries that overlap.
	covered := func(entries []*shard.Entry) int {
		var set lattice.RangeSet
		for _, e := range entries {
			if set.Count(e.Range) > 0 {
				return -1
			}
			set.Add(e.Range)
		}
		return int(set.Len())
	}
	for range 200 {
		entries := make([]*shard.Entry, random.IntN(9))
		for i := range entries {
			entries[i] = new(shard.Entry)
			entries[i].Lo = random.Uint64N(20)
			entries[i].Hi = entries[i].Lo + 1 + random.Uint64N(8)
		}
		best := 0
		for choice := range 1 << len(entries) {
			var chosen []*shard.Entry
			for i, e := range entries {
				if choice>>i&1 != 0 {
					chosen = append(chosen, e)
				}
			}
			best = max(best, covered(chosen))
		}
		if got := covered(widestCover(entries)); got != best {
			t.Fatalf("covered %d ranks, not %d, with %v", got, best, entries)
		}
	}
}

func TestRetriesUnderOtherBlockSizesLeaveNoHole(t *testing.T) {
	dir := t.TempDir()
	w := claim(t, dir)
	sealAside(t, w, "test", right(t, 100, 2900, 700)...)
	sealAside(t, w, "test", right(t, 0, 1500, 300)...)
	sealAside(t, w, "test", right(t, 1500, boxRanks, 400)...)
	must(t, claim(t, dir).Close())
	must(t, read(t, dir, wholeBox))
	if s := inspected(t, dir); s.Dispute() != "" || len(s.Unused()) != 1 {
		t.Errorf("got dispute %q, and unused %v", s.Dispute(), s.Unused())
	}
}

func TestOverlapsThatDisagreeAreADisputeUntilItIsSettled(t *testing.T) {
	for name, loser := range map[string]*segment.Segment{"same range": wrong(t, 500, 1000), "other range": wrong(t, 700, 1800)} {
		t.Run(name, func(t *testing.T) {
			dir := newDatabase(t, right(t, 0, boxRanks, 500)...)
			name := sealAside(t, claim(t, dir), "test", loser).Name
			must(t, claim(t, dir).Close())
			if got := summaryOf(t, dir).Dispute; !strings.Contains(got, `"right" and "wrong" disagree`) {
				t.Fatalf("got dispute %q", got)
			}

			withoutLoser := t.TempDir()
			must(t, os.CopyFS(withoutLoser, os.DirFS(dir)))
			must(t, os.Remove(filepath.Join(withoutLoser, name)))
			rebuild(t, withoutLoser)
			if summaryOf(t, withoutLoser).Dispute == "" {
				t.Error("a rebuild forgot the dispute")
			}

			w := claim(t, dir)
			must(t, errors.Join(w.Settle(t.Context()), w.Close()))
			must(t, claim(t, dir).Close())
			rebuild(t, dir)
			must(t, read(t, dir, wholeBox))
			if got := summaryOf(t, dir); got.Dispute != "" || got.Lost != 0 {
				t.Errorf("after it was settled: %+v", got)
			}
		})
	}
}

func TestWithdrawalsSurviveARebuild(t *testing.T) {
	bad := wrong(t, 1000, 1500)
	dir := newDatabase(t, slices.Concat(right(t, 0, 1000, 500), []*segment.Segment{bad}, right(t, 1500, boxRanks, 500))...)
	w := claim(t, dir)
	sealAside(t, w, "test", wrong(t, 1100, 1400))
	must(t, w.Withdraw(bad.Info))
	must(t, w.Close())
	rebuild(t, dir)
	wantDamage(t, read(t, dir, bad.Range), "repair")
	if lost := inspected(t, dir).Lost(); len(lost) != 1 || lost[0].Info != bad.Info {
		t.Fatalf("lost: %v", lost)
	}

	w = claim(t, dir)
	must(t, w.Put(right(t, 1000, 1500, 500)...))
	must(t, w.Close())
	rebuild(t, dir)
	must(t, read(t, dir, wholeBox))
	if got := summaryOf(t, dir); got.Dispute != "" || got.Lost != 0 || len(got.Runs) != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestALaterClaimFencesTheEarlier(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	first := claim(t, dir)
	must(t, first.Put(right(t, 1000, 1500, 500)...))
	must(t, first.flush())
	second := claim(t, dir)
	before := summaryOf(t, dir).Renewal
	for _, err := range []error{first.Check(), first.Publish(), first.Withdraw(wrong(t, 0, 500).Info), first.Leave()} {
		wantError(t, err, ErrSuperseded, "")
	}
	if summaryOf(t, dir).Renewal != before {
		t.Error("the first has replaced the summary")
	}
	must(t, second.Close())
	must(t, read(t, dir, lattice.Range{Hi: 1500}))
}

func TestTwoSearchesNeverMix(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	otherSearch, otherRows := testSearch, testSearch
	otherSearch.Search, otherRows.Rows = "other", 5
	for _, meta := range []Identity{otherSearch, otherRows} {
		_, err := Claim(t.Context(), dir, meta, Options{})
		wantError(t, err, failure.ErrInput, "never mix")
	}
	_, err := Claim(t.Context(), filepath.Dir(dir), testSearch, Options{})
	wantError(t, err, failure.ErrInput, "holds other files")

	w := claim(t, dir)
	stray := sealAside(t, w, "other", wrong(t, 1000, 1500))
	_, err = w.Contents(t.Context(), stray.Name, stray.Bytes)
	wantError(t, err, failure.ErrInput, "another search")
	rebuild(t, dir)
	if got := summaryOf(t, dir).Ranks; got != 1000 {
		t.Errorf("%d ranks are published", got)
	}
}

func TestHalfWrittenFilesAreOnlyUnused(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	name := sealAside(t, claim(t, dir), "test", right(t, 1000, 1500, 500)...).Name
	path := filepath.Join(dir, name)
	whole, err := os.ReadFile(path)
	must(t, err)
	for _, temporary := range []string{name, SummaryName, "log-00000004"} {
		must(t, os.WriteFile(filepath.Join(dir, temporary+".tmp-LEFT"), whole, 0o644))
	}
	for _, length := range []int{0, 100, len(whole) / 2} {
		must(t, os.WriteFile(path, whole[:length], 0o644))
		must(t, claim(t, dir).Close())
		s := inspected(t, dir)
		if summaryOf(t, dir).Ranks != 1000 || len(s.Faults()) > 0 || len(s.Unused()) != 1 || s.Unused()[0].Name != name {
			t.Fatalf("with %d bytes: faults %v, unused %v", length, s.Faults(), s.Unused())
		}
	}
	must(t, os.WriteFile(path, whole[:len(whole)-1], 0o644)) // its pages are whole, so it is sealed again
	must(t, claim(t, dir).Close())
	must(t, read(t, dir, lattice.Range{Hi: 1500}))
}

func TestAStaleListingLosesNothing(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1500, 500)...)
	first := claim(t, dir)
	must(t, first.Withdraw(right(t, 1000, 1500, 500)[0].Info))
	sealAside(t, first, "test", right(t, 1500, boxRanks, 500)...)

	staleLog, _ := lag(t, dir, "log-")
	if lost := inspected(t, staleLog).Lost(); len(lost) != 1 {
		t.Errorf("a stale listing hid the withdrawal: %v", lost)
	}
	staleShards, _ := lag(t, dir, "shard-")
	w := claim(t, staleShards)
	must(t, w.Put(right(t, 1000, 2000, 500)...))
	must(t, w.Close())
	must(t, read(t, dir, lattice.Range{Hi: 2000}))
	must(t, claim(t, dir).Close())
	must(t, read(t, dir, wholeBox))
}

func TestAShardThatIsSpoiledAsItIsWrittenIsNeverPublished(t *testing.T) {
	dir := t.TempDir()
	address, disk := lag(t, dir, "")
	for disk.spoilWrites = 8; disk.spoilWrites > 0; {
		w := claim(t, address)
		wantDamage(t, errors.Join(w.Put(right(t, 0, boxRanks, 500)...), w.Close()), "shard-")
		if s := inspected(t, dir); s.Count(wholeBox) > 0 || len(s.Unused()) > 0 {
			t.Fatalf("%d ranks are in use, and %v are left", s.Count(wholeBox), s.Unused())
		}
	}
}

func TestAPlaceThatRefusesToDeleteOnlyKeepsUnusedFiles(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	address, bucket := lag(t, dir, "")
	bucket.keepsFiles = true
	w := claim(t, address)
	must(t, errors.Join(w.Put(right(t, 1000, boxRanks, 500)...), w.Close()))
	must(t, read(t, dir, wholeBox))
	if s := inspected(t, dir); s.Writing().State != NoWriter || len(s.Unused()) != 1 {
		t.Errorf("the writer is %+v, and %v are unused", s.Writing(), s.Unused())
	}
}

func TestFilesThatAreNotOursAreIgnored(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	strays := []string{"Thumbs.db", "summary~", "log-00000002.bak", "shard-notes.db", "index.html"}
	for _, name := range strays {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
	}
	w := claim(t, dir)
	must(t, errors.Join(w.Put(right(t, 1000, boxRanks, 500)...), w.Close()))
	if s := inspected(t, dir); len(s.Faults())+len(s.Unused()) > 0 {
		t.Errorf("got faults %v, and unused %v", s.Faults(), s.Unused())
	}
	must(t, Erase(dir))
	if left := chomptest.Value(os.ReadDir(dir)); len(left) != len(strays) {
		t.Errorf("erasing the database left %v", left)
	}
}

func TestALostLogEntryCountsAsADispute(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 500, 500)...)
	must(t, claim(t, dir).Close())
	must(t, os.Remove(filepath.Join(dir, "log-00000002")))
	_, err := Claim(t.Context(), dir, testSearch, Options{})
	wantDamage(t, err, "log-00000002")
	must(t, claimWith(t, dir, Options{Repair: true}).Close())
	if s := inspected(t, dir); !strings.Contains(s.Dispute(), "log-00000002") || len(s.Faults()) > 0 {
		t.Errorf("got dispute %q, and faults %v", s.Dispute(), s.Faults())
	}
}

func TestLookUpsAreRequestedOnceAndScansInFewRequests(t *testing.T) {
	meta := testSearch
	meta.Board = lattice.Board{Rows: 12, Cols: 12}
	dir, all := t.TempDir(), lattice.Range{Hi: 1 << 21}
	var ranks []uint64
	for rank := uint64(0); rank < all.Hi; rank += 7 {
		ranks = append(ranks, rank)
	}
	w, err := Claim(t.Context(), dir, meta, Options{})
	must(t, err)
	must(t, errors.Join(w.Put(build(t, all, "right", ranks)), w.Close()))
	e, _ := w.At(0)
	address, seen := lag(t, dir, "")
	r, err := Open(t.Context(), address)
	must(t, err)

	const lookUps = 40
	for range 2 {
		for i := range uint64(lookUps) {
			rank := 1 + i*i*1000
			isP, err := segment.NewCursor(t.Context(), r, isa.Best()).IsP(rank)
			if err != nil || isP != (rank%7 == 0) {
				t.Fatalf("rank %d: got %v, %v", rank, isP, err)
			}
		}
	}
	if got := seen.reads[e.Shard.Name]; got > 1+lookUps {
		t.Errorf("%d requests for %d look-ups", got, lookUps)
	}

	clear(seen.reads)
	s, err := r.Find(t.Context(), 0)
	must(t, err)
	must(t, s.Verify(t.Context()))
	if got := seen.reads[e.Shard.Name]; got > 12 {
		t.Errorf("%d requests to scan %d bytes", got, e.Bytes)
	}
}

func TestAWriterLeavesAloneAnotherSearchThatTakesItsPlace(t *testing.T) {
	dir, otherDir, other := t.TempDir(), t.TempDir(), testSearch
	other.Search = "other"
	must(t, chomptest.Value(Claim(t.Context(), otherDir, other, Options{})).Close())
	w := claim(t, dir)
	must(t, errors.Join(os.Rename(dir, dir+"-aside"), os.Rename(otherDir, dir)))
	wantError(t, errors.Join(w.Put(right(t, 0, 500, 500)...), w.Publish()), failure.ErrTryAgain, "another search")
	if got := summaryOf(t, dir).Search; got != "other" {
		t.Errorf("the summary is now of search %q", got)
	}
}

func TestAReaderKeepsTheTotalsOfItsOwnBoardThroughAWidening(t *testing.T) {
	for _, solvedTo := range []uint64{boxRanks, 1000} {
		dir, wider := newDatabase(t, right(t, 0, solvedTo, 500)...), testSearch
		wider.Cols++
		w := chomptest.Value(Claim(t.Context(), dir, wider, Options{}))
		r := chomptest.Value(Open(t.Context(), dir))
		before := r.Totals()
		beyond := build(t, lattice.Range{Lo: boxRanks, Hi: boxRanks + 10}, "right", []uint64{boxRanks})
		must(t, errors.Join(w.Put(right(t, solvedTo, boxRanks, 500)...), w.Put(beyond), w.Close()))
		if err := scan(t, r, wholeBox); solvedTo == boxRanks {
			must(t, err)
		} else {
			wantError(t, err, ErrReplaced, "")
		}
		if got := r.Totals(); got.Count != before.Count || got.Digest != before.Digest {
			t.Errorf("the totals were %+v, and are now %+v", before, got)
		}
	}
}

func TestLookUpsThatMissAnIndexTogetherFindNoDamage(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 1000, 500)...)
	w := claim(t, dir)
	r := chomptest.Value(Open(t.Context(), dir))
	must(t, errors.Join(w.Put(right(t, 1000, boxRanks, 500)...), w.Close()))
	missed := r.readPages(t.Context(), wholeBox)
	wantDamage(t, missed, "missing")
	must(t, r.renewing(t.Context(), func() (err error) {
		if missed != nil {
			must(t, scan(t, r, wholeBox)) // another look-up is the first to find the new index
		} else if _, held := r.At(0); !held {
			t.Error("the entries that the other has just read are gone")
		}
		err, missed = missed, nil
		return err
	}))
}
