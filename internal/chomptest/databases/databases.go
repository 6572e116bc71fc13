// Package databases makes and edits databases for tests, wrong ones included.
package databases

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// NoFault is the index of no block.
const NoFault = -1

// Blocks computes a board. The block at index faulty loses its P-positions, and the later
// ones go on from there, under valid checksums.
func Blocks(t testing.TB, board lattice.Board, blockSize uint64, faulty int) (done segment.List) {
	t.Helper()
	box := chomptest.Value(lattice.NewBox(board))
	plan, pool := lattice.NewPlan(box, blockSize), compute.NewPool(box, blockSize, 1)
	for block := range plan.BlocksIn(box.Ranks()) {
		s, err := pool.Compute(t.Context(), compute.Job{Ranks: plan.BlockRanks(block), Sources: done, Producer: "a"})
		chomptest.Must(t, err)
		if len(done) == faulty {
			s = chomptest.Value(new(segment.Builder).Finish(s.Range, "faulty"))
		}
		done = append(done, s)
	}
	return done
}

// NewSearch returns the identity of one.
func NewSearch(board lattice.Board, blockSize uint64) catalog.Identity {
	return catalog.Identity{Label: shard.Label{Search: record.NewID(), Board: board, BlockSize: blockSize}}
}

// Write makes a database with a shard for each list, and returns its path.
func Write(t testing.TB, search catalog.Identity, shards ...segment.List) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	w, err := catalog.Claim(t.Context(), path, search, catalog.Options{})
	chomptest.Must(t, err)
	for _, segments := range shards {
		chomptest.Must(t, errors.Join(w.Put(segments...), w.Publish()))
	}
	chomptest.Must(t, w.Close())
	return path
}

// WriteWorker makes a worker's directory with some segments.
func WriteWorker(t testing.TB, path string, search catalog.Identity, segments ...*segment.Segment) {
	t.Helper()
	folder, err := catalog.OpenFolder(t.Context(), path, record.NewID(), nil)
	chomptest.Must(t, err)
	_, err = folder.Join(search, "")
	chomptest.Must(t, errors.Join(err, folder.Put(segments...), folder.Close()))
}

// Inspect opens a database.
func Inspect(t testing.TB, path string) *catalog.Catalog {
	t.Helper()
	db, err := catalog.Inspect(t.Context(), path, "")
	chomptest.Must(t, err)
	return db
}

// Entries returns all of a database's.
func Entries(t testing.TB, path string) []*shard.Entry {
	t.Helper()
	return slices.Collect(Inspect(t, path).Entries(lattice.AllRanks))
}

// Edit claims a database, damaged or not, for as long as a change takes.
func Edit(t testing.TB, path string, change func(*catalog.Writer)) {
	t.Helper()
	w, err := catalog.Claim(t.Context(), path, Inspect(t, path).Identity(), catalog.Options{Repair: true})
	chomptest.Must(t, err)
	change(w)
	chomptest.Must(t, w.Close())
}

// Dispute records one.
func Dispute(t testing.TB, path, why string) {
	t.Helper()
	Edit(t, path, func(w *catalog.Writer) { w.Doubt(why) })
}

// Flip spoils one bit of a file. A negative offset counts from its end.
func Flip(t testing.TB, path string, offset int64) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	chomptest.Must(t, err)
	if offset < 0 {
		offset += chomptest.Value(file.Stat()).Size()
	}
	var one [1]byte
	chomptest.Value(file.ReadAt(one[:], offset))
	one[0] ^= 1
	chomptest.Value(file.WriteAt(one[:], offset))
	chomptest.Must(t, file.Close())
}
