// Package search is what comes before and after the scheduling, for solve and
// coordinator alike: fitting a board to a directory and a machine, and reading off
// the result.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// DefaultPrefix begins the name of the directory of a search that names none.
const DefaultPrefix = "chomp-"

// DefaultPath returns the directory of a search that names none.
func DefaultPath(board lattice.Board) string { return DefaultPrefix + board.Wide().String() }

// A Request asks for a board to be solved in a directory. Its zero numbers stand
// for the defaults.
type Request struct {
	Board     lattice.Board // if zero, the directory's own
	Path      string
	Store     string // where the results go; if "", where they have gone so far
	Threads   int
	Memory    uint64
	BlockSize uint64
	Shards    int

	Cluster   bool // the threads are in other processes
	NoCollect bool // and the results stay there
}

// A Setup is a Request that has been checked and planned. Making one changes
// nothing on disk.
type Setup struct {
	Request Request
	// Choice plans the part of the directory's box that the board needs.
	cost.Choice
	// Solved says that the directory already holds all of that.
	Solved bool
	// Done counts the ranks of it that the directory holds.
	Done uint64

	search     string // of the directory or the store, if either has begun
	plannedFor int
	// Copied means that its blocks came from another database.
	Copied bool
}

// Choose plans a board, of which so many ranks are done. If the machine is too small,
// it returns the nearest plan and an error with the figures.
func (r Request) Choose(done uint64) (cost.Choice, error) {
	box, err := lattice.NewBox(r.Board.Wide())
	if err != nil {
		return cost.Choice{}, err
	}
	return r.choose(box, r.resources(), done)
}

// choose blames the disk first, since more memory would not help.
func (r Request) choose(box *lattice.Box, resources cost.Resources, done uint64) (cost.Choice, error) {
	choice, err := cost.Choose(box, resources)
	if tooLarge := r.checkDisk(choice, done); tooLarge != nil {
		return choice, tooLarge
	}
	return choice, err
}

func (r Request) resources() cost.Resources {
	resources := cost.Resources{Threads: r.Threads, Memory: machine.AvailableMemory(), BlockSize: r.BlockSize, Cluster: r.Cluster}
	resources.PageCache = resources.Memory
	if r.Threads == 0 && !r.Cluster {
		resources.Threads = runtime.GOMAXPROCS(0)
	}
	if r.Memory != 0 {
		resources.Memory = min(resources.Memory, r.Memory)
	}
	return resources
}

func (r Request) checkDisk(choice cost.Choice, done uint64) error {
	all := choice.Plan.Ranks().Hi
	need, free := uint64(float64(choice.DiskBytes)*float64(all-done)/float64(all)), machine.FreeDisk(cmp.Or(r.Store, r.Path))
	if r.NoCollect || place.IsRemote(r.Store) || need <= free {
		return nil
	}
	return failure.Input("%v has %s positions and needs about %s of disk, and %s is free for %s",
		choice.Plan.Board, notation.Count(choice.Plan.Positions()), humanize.IBytes(need), humanize.IBytes(free), cmp.Or(r.Store, r.Path))
}

// Prepare looks at the directory, and plans what is left to do.
func Prepare(ctx context.Context, r Request) (*Setup, error) {
	setup := &Setup{Request: r}
	box, previous, err := setup.inspect(ctx)
	if err != nil {
		return nil, err
	}
	r = setup.Request

	resources := r.resources()
	setup.plannedFor, setup.Solved = resources.Threads, setup.Done == box.Ranks().Hi && r.Store == previous.Store
	if setup.Done == box.Ranks().Hi {
		plan := lattice.NewPlan(box, max(previous.BlockSize, 1))
		setup.Choice = cost.Choice{Plan: plan, Cost: cost.Of(plan), Threads: 1}
		return setup, nil
	}
	// The same blocks as last time leave none half covered.
	if r.BlockSize == 0 && previous.Board == box.Board && previous.PlannedFor == resources.Threads {
		same := resources
		same.BlockSize = previous.BlockSize
		setup.Choice, err = r.choose(box, same, setup.Done)
		if err == nil {
			return setup, nil
		}
	}
	setup.Choice, err = r.choose(box, resources, setup.Done)
	return setup, err
}

// BoxWithin returns the prefix or the widening of a database's box that holds the
// board asked for.
func (r Request) BoxWithin(stored lattice.Board) (*lattice.Box, error) {
	wide := r.Board.Wide()
	switch {
	case stored.Holds(wide):
		return lattice.NewBox(stored.Capped(wide.Cols))
	case stored.Holds(wide.Turned()):
		return lattice.NewBox(stored.Capped(wide.Rows))
	case stored.SharesRanks(wide):
		return lattice.NewBox(wide)
	}
	widenings, flags := "boards with "+notation.Plural(uint64(stored.Rows), "row"), "--db"
	if !stored.IsRectangle() || !wide.IsRectangle() {
		widenings = fmt.Sprintf("a shape that is %v when cut to %s", stored, notation.Plural(uint64(stored.Cols), "column"))
	}
	if r.Store != "" {
		flags += " and --store"
	}
	return nil, failure.Input("%s holds %v, which cannot answer for %v, and can only be widened to %s: use another %s",
		cmp.Or(r.Store, r.Path), stored, r.Board, widenings, flags)
}

// Open takes the directory for writing, and records the start of a run.
func (s *Setup) Open() (*shard.Dir, error) {
	dir, err := shard.Open(s.Request.Path, shard.Options{
		Write: true, New: shard.Meta{Search: cmp.Or(s.search, shard.NewID()), Board: s.Plan.Board, BlockSize: s.Plan.BlockSize}, Shards: s.Request.Shards,
	})
	if err != nil {
		return nil, err
	}
	if err := s.begin(dir); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (s *Setup) begin(dir *shard.Dir) error {
	if err := dir.Damage(); err != nil {
		return err
	} else if stored := dir.Meta(); !stored.SharesRanks(s.Plan.Board) || s.search != "" && stored.Search != s.search {
		return fmt.Errorf("another chomp has just begun %v in %s", stored.Board, s.Request.Path)
	}
	dir.Amend(func(meta *shard.Meta) {
		meta.Rebuilt = meta.Rebuilt && s.Plan.Cols <= meta.Cols // a new width was never solved
		meta.Board, meta.BlockSize, meta.PlannedFor = lattice.Wider(meta.Board, s.Plan.Board), s.Plan.BlockSize, s.plannedFor
		meta.Epoch++
	})
	return dir.Sync()
}
