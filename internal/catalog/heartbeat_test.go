package catalog

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
)

// beatFromAfar writes the heartbeat of a writer on another machine.
func beatFromAfar(t *testing.T, dir string, age time.Duration) {
	t.Helper()
	beat := heartbeat{process: process{Host: Hostname() + "-other", PID: 7}, Nonce: "theirs", At: time.Now().Add(-age)}
	must(t, place.WriteFile(filepath.Join(dir, heartbeatName), record.Encode(beat)))
}

func claimPolitely(t *testing.T, dir string) error {
	w, err := Claim(t.Context(), dir, testSearch, Options{})
	if err != nil {
		return err
	}
	return w.Close()
}

func TestAWriterOnAnotherMachineIsWatchedForSignsOfLife(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 500, 500)...)
	synctest.Test(t, func(t *testing.T) {
		beatFromAfar(t, dir, 0)
		time.AfterFunc(2*beatEvery, func() { beatFromAfar(t, dir, 0) })
		wantError(t, claimPolitely(t, dir), ErrInUse, "--take-over")

		for age, wait := range map[time.Duration]time.Duration{0: longestSilence, -longDead / 2: longestSilence, 2 * longDead: 0} {
			beatFromAfar(t, dir, age)
			began := time.Now()
			must(t, claimPolitely(t, dir))
			if waited := time.Since(began); waited != wait || exists(dir, heartbeatName) {
				t.Errorf("at the age of %v, it waited %v on the test's clock", age, waited)
			}
		}
	})
}

func TestReadersSayWhatCanBeKnownOfAWriterOnAnotherMachine(t *testing.T) {
	dir := newDatabase(t, right(t, 0, 500, 500)...)
	synctest.Test(t, func(t *testing.T) {
		for age, want := range map[time.Duration]WriterState{0: Writes, 2 * longestSilence: MayWrite, 2 * longDead: NoWriter} {
			beatFromAfar(t, dir, age)
			if got := chomptest.Value(Open(t.Context(), dir)).Writing(); got.State != want {
				t.Errorf("at the age of %v: got %+v", age, got)
			}
			must(t, read(t, dir, lattice.Range{Hi: 500}))
		}
	})
}

func TestACopyOfADatabaseInUseIsFree(t *testing.T) {
	dir, copied := newDatabase(t, right(t, 0, 500, 500)...), filepath.Join(t.TempDir(), "copy")
	w := claimWith(t, dir, Options{Socket: "socket"})
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	wantError(t, claimPolitely(t, dir), ErrInUse, "")
	if original, other := Look(t.Context(), dir), Look(t.Context(), copied); original.Socket != "socket" || other.Socket != "" {
		t.Errorf("the original is %+v, and the copy %+v", original, other)
	}
	must(t, errors.Join(claimPolitely(t, copied), w.Close()))
}

func TestOfWritersThatBeginTogetherOneWins(t *testing.T) {
	for range 10 {
		dir := filepath.Join(t.TempDir(), "db")
		writers, errs := make([]*Writer, 4), make([]error, 4)
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() { writers[i], errs[i] = Claim(t.Context(), dir, testSearch, Options{}) })
		}
		group.Wait()
		refused := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return !errors.Is(err, ErrInUse) })
		winner := slices.Index(errs, nil)
		if len(refused) != len(writers)-1 || winner < 0 {
			t.Fatal(errs)
		}
		must(t, writers[winner].Close())
	}
}
