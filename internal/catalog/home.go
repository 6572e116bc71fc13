package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"syscall"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
)

// A home is what a user has named: a database, or a directory that points to a store.
type home struct {
	path         string
	place        place.Place // of the shards
	placeAsNamed string      // path, or the store
	pointer      pointer     // its Store is "" unless path points to one
}

// A pointer is all that --db holds of a search whose results are in a store.
type pointer struct {
	Identity
	Store string `json:"store"`
	// Log and Ranks are those of the latest summary written from here. They show up a
	// store that has been put back from a backup.
	Log   int    `json:"log"`
	Ranks uint64 `json:"ranks"`
	// Writer lets a search be reached while its store is away.
	Writer *process `json:"writer,omitempty"`
}

// homeAt takes an address for that of the shards, whatever it may point to.
func homeAt(address string) (home, error) {
	stat, err := os.Stat(address)
	if err == nil && !stat.IsDir() {
		return home{}, failure.Input("%s is a file, not a database directory", address)
	} else if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
		return home{}, failure.Mark(failure.ErrInput, err)
	}
	p, err := place.Open(address)
	h := home{path: address, place: p, placeAsNamed: address}
	if err == nil && place.IsRemote(address) {
		h.placeAsNamed = p.String() // which has no password
	}
	return h, err
}

// findHome is the one place that tells a database from a directory that names a store.
// store, if not "", is where that is now.
func findHome(ctx context.Context, path, store string) (home, error) {
	h, err := homeAt(path)
	if err != nil || place.IsRemote(path) {
		return h, err
	}
	_, err = readRecord(ctx, h.place, pointerName, &h.pointer)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.pointer, err = pointerInManifest(path)
	case errors.Is(err, failure.ErrDamaged) && store != "":
		err = nil
	case errors.Is(err, failure.ErrDamaged):
		err = failure.Damaged("%v; name the store instead, or give it to the search as --store", err.Error())
	}
	if err != nil || cmp.Or(store, h.pointer.Store) == "" {
		return h, err
	}
	there, err := homeAt(cmp.Or(store, h.pointer.Store))
	if err == nil {
		h.place, h.placeAsNamed, h.pointer.Store = there.place, there.place.String(), there.place.String()
	}
	return h, err
}

// StoreOf reports whether a directory points to a store, and gives its address if that can be read.
func StoreOf(ctx context.Context, path string) (address string, points bool) {
	h, _ := findHome(ctx, path, "") // whoever opens it meets the error
	return h.pointer.Store, h.pointer.Store != "" || exists(path, pointerName)
}

// explain gives the error for a place that holds no database.
func (h home) explain(err error) error {
	if h.pointer.Search == "" || !errors.Is(err, ErrNoDatabase) {
		return err
	}
	const advice = "mount it, or give its new address with --store"
	return failure.TryAgain("the store %s, which has this search's results, is empty or not there: %s", h.pointer.Store, advice)
}

// knowsMoreThan reports whether the store has had a later summary than this one.
func (h home) knowsMoreThan(s summary) bool {
	known := h.pointer
	return s.Log < known.Log || s.Log == known.Log && s.Ranks < known.Ranks || s.Width() < known.Width()
}

// Holders are the workers that have results which the database lacks.
type Holders struct {
	Stamp   int             `json:"stamp,omitempty"`
	Workers []Holder        `json:"workers"`
	Ranks   []lattice.Range `json:"ranks"` // in order
}

// A Holder is a worker's directory.
type Holder struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Segments uint64 `json:"segments"` // that it computed, and only workers have
}

func (h Holders) have(rank uint64) bool {
	i := sort.Search(len(h.Ranks), func(i int) bool { return h.Ranks[i].Hi > rank })
	return i < len(h.Ranks) && h.Ranks[i].Lo <= rank
}

// readHolders does without a file that is damaged: the workers say what they hold when
// they join. What they computed before a repair no longer counts.
func (c *Catalog) readHolders() {
	if place.IsRemote(c.path) {
		return
	}
	var holders Holders
	content, _ := os.ReadFile(filepath.Join(c.path, holdersName))
	if record.Decode(content, &holders) == nil && holders.Stamp == c.identity.Stamp {
		c.holders = holders
	}
}

// SaveHolders lets the next coordinator know whom to wait for.
func (w *Writer) SaveHolders(holders Holders) error {
	path := filepath.Join(w.path, holdersName)
	if len(holders.Workers) > 0 {
		holders.Stamp = w.Identity().Stamp
		return place.WriteFile(path, record.Encode(holders))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// savePointer follows each summary. The caller holds writing.
func (w *Writer) savePointer(writer *process) error {
	if !w.points {
		return nil
	}
	w.pointer.Writer = writer
	return w.Remember()
}

// Remember makes the directory that a store was opened through point to it, without
// writing to the store.
func (c *Catalog) Remember() error {
	if err := os.MkdirAll(c.path, 0o777); err != nil {
		return err
	}
	now := pointer{Identity: c.summary.Identity, Store: c.Store(), Log: c.summary.Log, Ranks: c.summary.Ranks, Writer: c.pointer.Writer}
	return place.WriteFile(filepath.Join(c.path, pointerName), record.Encode(now))
}

// RepairAddress is the one to give to a repair: that of the place with the shards, unless
// only the directory that points there can tell what is wrong.
func (c *Catalog) RepairAddress() string {
	if c.Store() != "" && c.knowsMoreThan(c.summary) {
		return c.path
	}
	return c.Address()
}
