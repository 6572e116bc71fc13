package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// HasLeftovers reports whether a directory that points to a store has shards too.
func HasLeftovers(path string) bool {
	files, _ := os.ReadDir(path) // what cannot be listed has none
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool { return isShard(file.Name()) })
}

// claimStore moves to a store whatever results a directory has. None is deleted until its
// copy has been read back whole.
func claimStore(ctx context.Context, path string, want Identity, options Options) (store *Writer, err error) {
	var own *Writer
	if _, points := StoreOf(ctx, path); !points && Probe(path) == nil {
		own, err = claimPlace(ctx, path, Identity{}, Options{TakeOver: options.TakeOver, Log: options.Log})
		if err != nil {
			return nil, err
		}
		options.log().Warn("moving the database into the store", "db", path, "store", options.Store, "size", humanize.IBytes(own.Totals().Bytes))
		options.Repair, options.Runs = true, append(options.Runs, own.Runs()...)
	}
	store, err = claimPlace(ctx, path, want, options)
	var from *Catalog
	if err == nil {
		from, err = store.fill(ctx, own)
	}
	if err == nil {
		store.points = true
		err = store.savePointer(&store.pulse.beat.process)
	}
	if own != nil {
		err = errors.Join(err, own.Leave())
	}
	if err == nil {
		err = store.clearHome(from.spared)
	}
	if err != nil && store != nil {
		return nil, errors.Join(err, store.Leave())
	}
	return store, err
}

// fill gives the store a sound copy of all that the directory has, and returns that. own
// is nil unless the directory is a database.
func (w *Writer) fill(ctx context.Context, own *Writer) (from *Catalog, err error) {
	if own != nil {
		from = own.Catalog
		w.Doubt(own.Dispute())
	} else if from, err = w.leftovers(ctx); err != nil {
		return nil, err
	}
	if len(from.Covered()) == 0 {
		return from, w.Publish()
	}
	if _, err := w.Audit(ctx, runtime.GOMAXPROCS(0), func(uint64) {}, from.Covered()...); err != nil {
		return nil, err
	} else if err := w.Salvage(ctx); err != nil {
		return nil, err
	}
	for e := range from.Entries(lattice.AllRanks) {
		if w.Has(e.Info) {
			continue
		}
		s, err := e.Load(ctx)
		if errors.Is(err, failure.ErrDamaged) && own == nil {
			continue // it was never counted on
		} else if err != nil {
			return nil, err
		} else if err := w.putMissing(ctx, s); err != nil {
			return nil, err
		}
	}
	return from, w.PublishAndReadBack()
}

// leftovers returns what the directory has beside its pointer: shards that a kill has left,
// or the database that it was before it pointed to the store.
func (w *Writer) leftovers(ctx context.Context) (*Catalog, error) {
	h, err := homeAt(w.path)
	if err != nil {
		return nil, err
	}
	c := newCatalog(h)
	c.identity = w.Identity()
	// Without its log, nothing says which of an older shard's segments were withdrawn.
	c.log.voided[c.identity.Stamp] = new(lattice.RangeSet)
	c.log.voided[c.identity.Stamp].Add(lattice.AllRanks)
	c.listed, err = list(ctx, h.place)
	if err == nil {
		_, err = c.gather(ctx, c.listShard)
	}
	return c, err
}

// putMissing adds the parts of a segment that the store lacks. The rest must agree with it.
func (w *Writer) putMissing(ctx context.Context, s *segment.Segment) error {
	if err := w.Compare(ctx, s.Info, s); err != nil {
		return err
	}
	for _, gap := range w.Gaps(s.Range) {
		part, err := segment.Cut(ctx, s, gap, s.Producer)
		if err != nil {
			return err
		} else if err := w.Put(part); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// clearHome leaves the directory with only what the store cannot take.
func (w *Writer) clearHome(spared map[string]bool) error {
	if m, _ := openManifest(w.path); m != nil {
		w.holders = m.holders()
		if err := w.SaveHolders(w.holders); err != nil {
			return err
		}
	}
	return removeFiles(w.path, func(name string) bool {
		stays := name == pointerName || name == holdersName || name == heartbeatName || spared[name]
		return IsOurs(name) && !stays
	})
}
