package publish

import (
	"context"
	"errors"
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// ClaimStore takes the store of a search, and moves there whatever results the search's
// directory has. From then on that only points to the store.
func ClaimStore(ctx context.Context, setup *search.Setup, options catalog.Options) (store *catalog.Writer, err error) {
	path := setup.Request.Path
	var own *catalog.Writer
	if setup.Moves {
		own, err = catalog.Claim(ctx, path, setup.Found.Identity(), catalog.Options{TakeOver: options.TakeOver, Log: options.Log})
		if err != nil {
			return nil, err
		}
		options.Log.Warn("moving the database into the store", "db", path, "store", options.Store, "size", humanize.IBytes(own.Totals().Bytes))
		options.Repair, options.Runs = true, append(options.Runs, own.Runs()...)
	}
	store, err = catalog.Claim(ctx, path, setup.Identity, options)
	var from *catalog.Catalog
	if err == nil {
		from, err = fill(ctx, own, store)
	}
	if err == nil {
		err = store.Point()
	}
	if own != nil {
		err = errors.Join(err, own.Leave())
	}
	if err == nil {
		err = store.ClearHome(from)
	}
	if err != nil && store != nil {
		return nil, errors.Join(err, store.Leave())
	}
	return store, err
}

// fill gives the store a sound copy of all that the directory has, and returns that. own
// is nil unless the directory is a database.
func fill(ctx context.Context, own, store *catalog.Writer) (from *catalog.Catalog, err error) {
	if own != nil {
		from = own.Catalog
		store.Doubt(own.Dispute())
	} else if from, err = catalog.Leftovers(ctx, store); err != nil {
		return nil, err
	}
	if len(from.Covered()) == 0 {
		return from, store.PublishUnlessAdopting()
	}
	if _, err := store.Audit(ctx, runtime.GOMAXPROCS(0), func(uint64) {}, from.Covered()...); err != nil {
		return nil, err
	} else if err := store.Salvage(ctx); err != nil {
		return nil, err
	}
	for e := range from.Entries(lattice.AllRanks) {
		if store.Has(e.Info) {
			continue
		}
		s, err := e.Load(ctx)
		if errors.Is(err, failure.ErrDamaged) && own == nil {
			continue // it was never counted on
		} else if err != nil {
			return nil, err
		} else if err := putMissing(ctx, s, store); err != nil {
			return nil, err
		}
	}
	return from, store.PublishAndReadBack()
}

// putMissing adds the parts of a segment that the store lacks. The rest must agree with it.
func putMissing(ctx context.Context, s *segment.Segment, store *catalog.Writer) error {
	if err := store.Compare(ctx, s.Info, s); err != nil {
		return err
	}
	for _, gap := range store.Gaps(s.Range) {
		part, err := segment.Cut(ctx, s, gap, s.Producer)
		if err != nil {
			return err
		} else if err := store.Put(part); err != nil {
			return err
		}
	}
	return ctx.Err()
}
