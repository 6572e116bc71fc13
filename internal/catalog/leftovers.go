package catalog

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// HasLeftovers reports whether a directory that points to a store has shards too.
func HasLeftovers(path string) bool {
	files, _ := os.ReadDir(path) // what cannot be listed has none
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool { return isShard(file.Name()) })
}

// Leftovers returns what the directory of a search with a store has beside its pointer:
// shards that a kill has left, or the database that it was before it pointed there.
func Leftovers(ctx context.Context, w *Writer) (*Catalog, error) {
	path := w.home.path
	p, err := place.Open(path)
	if err != nil {
		return nil, err
	}
	c := newCatalog(home{path: path, placeAsNamed: path}, p)
	c.identity = w.Identity()
	c.listed, err = list(ctx, p)
	if err != nil {
		return nil, err
	}
	// Without the log, nothing says which of an older shard's segments were withdrawn.
	_, err = c.gather(ctx, func(ctx context.Context, name string) (shard.Listing, error) {
		listing, err := c.listShard(ctx, name)
		if listing.Label.Stamp < c.identity.Stamp {
			return shard.Listing{}, err
		}
		return listing, err
	})
	return c, err
}

// ClearHome deletes the Leftovers, once the writer's directory points to the store.
func (w *Writer) ClearHome(leftovers *Catalog) error {
	if m, _ := openManifest(w.home.path); m != nil {
		w.holders = m.holders()
		if err := w.SaveHolders(w.holders); err != nil {
			return err
		}
	}
	place.RemoveTemporaries(w.home.path, IsOurs)
	return removeFiles(w.home.path, func(name string) bool {
		stays := name == pointerName || name == holdersName || name == heartbeatName || leftovers.spared[name]
		return IsOurs(name) && !stays
	})
}
