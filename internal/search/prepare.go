// Package search fits a board to a database and a machine, solves it, and reads off the result.
package search

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// DefaultPrefix begins the name of the directory of a search that names none.
const DefaultPrefix = "chomp-"

// DefaultPath returns the directory of a search that names none.
func DefaultPath(board lattice.Board) string {
	return DefaultPrefix + strings.Replace(board.Wide().String(), ":", "-", 1)
}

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
	TakeOver  bool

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

	// Identity is the one to claim the database with.
	Identity catalog.Identity
	// Copied means that its blocks came from another database.
	Copied bool

	found *catalog.Catalog // the database as it was, if there was one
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
	box, err := setup.inspect(ctx)
	if err != nil {
		return nil, err
	}
	resources := setup.Request.resources()
	setup.Choice, err = setup.choose(box, resources)
	if err != nil {
		return nil, err
	}
	identity := &setup.Identity
	identity.Search = cmp.Or(identity.Search, record.NewID())
	identity.Board = lattice.Wider(identity.Board, box.Board)
	identity.BlockSize, identity.PlannedFor = setup.Plan.BlockSize, resources.Threads
	return setup, nil
}

func (s *Setup) choose(box *lattice.Box, resources cost.Resources) (cost.Choice, error) {
	r, previous := s.Request, s.Identity
	if s.Done == box.Ranks().Hi {
		plan := lattice.NewPlan(box, max(previous.BlockSize, 1))
		return cost.Choice{Plan: plan, Cost: cost.Of(plan), Threads: 1}, nil
	}
	// The same blocks as last time leave none half covered.
	if r.BlockSize == 0 && previous.Board == box.Board && previous.PlannedFor == resources.Threads {
		same := resources
		same.BlockSize = previous.BlockSize
		if choice, err := r.choose(box, same, s.Done); err == nil {
			return choice, nil
		}
	}
	return r.choose(box, resources, s.Done)
}

// BoxWithin returns the prefix or the widening of a database's box that holds the
// board asked for.
func (r Request) BoxWithin(stored lattice.Board) (*lattice.Box, error) {
	wide := r.Board.Wide()
	switch {
	case stored.Holds(wide):
		return lattice.NewBox(stored.Capped(wide.Width()))
	case stored.Holds(wide.Turned()):
		return lattice.NewBox(stored.Capped(wide.Rows))
	case stored.SharesRanks(wide):
		return lattice.NewBox(wide)
	}
	widenings, flags := "boards with "+notation.Plural(uint64(stored.Rows), "row"), "--db"
	switch {
	case stored.IsSolid():
		widenings = fmt.Sprintf("boxes of %d x %d x n", stored.Sides[0], stored.Sides[1])
	case !stored.IsRectangle() || wide.Shape != "":
		widenings = fmt.Sprintf("a shape that is %v when cut to %s", stored, notation.Plural(uint64(stored.Cols), "column"))
	}
	if r.Store != "" {
		flags += " and --store"
	}
	limit := "can only be widened to " + widenings
	if stored.Cells > 0 {
		limit = "cannot be widened"
	}
	return nil, failure.Input("%s holds %v, which cannot answer for %v, and %s: use another %s",
		cmp.Or(r.Store, r.Path), stored, r.Board, limit, flags)
}
