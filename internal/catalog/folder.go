package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// A Folder is the shards that one worker computes: those that it has sealed, and one that
// is open. It has no log and no index. It is safe for concurrent use.
type Folder struct {
	owner                  // with no pulse if the directory is the coordinator's
	sealed []shard.Listing // the oldest first
}

// A workerRecord is all that a worker's directory has beside its shards.
type workerRecord struct {
	Identity
	ID      string `json:"id"`
	Dispute string `json:"dispute,omitempty"`
}

// IsWorkers reports whether the directory is a worker's.
func (c *Catalog) IsWorkers() bool {
	_, has := c.listed[workerName]
	return has
}

func (c *Catalog) readWorkerRecord(ctx context.Context) error {
	var saved workerRecord
	if _, err := readRecord(ctx, c.place, workerName, &saved); err != nil {
		return errors.Join(c.notePassing(err), c.identifyByShards(ctx))
	}
	c.identity, c.dispute, c.workerID = saved.Identity, saved.Dispute, saved.ID
	return nil
}

// NewFolder returns an empty Folder in a directory that this process has claimed.
func NewFolder(path string) (*Folder, error) {
	h, err := homeAt(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{owner: owner{Catalog: newCatalog(h)}}
	f.workerID = record.NewID()
	return f, nil
}

// OpenFolder takes a worker's directory, and keeps what it can of a damaged one. If there
// is none yet, the error is ErrNoDatabase, unless id is one to make it with.
func OpenFolder(ctx context.Context, path, id string, log *slog.Logger) (*Folder, error) {
	err := Probe(path)
	isNew := errors.Is(err, ErrNoDatabase)
	if err != nil && (!isNew || id == "") {
		return nil, err
	}
	f, err := NewFolder(path)
	if err != nil {
		return nil, err
	} else if exists(path, SummaryName) || exists(path, pointerName) {
		return nil, f.isNoWorkers()
	}
	err = f.take(ctx, Options{Log: log}, func() error {
		if isNew {
			f.workerID = id
			return nil
		}
		return f.load(ctx)
	})
	if errors.Is(err, ErrInUse) && !exists(path, manifestName) {
		err = fmt.Errorf("%s %w by another worker: give each its own --data", path, ErrInUse)
	}
	return f, err
}

func (f *Folder) isNoWorkers() error {
	const advice = "give it a directory of its own"
	return failure.Input("%s holds a coordinator's database, and a worker may delete what is in its --data: %s", f.Address(), advice)
}

func (f *Folder) load(ctx context.Context) (err error) {
	if err := f.readHead(ctx); err != nil {
		return err
	}
	switch {
	case f.log.length > 0 || f.manifest != nil && f.manifest.isCoordinators():
		return f.isNoWorkers()
	case f.manifest != nil:
		f.workerID = cmp.Or(f.manifest.ID, f.workerID)
	case !f.IsWorkers():
		f.dispute = "" // its record is lost, but the coordinator's are not
	}
	place.RemoveTemporaries(f.place.String(), IsOurs)
	f.sealed, err = f.gather(ctx, f.sealShard)
	if err != nil {
		return err
	} else if err := f.save(); err != nil {
		return err
	}
	return f.removeManifest()
}

// ID names the directory. A wiped one gets another.
func (f *Folder) ID() string { return f.workerID }

func (f *Folder) save() error {
	if f.pulse == nil {
		return nil
	}
	saved := workerRecord{f.Identity(), f.workerID, f.Dispute()}
	saved.Format = record.Format
	return place.WriteFile(filepath.Join(f.place.String(), workerName), record.Encode(saved))
}

// Join fits the folder, which has no open shard, to the search that has welcomed it. If a
// repair has raised the stamp, it deletes its older shards, and returns how many.
func (f *Folder) Join(search Identity, dispute string) (deleted int, err error) {
	own := f.Identity()
	if own.Search != "" && !own.SameSearch(search) {
		return 0, fmt.Errorf("%s holds the data of another search", f.Address())
	}
	for _, listing := range f.Sealed() {
		if listing.Shard.Stamp < search.Stamp {
			deleted++
			err = errors.Join(err, f.Delete(listing.Shard))
		}
	}
	if err != nil {
		return deleted, err
	}
	f.mu.Lock()
	f.identity, f.dispute = search.With(own), dispute
	f.mu.Unlock()
	return deleted, f.save()
}

// RememberDispute keeps one for a coordinator that may have lost its own record of it.
func (f *Folder) RememberDispute(dispute string) error {
	f.Doubt(dispute)
	return f.save()
}

// Put makes segments durable, in one commit. They must be in memory, and replace any
// other segments that they overlap.
func (f *Folder) Put(segments ...*segment.Segment) error {
	// One that is in a sealed shard is put again, since the database has passed that over.
	segments = slices.DeleteFunc(slices.Clone(segments), func(s *segment.Segment) bool {
		e, found := f.At(s.Lo)
		return found && e.Agrees(s.Info) && e.Shard.Unsealed
	})
	if len(segments) == 0 {
		return nil
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.commit(f.files.Begin, segments...)
}

// Unsealed describes the open shard.
func (f *Folder) Unsealed() (segments int, bytes uint64, age time.Duration) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.open == nil {
		return 0, 0, 0
	}
	return len(f.open.Entries), uint64(f.open.Bytes), time.Since(f.open.Begun)
}

// Seal seals the open shard, if there is one, while Put goes on in another. It returns the
// ranges that turned out to be damaged.
func (f *Folder) Seal(ctx context.Context) (gone []lattice.Range, err error) {
	f.writing.Lock()
	open := f.open
	f.open = nil
	f.writing.Unlock()
	if open == nil {
		return nil, nil
	} else if len(open.Entries) == 0 {
		return nil, errors.Join(open.Close(), f.place.Delete(ctx, open.Name))
	}
	sealed, err := open.Seal(ctx)
	if err != nil {
		return nil, err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	f.sealed = append(f.sealed, sealed)
	return f.reseat(open.Entries, sealed), nil
}

// Reseal seals a shard again without what has rotted in it, and returns those ranges.
func (f *Folder) Reseal(ctx context.Context, listing shard.Listing) (again shard.Listing, gone []lattice.Range, err error) {
	again, err = f.files.Seal(ctx, listing.Shard.Name)
	if err != nil {
		return listing, nil, err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	f.sealed[slices.IndexFunc(f.sealed, func(l shard.Listing) bool { return l.Shard == listing.Shard })] = again
	return again, f.reseat(listing.Entries, again), nil
}

// Sealed returns the sealed shards, the oldest first.
func (f *Folder) Sealed() []shard.Listing {
	f.writing.Lock()
	defer f.writing.Unlock()
	return slices.Clone(f.sealed)
}

// Forget gives up a sealed shard, and leaves its file.
func (f *Folder) Forget(s *shard.Shard) {
	f.writing.Lock()
	defer f.writing.Unlock()
	i := slices.IndexFunc(f.sealed, func(l shard.Listing) bool { return l.Shard == s })
	f.reseat(f.sealed[i].Entries, shard.Listing{})
	f.sealed = slices.Delete(f.sealed, i, i+1)
}

// Delete deletes a sealed shard. Those who are reading it can go on.
func (f *Folder) Delete(s *shard.Shard) error {
	f.Forget(s)
	return f.place.Delete(context.Background(), s.Name)
}

// Discard gives up a damaged segment.
func (f *Folder) Discard(r lattice.Range) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.remove(r)
}

// Check fails if the directory has been taken over, or a shard has been deleted or cut short.
func (f *Folder) Check(ctx context.Context) error {
	if f.pulse == nil {
		return nil
	}
	for _, listing := range f.Sealed() {
		s := listing.Shard
		_, err := s.Reader(ctx).ReadAt(make([]byte, 1), s.Bytes-1)
		if err != nil {
			return err
		}
	}
	return f.pulse.err()
}

// Close releases the directory. A shard that is still open is sealed by the next to take it.
func (f *Folder) Close() (err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.open != nil {
		err = f.open.Close()
	}
	if f.pulse != nil {
		f.pulse.end(context.Background())
	}
	return err
}
